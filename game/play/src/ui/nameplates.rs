//! Nameplates over players, with health bars for those who are hurt.

use bevy::math::DVec3;
use bevy::prelude::{Res, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane::Printable;
use tradelane_kit::{Health, Mode};
use tradelane_sandbox::Form;

use super::theme::{RED, TEXT, backdrop, bar, chip};
use crate::game::LastFrame;
use crate::view::CameraView;

const NAMES_WITHIN_M: f64 = 64.0;

/// Projects a point in the camera's axes on to the screen.
pub fn on_screen(camera_view: &CameraView, room: Rect, way: bevy::math::Vec3) -> Option<Pos2> {
    camera_view.project(way).map(|at| room.center() + vec2(at.x, at.y) * room.height() / 2.0)
}

pub fn show(mut contexts: EguiContexts, last_frame: Res<LastFrame>, camera_view: Res<CameraView>) -> Result {
    let (ctx, Some(me)) = (contexts.ctx_mut()?, &last_frame.picture.me) else { return Ok(()) };
    let (painter, room) = (backdrop(ctx), ctx.content_rect());
    for thing in last_frame.picture.things.iter().filter(|thing| thing.entity != me.body) {
        let Form::Person(person) = &thing.form else { continue };
        let (is_pilot, distance_m) =
            (person.character.mode == Mode::Seated, thing.pose.position.distance(camera_view.eye.position));
        let above_m = if is_pilot { 4.5 } else { person.character.figure().height_m + 0.1 };
        let at = on_screen(&camera_view, room, camera_view.way_to(thing.pose.position + DVec3::Y * above_m));
        let Some((name, at)) = person.name.as_ref().zip(at).filter(|_| is_pilot || distance_m < NAMES_WITHIN_M) else {
            continue;
        };
        chip(
            &painter,
            at - vec2(0.0, 16.0),
            &Printable(name).to_string(),
            if distance_m < 20.0 { 14.0 } else { 12.0 },
            TEXT,
        );
        if person.health.points() < Health::FULL {
            bar(
                &painter,
                Rect::from_center_size(at - vec2(0.0, 2.0), vec2(40.0, 3.0)),
                person.health.points() / Health::FULL,
                RED,
            );
        }
    }
    Ok(())
}
