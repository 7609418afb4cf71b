//! Inputs that the server gives.

use tradelane::glam::DVec2;
use tradelane::{ClientNotice, EntityError};
use tradelane_sim::Link;

use crate::rink::*;

const UP: Stick = Stick { tilt: DVec2::Y, button: false };

#[test]
fn a_body_with_no_owner_is_driven_at_once_and_a_press_counts_once() {
    let mut rink = Rink::new(1);
    let puck = rink.sim.server.spawn().unwrap();
    rink.play.pucks.insert(puck, Puck::default());
    rink.run(0.1);
    rink.sim.server.drive(puck, &Stick { button: true, ..UP }).unwrap();
    rink.sim.server.drive(puck, &UP).unwrap();
    rink.step();
    assert!(rink.puck(puck).velocity.y > 0.0 && rink.sim.server.is_driven(puck));
    rink.sim.server.drive(puck, &Stick { button: true, ..UP }).unwrap();
    rink.run(1.0);
    assert_eq!((rink.puck(puck).velocity.y, rink.puck(puck).presses), (SPEED, 2));
    rink.sim.server.release(puck);
    rink.run(1.0);
    assert_eq!(rink.puck(puck).velocity, DVec2::ZERO);

    assert!(matches!(rink.sim.server.drive(puck, &1u8), Err(EntityError::Unregistered(_))));
    rink.sim.server.despawn(puck).unwrap();
    assert_eq!(rink.sim.server.drive(puck, &UP), Err(EntityError::NoSuchEntity(puck)));
}

#[test]
fn an_owner_foresees_both_handovers_and_its_inputs_count_for_nothing_between_them() {
    let mut rink = Rink::new(1);
    let (guest, puck) = rink.player(Link::clean(), Stick::RIGHT);
    rink.sim.server.drive(puck, &UP).unwrap();
    rink.run(1.0);
    rink.screen(guest).stick.button = true;
    rink.run(1.0);
    assert_eq!((rink.puck(puck).velocity, rink.puck(puck).presses), (DVec2::Y * SPEED, 0));
    rink.sim.server.release(puck);
    rink.run(1.0);
    assert_eq!(rink.puck(puck).velocity, DVec2::X * SPEED);

    let stats = rink.sim[guest].prediction();
    assert_eq!((stats.corrections, stats.inputs_on_time), (0, stats.inputs_due));
    // No more than the puck's own acceleration, from one tick to the next.
    assert!(longest(rink.moves(guest, puck).windows(2).map(|pair| pair[0].distance(pair[1]))) < 0.005);
    let is_news = |(_, notice): &&_| matches!(notice, ClientNotice::Added { .. } | ClientNotice::Removed { .. });
    assert_eq!(rink.screen(guest).notices.iter().filter(is_news).count(), 0);
}

#[test]
fn driving_again_before_a_release_has_come_keeps_the_body() {
    let mut rink = Rink::new(1);
    let (_, puck) = rink.player(Link::rough(), Stick::RIGHT);
    rink.sim.server.drive(puck, &UP).unwrap();
    rink.run(2.0);
    let x = rink.puck(puck).position.x;
    rink.sim.server.release(puck);
    rink.step();
    rink.sim.server.drive(puck, &UP).unwrap();
    rink.run(2.0);
    assert_eq!(rink.puck(puck).position.x, x);
}
