//! The window, and its loop. Only this module uses macroquad.

mod hud;
mod view;
mod world;

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;

use anyhow::{Result, bail};
use macroquad::prelude::*;
use tradelane_arena::pilot::Intent;
use view::View;
use world::Trails;

use crate::session::Session;

/// Opens a window, and plays until it is closed.
pub fn play(session: Session) -> Result<()> {
    let config =
        Conf { window_title: "Tradelane arena".into(), window_width: 960, window_height: 700, ..Default::default() };
    // macroquad panics if it cannot open a window. That is no bug, so panics are quiet until one is open.
    let report_panics = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let (finish, finished) = mpsc::channel();
    let game = async move {
        panic::set_hook(report_panics);
        finish.send(run(session).await).ok();
    };
    if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| macroquad::Window::from_config(config, game))) {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        bail!("the window failed ({}): the arena needs a display with OpenGL", cause.unwrap_or("no reason given"));
    }
    finished.try_recv().unwrap_or(Ok(()))
}

async fn run(mut session: Session) -> Result<()> {
    prevent_quit();
    let mut trails = Trails::default();
    while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
        let view = View::fit();
        trails.update(session.frame(read_intent(view))?);
        world::draw(view, &session.client, &trails);
        hud::draw(&session.client);
        next_frame().await;
    }
    session.leave()
}

fn read_intent(view: View) -> Intent {
    let held = |keys: [KeyCode; 2]| f32::from(keys.into_iter().any(is_key_down));
    let right = held([KeyCode::D, KeyCode::Right]) - held([KeyCode::A, KeyCode::Left]);
    let down = held([KeyCode::S, KeyCode::Down]) - held([KeyCode::W, KeyCode::Up]);
    Intent {
        walk: [right, down].into(),
        aim_at: view.to_world(mouse_position().into()),
        // A quick click can be over within one frame.
        fire: is_mouse_button_down(MouseButton::Left) || is_mouse_button_pressed(MouseButton::Left),
    }
}
