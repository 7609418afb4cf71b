//! What a pilot sees: gauges, the way to lanes and stations, other ships, and dust that shows speed.

use bevy::math::{DVec3, Vec3};
use bevy::prelude::{Res, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_kit::{Armour, Flight};
use tradelane_sandbox::{Cockpit, Form, STATIONS, lanes};

use super::nameplates::on_screen;
use super::theme::{ACCENT, CYAN, FAINT, GLASS, GREEN, RED, TEXT, backdrop, bar, caption, chip};
use crate::art::hash_noise;
use crate::game::LastFrame;
use crate::view::CameraView;

const NOSE_MARK_M: f64 = 300.0;
const SHIPS_MARKED_BEYOND_M: f64 = 60.0;
const DUST_SPECKS: u32 = 70;
const DUST_BOX_M: f64 = 160.0;

pub fn show(mut contexts: EguiContexts, last_frame: Res<LastFrame>, camera_view: Res<CameraView>) -> Result {
    let (ctx, Some(cockpit)) = (contexts.ctx_mut()?, last_frame.picture.me.as_ref().and_then(|me| me.cockpit)) else {
        return Ok(());
    };
    let (painter, room, pose) = (backdrop(ctx), ctx.content_rect(), cockpit.ship.pose);
    dust(&painter, &camera_view, room, pose.velocity);
    if let Some(nose) =
        on_screen(&camera_view, room, camera_view.way_to(pose.position + cockpit.ship.ahead() * NOSE_MARK_M))
    {
        painter.circle_stroke(nose, 14.0, Stroke::new(1.5, CYAN.gamma_multiply(0.8)));
    }
    let nearest = |a: &DVec3, b: &DVec3| a.distance(pose.position).total_cmp(&b.distance(pose.position));
    let gate =
        lanes().into_iter().flat_map(|lane| lane.gates).min_by(nearest).filter(|_| cockpit.ship.flight == Flight::Free);
    let station = STATIONS.into_iter().min_by(nearest).filter(|_| cockpit.ship.pose.position.y > 700.0);
    for (name, place, colour) in
        [("Lane", gate, CYAN), ("Station", station, ACCENT), ("Spawn", Some(DVec3::ZERO), GREEN)]
    {
        let place = place.filter(|place| place.distance(pose.position) > if name == "Station" { 520.0 } else { 150.0 });
        place.inspect(|&place| {
            waypoint(&painter, &camera_view, room, (name, place.distance(pose.position)), place, colour)
        });
    }
    for thing in last_frame.picture.things.iter().filter(|thing| thing.entity != cockpit.entity) {
        let (armour, colour) = match thing.form {
            Form::Patrol(armour) => (armour, RED),
            Form::Ship(armour) if thing.pose.velocity != DVec3::ZERO => (armour, TEXT),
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
    gauges(&painter, room, &cockpit);
    Ok(())
}

fn distance(metres: f64) -> String {
    if metres < 1000.0 { format!("{metres:.0} m") } else { format!("{:.1} km", metres / 1000.0) }
}

/// Marks a place on the screen, or draws an arrow towards it if it is off the screen.
fn waypoint(
    painter: &Painter,
    camera_view: &CameraView,
    room: Rect,
    (name, metres): (&str, f64),
    place: DVec3,
    colour: Color32,
) {
    let (way, stroke) = (camera_view.way_to(place), Stroke::new(1.8, colour));
    let at = match on_screen(camera_view, room, way).filter(|&at| room.shrink(30.0).contains(at)) {
        Some(at) => {
            painter.add(Shape::closed_line(
                [Vec2::X, Vec2::Y, -Vec2::X, -Vec2::Y].map(|corner| at + corner * 7.0).into(),
                stroke,
            ));
            at + vec2(0.0, -28.0)
        }
        None => {
            let towards = vec2(way.x, -way.y - 1e-3).normalized();
            let tip = room.center() + towards * room.size() * vec2(0.3, 0.4);
            let wings = [towards.rot90(), -towards.rot90()].map(|side| tip - towards * 11.0 + side * 7.0);
            painter.add(Shape::convex_polygon(vec![tip, wings[0], wings[1]], colour, Stroke::NONE));
            tip - towards * vec2(62.0, 26.0)
        }
    };
    chip(painter, at, &format!("{name}  {}", distance(metres)), 13.0, colour);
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

fn gauges(painter: &Painter, room: Rect, Cockpit { ship, armour, is_on_autopilot, .. }: &Cockpit) {
    let place = Align2::RIGHT_BOTTOM.anchor_size(room.right_bottom() - vec2(12.0, 12.0), vec2(230.0, 132.0));
    painter.rect_filled(place, 8, GLASS);
    let mode = match ship.flight {
        Flight::InLane(_) => "In the lane",
        Flight::Docking(_) => "Docking",
        Flight::Docked(_) => "Docked",
        _ if *is_on_autopilot => "Autopilot",
        _ if ship.is_cruising() => "Cruising",
        _ => "",
    };
    let inside = place.shrink(12.0);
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
    caption(
        painter,
        inside.left_bottom() + vec2(0.0, 3.0),
        Align2::LEFT_BOTTOM,
        "X Cruise    L Autopilot    F Get out",
        13.0,
        FAINT,
    );
}
