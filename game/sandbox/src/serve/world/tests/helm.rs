//! What a pilot can do, and is told.

use glam::Vec2;

use super::table::*;
use super::*;
use crate::player::{Controls, Deed, Happening, Hazard, Offer};

const CRUISE: Controls = Controls { cruise: true, ..Controls::NONE };

fn piloting(link: Link) -> Table {
    let mut table = Table::new(link, &["Ada"]);
    table.take_ship(0, 4);
    table
}

fn in_the_lane_up() -> Table {
    let mut table = piloting(Link::typical());
    table.move_ship(0, map::lanes()[0].gates[0], DVec3::Y);
    assert_eq!(table.seats[0].me().offer, Some(Offer::TakeLane));
    table.perform([Deed::Accept]);
    table
}

#[test]
fn after_the_lane_straight_up_the_ship_turns_as_at_any_attitude_and_docks_the_right_way_up() {
    let mut table = in_the_lane_up();
    table.until(40, |table| table.seats[0].ship().flight == Flight::Free);
    table.run(2.0);
    assert!(table.seats[0].ship().ahead().y > 0.999);
    // The last turns go over the top, and come back.
    for turn_deg in [[30.0, 0.0], [-30.0, 0.0], [0.0, -70.0], [40.0, 0.0], [0.0, 100.0], [0.0, 60.0], [-50.0, 0.0]] {
        let (before, [yaw_deg, pitch_deg]) = (table.seats[0].ship().pose.rotation, turn_deg);
        table.seats[0].controls.turn_deg = Vec2::from(turn_deg);
        table.run(6.0);
        let (ship, wanted) = (table.seats[0].ship(), before * Look { yaw_deg, pitch_deg }.direction());
        assert!(ship.ahead().angle_between(wanted) < 0.06, "{turn_deg:?}: {} is not {wanted}", ship.ahead());
        assert!(ship.pose.rotation.angle_between(table.seats[0].me().eye.rotation) < 0.06, "{turn_deg:?}");
    }
    table.perform([Deed::Accept]);
    table.until(30, |table| table.seats[0].me().market.is_some());
    table.run(2.0);
    let rotation = table.seats[0].ship().pose.rotation;
    assert!(rotation.angle_between(table.seats[0].me().eye.rotation) < 0.06);
    assert!((rotation * DVec3::X).y.abs() < 0.01 && (rotation * DVec3::Y).y > 0.0, "its wings are level");
}

#[test]
fn a_lane_can_be_left_and_the_ship_stops_near_there() {
    let mut table = in_the_lane_up();
    table.run(6.0);
    assert_eq!(table.seats[0].me().offer, Some(Offer::LeaveLane));
    let left_at = table.seats[0].ship().pose.position;
    table.perform([Deed::Accept]);
    table.run(2.0);
    let Ship { flight, pose, .. } = table.seats[0].ship();
    assert_eq!((flight, pose.velocity), (Flight::Free, DVec3::ZERO));
    assert!(pose.position.distance(left_at) < 2500.0, "{left_at} {pose:?}");
    assert_eq!(table.seats[0].refusals(), [""; 0]);
}

#[test]
fn a_pilot_who_cruises_into_a_station_is_warned_and_then_told_the_cause_as_is_the_log() {
    let mut table = piloting(Link::typical());
    table.move_ship(0, map::STATIONS[0] + DVec3::Z * 3000.0, DVec3::NEG_Z);
    table.seats[0].controls = CRUISE;
    table.until(20, |table| table.seats[0].me().cockpit.unwrap().hazard == Some(Hazard::Station));
    table.until(8, |table| table.seats[0].picture.me.as_ref().is_some_and(|me| me.cockpit.is_none()));
    table.run(2.0);
    let causes = table.seats[0].take(|one| if let Happening::Wrecked(cause) = one { Some(cause) } else { None });
    assert!(causes.len() == 1 && causes[0].starts_with("crashed into Highport at "), "{causes:?}");
    assert_eq!(table.play.chat_log.last().unwrap().text, format!("Ada's ship {}", causes[0]));
    assert!(table.truth::<Character>(0).position.length() < 6.0 && table.seats[0].me().own_ship.is_none());
}

#[test]
fn a_diving_pilot_sees_the_height_over_land_that_has_not_arrived_and_is_warned_in_time_to_stop() {
    let mut table = piloting(Link::typical());
    let hill = (0..5000).map(|x| map::generator(0).surface(BlockPos::new(x, 0, 2000))).find(|top| top.y > 25).unwrap();
    table.move_ship(0, hill.bounds().centre().with_y(4000.0), DVec3::NEG_Y);
    let cockpit = |table: &Table| table.seats[0].me().cockpit.unwrap();
    assert_eq!(table.seats[0].picture.far_land.as_ref().unwrap().surface(hill), hill);
    assert!((cockpit(&table).altitude_m - (4000.0 - Ship::RADIUS_M - f64::from(hill.y))).abs() < 0.1);
    table.seats[0].controls = CRUISE;
    table.until(20, |table| cockpit(table).hazard == Some(Hazard::Ground));
    assert!(cockpit(&table).ship.is_cruising());
    table.run(1.5);
    table.seats[0].controls = Controls::NONE;
    table.run(6.0);
    assert!(cockpit(&table).hazard.is_none() && cockpit(&table).armour == Armour::default());
    assert!(cockpit(&table).altitude_m > 100.0);
}
