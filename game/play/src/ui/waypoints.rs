//! Marks on the places that a player may want to go to, with labels that keep clear of each other.

use bevy::math::DVec3;
use bevy::prelude::{Res, Result};
use bevy_egui::EguiContexts;
use bevy_egui::egui::*;
use tradelane_kit::Flight;
use tradelane_sandbox::{Cockpit, JUMP_GATE, Me, STATION_NAMES, STATION_RADIUS_M, STATIONS, StarSystem, Town, lanes};

use super::nameplates::on_screen;
use super::theme::{ACCENT, CYAN, GREEN, backdrop, chip, chip_size, diamond, distance};
use super::{cockpit, hints};
use crate::game::LastFrame;
use crate::settings::Settings;
use crate::view::CameraView;

const LABEL_SIZE: f32 = 13.0;
/// A pilot is not shown the way to a place that is nearer than this.
const ARRIVED_M: f64 = 100.0;
/// Stations are marked from above the ground's gate.
const STATIONS_FROM_M: f64 = 700.0;
/// The gates at a station are both marked within this distance.
const GATES_WITHIN_M: f64 = 3000.0;

struct Waypoint {
    name: String,
    place: DVec3,
    colour: Color32,
}

fn for_pilot(me: &Me, Cockpit { ship, .. }: &Cockpit, system: &StarSystem) -> Vec<Waypoint> {
    let (position, [up, across]) = (ship.pose.position, lanes().map(|lane| lane.gates));
    let mut gates = [
        (up[0], STATION_NAMES[0]),
        (up[1], "the ground"),
        (across[0], STATION_NAMES[1]),
        (across[1], STATION_NAMES[0]),
    ];
    gates.sort_by_key(|(gate, _)| gate.distance(position) as u64);
    let gates = gates.into_iter().enumerate().filter(|(rank, (gate, _))| {
        ship.flight == Flight::Free && (*rank == 0 || gate.distance(position) < GATES_WITHIN_M)
    });
    let gates = gates.map(|(_, (place, end))| Waypoint { name: format!("Lane to {end}"), place, colour: CYAN });
    let station = STATIONS.into_iter().zip(STATION_NAMES).min_by_key(|(centre, _)| centre.distance(position) as u64);
    let station = station
        .filter(|(centre, _)| position.y > STATIONS_FROM_M && centre.distance(position) > 2.0 * STATION_RADIUS_M);
    let gate_to = system.gate_to.as_ref().filter(|_| JUMP_GATE.distance(position) < GATES_WITHIN_M);
    let others = [
        gate_to.map(|to| Waypoint { name: format!("Jump gate to {to}"), place: JUMP_GATE, colour: CYAN }),
        station.map(|(place, name)| Waypoint { name: name.into(), place, colour: ACCENT }),
        Some(Waypoint { name: "Town".into(), place: Town::nearest(position).centre(), colour: GREEN }),
        me.own_ship.map(|place| Waypoint { name: "Your ship".into(), place, colour: CYAN }),
    ];
    others.into_iter().flatten().chain(gates).filter(|one| one.place.distance(position) > ARRIVED_M).collect()
}

/// The place nearest to `wanted`, straight above or below it, that is within `room` and overlaps nothing in `taken`.
fn free_place(wanted: Rect, room: Rect, taken: &[Rect]) -> Rect {
    let inside = wanted.translate(room.shrink2(wanted.size() / 2.0).clamp(wanted.center()) - wanted.center());
    let shifts = (0..room.height() as i32 / 4).flat_map(|step| [step, -step]).map(|step| vec2(0.0, 4.0 * step as f32));
    let is_free =
        |place: &Rect| room.expand(0.5).contains_rect(*place) && !taken.iter().any(|other| other.intersects(*place));
    shifts.map(|shift| inside.translate(shift)).find(is_free).unwrap_or(inside)
}

/// Marks a place, or draws an arrow towards it if it is off the screen. Returns the mark's middle, and its label's.
fn draw_mark(
    painter: &Painter,
    camera_view: &CameraView,
    room: Rect,
    Waypoint { place, colour, .. }: &Waypoint,
) -> [Pos2; 2] {
    let way = camera_view.way_to(*place);
    if let Some(at) = on_screen(camera_view, room, way).filter(|&at| room.shrink(30.0).contains(at)) {
        painter.add(Shape::closed_line(diamond(at), Stroke::new(4.0, Color32::from_black_alpha(160))));
        painter.add(Shape::closed_line(diamond(at), Stroke::new(1.8, *colour)));
        return [at, at - vec2(0.0, 24.0)];
    }
    let towards = vec2(way.x, -way.y - 1e-3).normalized();
    let tip = room.center() + towards * room.size() * vec2(0.2, 0.26);
    let wings = [towards.rot90(), -towards.rot90()].map(|side| tip - towards * 16.0 + side * 9.0);
    painter.add(Shape::convex_polygon(vec![tip, wings[0], wings[1]], *colour, Stroke::new(1.0, Color32::BLACK)));
    [tip - towards * 8.0, tip - towards * vec2(70.0, 32.0)]
}

pub fn show(
    mut contexts: EguiContexts,
    (last_frame, camera_view, settings): (Res<LastFrame>, Res<CameraView>, Res<Settings>),
) -> Result {
    let me = last_frame.picture.me.as_ref().filter(|me| me.market.is_none());
    let (ctx, Some(me)) = (contexts.ctx_mut()?, me) else { return Ok(()) };
    let (painter, room, hint) = (backdrop(ctx), ctx.content_rect(), last_frame.picture.hint.filter(|_| settings.hints));
    let waypoints = match (&me.cockpit, hint) {
        (Some(cockpit), _) => for_pilot(me, cockpit, &last_frame.picture.system),
        (None, Some((hint, Some(place)))) => {
            vec![Waypoint { name: hints::goal_name(hint).into(), place, colour: ACCENT }]
        }
        (None, _) => Vec::new(),
    };
    let marks = Vec::from_iter(waypoints.iter().map(|waypoint| draw_mark(&painter, &camera_view, room, waypoint)));
    let mut taken = Vec::from_iter(marks.iter().map(|&[mark, _]| Rect::from_center_size(mark, Vec2::splat(18.0))));
    taken.push(hints::AREA.translate(room.center_top().to_vec2()));
    taken.extend(me.cockpit.map(|_| cockpit::area(room)));
    let from = me.cockpit.map_or(camera_view.eye.position, |cockpit| cockpit.ship.pose.position);
    for (Waypoint { name, place, colour }, [_, at]) in waypoints.into_iter().zip(marks) {
        let text = format!("{name}  {}", distance(place.distance(from)));
        let label = free_place(Rect::from_center_size(at, chip_size(&painter, &text, LABEL_SIZE)), room, &taken);
        chip(&painter, label.center(), &text, LABEL_SIZE, colour);
        taken.push(label);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_that_want_one_place_cover_nothing_and_stay_on_the_screen() {
        let room = Rect::from_min_size(Pos2::ZERO, vec2(860.0, 484.0));
        for at in [room.center(), room.left_top(), room.right_bottom()] {
            let mut taken = vec![cockpit::area(room)];
            for _ in 0..5 {
                let label = free_place(Rect::from_center_size(at, vec2(150.0, 20.0)), room, &taken);
                assert!(room.contains_rect(label) && taken.iter().all(|other| !other.intersects(label)), "{at}");
                taken.push(label);
            }
        }
    }
}
