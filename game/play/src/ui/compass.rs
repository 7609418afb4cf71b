//! The compass that a player on foot has, with the way to the player's ship and to the nearest town.

use std::f32::consts::{FRAC_PI_2, PI};

use bevy::math::DVec3;
use bevy::prelude::{Res, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_sandbox::Town;

use super::theme::{CYAN, FAINT, GLASS, GREEN, TEXT, backdrop, caption, diamond, distance};
use crate::game::{LastFrame, PendingInput};
use crate::view::CameraView;

/// The dial shows half a turn. On each side of it is room for a mark's name and distance.
const DIAL: Vec2 = vec2(300.0, 24.0);
const LEGEND_WIDTH: f32 = 130.0;

/// The angle from where the camera faces to a way, from −π on the left to π on the right.
fn bearing(facing: DVec3, way: DVec3) -> f32 {
    let [facing, way] = [facing, way].map(|way| bevy::math::vec2(way.x as f32, way.z as f32));
    facing.perp_dot(way).atan2(facing.dot(way))
}

pub fn show(
    mut contexts: EguiContexts,
    (last_frame, camera_view, pending_input): (Res<LastFrame>, Res<CameraView>, Res<PendingInput>),
) -> Result {
    let me = last_frame.picture.me.as_ref().filter(|me| me.cockpit.is_none() && !pending_input.is_inspecting);
    let (ctx, Some(me)) = (contexts.ctx_mut()?, me) else { return Ok(()) };
    let (painter, eye) = (backdrop(ctx), camera_view.eye);
    let dial = Align2::CENTER_TOP.anchor_size(ctx.content_rect().center_top() + vec2(0.0, 8.0), DIAL);
    let facing = eye.rotation * DVec3::NEG_Z;
    let place = |way| dial.center() + vec2(bearing(facing, way).clamp(-FRAC_PI_2, FRAC_PI_2) / PI * DIAL.x, 0.0);
    painter.rect_filled(dial.expand2(vec2(LEGEND_WIDTH, 0.0)), 6, GLASS);
    painter.vline(dial.center().x, dial.bottom() - 4.0..=dial.bottom(), Stroke::new(2.0, TEXT));
    for (letter, way) in [("N", DVec3::NEG_Z), ("E", DVec3::X), ("S", DVec3::Z), ("W", DVec3::NEG_X)] {
        if bearing(facing, way).abs() < FRAC_PI_2 {
            caption(&painter, place(way), Align2::CENTER_CENTER, letter, 14.0, FAINT);
        }
    }
    let town = Town::nearest(eye.position).centre();
    for (name, mark, colour, side) in [("Town", Some(town), GREEN, 1.0), ("Ship", me.own_ship, CYAN, -1.0)] {
        let Some(way) = mark.map(|mark| mark - eye.position) else { continue };
        painter.add(Shape::convex_polygon(diamond(place(way)), colour, Stroke::NONE));
        let at = dial.center() + vec2(side * (DIAL.x + LEGEND_WIDTH) / 2.0, 0.0);
        caption(&painter, at, Align2::CENTER_CENTER, &format!("{name}  {}", distance(way.length())), 14.0, colour);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn east_is_to_the_right_of_north_whatever_the_height() {
        let north = DVec3::new(0.0, -0.9, -0.1);
        assert_eq!([DVec3::X, DVec3::new(-5.0, 900.0, 0.0)].map(|way| bearing(north, way)), [FRAC_PI_2, -FRAC_PI_2]);
    }
}
