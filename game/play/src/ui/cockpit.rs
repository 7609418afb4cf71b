//! What a pilot sees: gauges, keys, warnings, other ships, and dust that shows speed.

use bevy::math::{DVec3, Vec3};
use bevy::prelude::{Res, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_kit::{Armour, Flight};
use tradelane_sandbox::{Cockpit, Form, Hazard};

use super::nameplates::on_screen;
use super::theme::{ACCENT, CYAN, FAINT, GLASS, RED, TEXT, backdrop, bar, caption, chip, distance};
use crate::art::hash_noise;
use crate::bindings::{Bindings, Control};
use crate::game::LastFrame;
use crate::settings::Settings;
use crate::view::CameraView;

const NOSE_MARK_M: f64 = 300.0;
const SHIPS_MARKED_BEYOND_M: f64 = 60.0;
const DUST_SPECKS: u32 = 70;
const DUST_BOX_M: f64 = 160.0;
const GAUGES: Vec2 = vec2(230.0, 128.0);
const KEY_ROW_HEIGHT: f32 = 17.0;
const MOST_KEY_ROWS: f32 = 8.0;
const MARGIN: f32 = 12.0;

/// The corner of the screen that the gauges and the keys may take.
pub fn area(room: Rect) -> Rect {
    let size = GAUGES + vec2(0.0, MOST_KEY_ROWS * KEY_ROW_HEIGHT + 2.0 * MARGIN);
    Align2::RIGHT_BOTTOM.anchor_size(room.right_bottom() - Vec2::splat(MARGIN), size)
}

pub fn show(
    mut contexts: EguiContexts,
    (last_frame, camera_view, settings): (Res<LastFrame>, Res<CameraView>, Res<Settings>),
) -> Result {
    let me = last_frame.picture.me.as_ref().filter(|me| me.market.is_none());
    let (ctx, Some(cockpit)) = (contexts.ctx_mut()?, me.and_then(|me| me.cockpit)) else { return Ok(()) };
    let (painter, room, pose) = (backdrop(ctx), ctx.content_rect(), cockpit.ship.pose);
    dust(&painter, &camera_view, room, pose.velocity);
    if let Some(nose) =
        on_screen(&camera_view, room, camera_view.way_to(pose.position + cockpit.ship.ahead() * NOSE_MARK_M))
    {
        painter.circle_stroke(nose, 14.0, Stroke::new(1.5, CYAN.gamma_multiply(0.8)));
    }
    for thing in last_frame.picture.things.iter().filter(|thing| thing.entity != cockpit.entity) {
        let (armour, colour) = match thing.form {
            Form::Patrol(armour) => (armour, RED),
            Form::Ship { armour, .. } if thing.pose.velocity != DVec3::ZERO => (armour, TEXT),
            _ => continue,
        };
        let is_far = thing.pose.position.distance(pose.position) > SHIPS_MARKED_BEYOND_M;
        let Some(at) = on_screen(&camera_view, room, camera_view.way_to(thing.pose.position)).filter(|_| is_far) else {
            continue;
        };
        painter.rect_stroke(
            Rect::from_center_size(at, Vec2::splat(24.0)),
            3,
            Stroke::new(1.2, colour),
            StrokeKind::Middle,
        );
        let left = (armour.hull + armour.shield) / (2.0 * Armour::FULL);
        bar(&painter, Rect::from_center_size(at + vec2(0.0, 18.0), vec2(22.0, 2.0)), left, colour);
    }
    let gauges_place = Align2::RIGHT_BOTTOM.anchor_size(area(room).right_bottom(), GAUGES);
    gauges(&painter, gauges_place, &cockpit);
    list_keys(&painter, gauges_place, &keys_that_work(&cockpit, &settings.keys));
    if let Some(hazard) = cockpit.hazard {
        let text = if hazard == Hazard::Ground {
            "Ground ahead: pull up or slow down"
        } else {
            "Station ahead: turn or slow down"
        };
        chip(&painter, room.center() - vec2(0.0, 70.0), text, 22.0, RED);
    }
    Ok(())
}

/// The keys that do something in this state of flight, with what they do. The offer has a prompt of its own.
fn keys_that_work(Cockpit { ship, is_on_autopilot, .. }: &Cockpit, keys: &Bindings) -> Vec<(String, &'static str)> {
    let row = |controls: &[Control], what| {
        (Vec::from_iter(controls.iter().map(|&control| keys.of(control).to_string())).join(", "), what)
    };
    match ship.flight {
        Flight::Free if *is_on_autopilot => vec![row(&[Control::Autopilot], "Take over")],
        Flight::Free => vec![
            ("Mouse".into(), "Steer"),
            row(&[Control::Forward, Control::Back], "Forward, back"),
            row(&[Control::Left, Control::Right], "Sideways"),
            row(&[Control::Rise, Control::Sink], "Up, down"),
            row(&[Control::Hurry], "Thrust"),
            row(&[Control::Cruise], "Hold to cruise"),
            row(&[Control::Autopilot], "Autopilot to a lane"),
            row(&[Control::Primary], "Fire"),
        ],
        _ => Vec::new(),
    }
}

fn list_keys(painter: &Painter, gauges: Rect, rows: &[(String, &str)]) {
    if rows.is_empty() {
        return;
    }
    let size = vec2(gauges.width(), rows.len() as f32 * KEY_ROW_HEIGHT + MARGIN);
    let place = Align2::LEFT_BOTTOM.anchor_size(gauges.left_top() - vec2(0.0, MARGIN / 2.0), size);
    painter.rect_filled(place, 8, GLASS);
    for (row, (keys, what)) in rows.iter().enumerate() {
        let y = place.top() + MARGIN / 2.0 + (row as f32 + 0.5) * KEY_ROW_HEIGHT;
        caption(painter, pos2(place.left() + MARGIN, y), Align2::LEFT_CENTER, keys, 13.0, ACCENT);
        caption(painter, pos2(place.right() - MARGIN, y), Align2::RIGHT_CENTER, what, 13.0, FAINT);
    }
}

fn dust(painter: &Painter, camera_view: &CameraView, room: Rect, velocity: DVec3) {
    let strength = ((velocity.length() as f32 - 30.0) / 400.0).min(0.45);
    for number in (0..DUST_SPECKS).filter(|_| strength > 0.0) {
        let home = Vec3::from([0, 1, 2].map(|axis| hash_noise((number, axis)))).as_dvec3() * DUST_BOX_M;
        let at = camera_view.eye.position + (home - camera_view.eye.position).rem_euclid(DVec3::splat(DUST_BOX_M))
            - DUST_BOX_M / 2.0;
        let ends = [at, at + (velocity * 0.03).clamp_length_max(30.0)].map(|end| camera_view.way_to(end));
        if let [Some(from), Some(to)] = ends.map(|way| on_screen(camera_view, room, way).filter(|_| way.z < -20.0)) {
            painter.line_segment([from, to], Stroke::new(1.0, TEXT.gamma_multiply(strength)));
        }
    }
}

fn gauges(painter: &Painter, place: Rect, Cockpit { ship, armour, is_on_autopilot, altitude_m, hazard, .. }: &Cockpit) {
    painter.rect_filled(place, 8, GLASS);
    let mode = match ship.flight {
        Flight::InLane(_) => "In the lane",
        Flight::Docking(_) => "Docking",
        Flight::Docked(_) => "Docked",
        _ if *is_on_autopilot => "Autopilot",
        _ if ship.is_cruising() => "Cruising",
        _ => "",
    };
    let inside = place.shrink(MARGIN);
    caption(
        painter,
        inside.left_top() - vec2(0.0, 4.0),
        Align2::LEFT_TOP,
        &format!("{:.0} m/s", ship.pose.velocity.length()),
        24.0,
        TEXT,
    );
    caption(painter, inside.right_top() + vec2(0.0, 3.0), Align2::RIGHT_TOP, mode, 15.0, ACCENT);
    let shares = [
        ("Shield", armour.shield / Armour::FULL, CYAN),
        ("Hull", armour.hull / Armour::FULL, RED),
        ("Cruise", ship.charge, ACCENT),
    ];
    for (row, (label, share, colour)) in shares.into_iter().enumerate() {
        let left = inside.left_top() + vec2(0.0, 40.0 + 19.0 * row as f32);
        caption(painter, left, Align2::LEFT_CENTER, label, 14.0, TEXT);
        bar(painter, Rect::from_x_y_ranges(left.x + 54.0..=inside.right(), left.y - 3.0..=left.y + 3.0), share, colour);
    }
    let colour = if *hazard == Some(Hazard::Ground) { RED } else { TEXT };
    let bottom = vec2(0.0, 3.0);
    caption(painter, inside.left_bottom() + bottom, Align2::LEFT_BOTTOM, "Height", 14.0, colour);
    caption(painter, inside.right_bottom() + bottom, Align2::RIGHT_BOTTOM, &distance(*altitude_m), 14.0, colour);
}
