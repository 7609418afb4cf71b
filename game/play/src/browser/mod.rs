//! What the game has in a browser: its page's address and server, and local storage. `desktop` has the same public names.

pub mod forms;

use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bevy::prelude::*;
use bevy::window::CursorOptions;
use tradelane_sandbox::{Destination, Launch, Profile, TestLink};
use tradelane_web::page;
use web_sys::Document;

use crate::game::{GameState, Phase, Screen};
use crate::settings::SettingsFile;

/// Starts at the menu, or with `?name=` in the page's address joins at once.
pub fn run() -> Result<()> {
    let (Launch { server, name, .. }, profile) = (Launch::read()?, Profile("tradelane".into()));
    let canvas = document().and_then(|document| document.create_element("canvas").ok()).context("there is no page")?;
    let has_webgl2 =
        web_sys::wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlCanvasElement>(canvas).get_context("webgl2");
    ensure!(has_webgl2.is_ok_and(|context| context.is_some()), "this browser has no WebGL2, or has it turned off");

    let (file, mut settings) = SettingsFile::open(&profile);
    let (mut game_state, is_named) =
        (GameState::new(profile, TestLink::Direct, None), page::parameter("name").is_some());
    if settings.name.is_empty() || is_named {
        settings.name.clone_from(&name);
    }
    if let Some(server) = server.filter(|_| is_named) {
        game_state.start(name, Destination::Join(server), &settings);
    }
    let mut app = App::new();
    app.add_plugins(crate::bevy_plugins(Window::default()));
    app.insert_resource(file).insert_resource(settings).insert_resource(game_state).add_plugins(crate::game_plugins);
    app.add_systems(Update, follow_pointer_lock.before(Phase::Input)).run();
    Ok(())
}

fn document() -> Option<Document> {
    web_sys::window()?.document()
}

/// A browser gives a game the mouse only after a click. At Escape it takes the mouse back, and keeps that key from the game.
fn follow_pointer_lock(
    (mut screen, buttons): (ResMut<Screen>, Res<ButtonInput<MouseButton>>),
    cursor: Single<&CursorOptions>,
    mut was_locked: Local<bool>,
) {
    let Some(document) = document() else { return };
    let (is_wanted, is_locked) =
        (*screen == Screen::World && !cursor.visible, document.pointer_lock_element().is_some());
    match std::mem::replace(&mut *was_locked, is_wanted && is_locked) {
        _ if is_locked || !is_wanted => {}
        true => *screen = Screen::Pause,
        false if buttons.get_just_pressed().len() > 0 => {
            document.query_selector("canvas").into_iter().flatten().for_each(|canvas| canvas.request_pointer_lock());
        }
        false => {}
    }
}

pub fn read_text(path: &Path) -> io::Result<String> {
    page::load(&path.to_string_lossy())?.ok_or(io::ErrorKind::NotFound.into())
}

pub fn write_text(path: &Path, text: &str) -> io::Result<()> {
    page::store(&path.to_string_lossy(), text)
}
