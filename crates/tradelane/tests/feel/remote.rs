//! Other entities, played back late.

use std::time::Duration;

use tradelane::glam::DVec2;
use tradelane::{ClientNotice, Hertz, NetId, Protocol, Replicate, ServerConfig, Simulation, Time, To};
use tradelane_sim::{Direction, Guest, Link};

use crate::rink::*;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Paint(u8);

#[derive(Replicate)]
struct Bang;

/// A puck that the story moves, and a client that watches it.
struct Show {
    rink: Rink,
    guest: Guest,
    entity: NetId,
    puck: Puck,
}

impl Show {
    fn on(link: Link, seed: u64) -> Self {
        let protocol = Protocol::new().component::<Paint>().delayed_server_event::<Bang>();
        let mut rink = Rink::with(protocol, ServerConfig::default(), seed);
        let (guest, entity) = (rink.watcher(link), rink.sim.server.spawn().unwrap());
        let mut show = Self { rink, guest, entity, puck: Puck::default() };
        show.glide(0.0, 15.0);
        show.rink.forget();
        show
    }

    /// Starts and stops at once, which is the hardest case.
    fn glide(&mut self, speed: f64, seconds: f64) {
        for _ in 0..(seconds * 60.0) as u32 {
            self.puck.velocity.x = speed;
            self.puck.position.x += speed / 60.0;
            self.rink.sim.server.set(self.entity, &self.puck).unwrap();
            self.rink.step();
        }
    }

    fn moves(&self) -> Vec<f64> {
        self.rink.moves(self.guest, self.entity).iter().map(|one| one.x).collect()
    }

    /// How long ago the server was at the time that is drawn.
    fn age_ms(&self) -> f64 {
        let (sim, (drawn_at, _)) = (&self.rink.sim, self.rink.play.screens[&self.guest].frames.last().unwrap());
        ms(sim.server.clocks().real - sim.now().since(*drawn_at))
            - ms(sim[self.guest].drawn_time_of(self.entity).unwrap())
    }

    fn drawn(&self) -> Option<Puck> {
        self.rink.sim[self.guest].drawn().get(self.entity)
    }
}

#[test]
fn it_is_drawn_evenly_50_ms_late_on_a_good_link_and_later_on_a_bad_one() {
    for (link, ages_ms) in [(Link::clean(), 99.0..101.0), (Link::lossy(), 270.0..340.0)] {
        let mut show = Show::on(link, 1);
        show.glide(SPEED, 2.0);
        show.rink.forget();
        show.glide(SPEED, 10.0);
        assert!(ages_ms.contains(&show.age_ms()), "{}", show.age_ms());
        let uneven = show.moves().iter().filter(|one| (*one - SPEED / 144.0).abs() > 0.012).count();
        assert!(uneven <= if link == Link::clean() { 0 } else { 10 }, "{uneven}");
    }
}

#[test]
fn p7_an_entity_that_stops_settles_exactly_and_after_a_minute_starts_with_no_jump_or_drift() {
    let links = [Link::clean(), Link::rough(), Link::lossy()];
    for (seed, link) in (0..5).flat_map(|seed| links.map(|link| (seed, link))) {
        let mut show = Show::on(link, seed);
        show.glide(6.0, 2.0);
        show.glide(0.0, 2.0);
        let overshoot = longest(show.rink.path(show.guest, show.entity).iter().map(|(_, one)| one.x)) - 12.0;
        assert!(link != Link::clean() || overshoot < 0.03, "{overshoot}");
        let records = show.rink.sim.server.stats().records_sent;
        show.rink.forget();
        show.glide(0.0, 60.0);
        assert_eq!((show.drawn().unwrap().position.x, longest(show.moves())), (12.0, 0.0));
        assert!(show.rink.sim.server.stats().records_sent <= records + 2);

        let (woke, age) = (show.rink.sim.now(), Duration::from_secs_f64(show.age_ms() / 1000.0));
        show.glide(6.0, 2.0);
        for (now, position) in show.rink.path(show.guest, show.entity) {
            let due = 12.0 + 6.0 * now.since(woke + age).as_secs_f64();
            let allowed = [0.12, 0.3, 0.75][links.iter().position(|one| *one == link).unwrap()];
            assert!((position.x - due).abs() < allowed, "{seed}: {position} for {due} on {link:?}");
        }
        assert!(link == Link::lossy() || longest(show.moves()) < 0.07);
    }
}

#[test]
fn p8_observers_see_no_glide_through_a_teleport() {
    for link in [Link::clean(), Link::rough(), Link::lossy()] {
        let mut show = Show::on(link, 1);
        for speed in [0.0, SPEED, 0.0] {
            show.glide(speed, 1.0);
            show.puck.position.y += 2.0;
            show.rink.sim.server.mark_teleport(show.entity);
            show.glide(speed, 1.0);
        }
        let mut heights: Vec<_> = show.rink.path(show.guest, show.entity).iter().map(|(_, one)| one.y).collect();
        heights.dedup();
        assert_eq!(heights, [0.0, 2.0, 4.0, 6.0]);
    }
}

#[test]
fn with_no_news_it_goes_on_for_a_quarter_second_and_then_waits() {
    let mut show = Show::on(Link::clean(), 1);
    show.glide(SPEED, 1.0);
    show.rink.sim.cable(show.guest).set_one_way(Direction::Down, Link::cut());
    show.glide(SPEED, 2.0);
    let newest = show.rink.sim[show.guest].get::<Puck>(show.entity).unwrap().position.x;
    assert!((show.drawn().unwrap().position.x - newest - SPEED / 4.0).abs() < 1e-9);
}

#[test]
fn an_entity_that_is_sent_seldom_is_drawn_later_and_between_its_states() {
    let mut show = Show::on(Link::clean(), 1);
    show.rink.sim.server.set_send_rate(show.entity, Hertz::new(5)).unwrap();
    show.glide(SPEED, 5.0);
    for _ in 0..100 {
        show.glide(SPEED, 0.02);
        let newest = show.rink.sim[show.guest].get::<Puck>(show.entity).unwrap();
        assert!(show.drawn().unwrap().position.x <= newest.position.x && (250.0..400.0).contains(&show.age_ms()));
    }
    show.rink.sim.server.set_send_rate(show.entity, None).unwrap();
    show.glide(SPEED, 5.0);
    assert!(show.age_ms() < 101.0);
}

#[test]
fn spawns_despawns_and_delayed_events_show_when_their_tick_is_drawn() {
    let mut show = Show::on(Link::clean(), 1);
    let (guest, server) = (show.guest, &mut show.rink.sim.server);
    show.entity = server.spawn().unwrap();
    server.set(show.entity, &Paint(7)).unwrap();
    let (entity, spawned) = (show.entity, show.rink.sim.now());
    show.glide(SPEED, 1.0);
    let banged_at = show.puck.position.x;
    show.rink.sim.server.send_event_at(entity, To::All, &Bang).unwrap();
    show.glide(SPEED, 1.0);
    show.rink.sim.server.despawn(entity).unwrap();
    let despawned = show.rink.sim.now();
    while show.rink.sim[guest].contains(entity) {
        show.rink.step();
    }
    assert_eq!((show.rink.sim[guest].drawn().get(entity), show.drawn().is_some()), (Some(Paint(7)), true));
    show.rink.run(1.0);

    let (rink, path) = (&show.rink, show.rink.path(guest, entity));
    let appeared = rink.time_of(guest, |notice| matches!(notice, ClientNotice::Appeared(_)));
    let vanished = rink.time_of(guest, |notice| matches!(notice, ClientNotice::Vanished(_)));
    let is_on_time = |shown: Time, done: Time| (110.0..145.0).contains(&ms(shown.since(done)));
    assert!(is_on_time(appeared, spawned) && is_on_time(vanished, despawned));
    assert!(path[0].0 == appeared && path.last().unwrap().0 < vanished && show.drawn().is_none());
    let heard = rink.time_of(guest, |notice| matches!(notice, ClientNotice::Event(_)));
    let seen_at = path.iter().find(|(now, _)| *now == heard).unwrap().1;
    assert!(seen_at.abs_diff_eq(DVec2::X * (banged_at + 0.1), 0.03), "{seen_at} for {banged_at}");
}

#[test]
fn a_delayed_event_comes_between_its_targets_appearing_and_vanishing_or_before_its_despawn() {
    for (seed, is_interpolated) in (0..10).flat_map(|seed| [(seed, true), (seed, false)]) {
        let Show { mut rink, guest, .. } = Show::on(Link::lossy(), seed);
        let server = &mut rink.sim.server;
        let entity = server.spawn().unwrap();
        if is_interpolated { server.set(entity, &Puck::default()) } else { server.set(entity, &Paint(1)) }.unwrap();
        server.send_event_at(entity, To::All, &Bang).unwrap();
        server.despawn(entity).unwrap();
        rink.run(3.0);
        let story = rink.screen(guest).notices.iter().map(|(_, notice)| format!("{notice:?}")[..3].to_string());
        let expected = if is_interpolated { "Spa Add Des App Eve Van" } else { "Spa Add Eve Des" };
        assert_eq!(story.collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn a_change_that_only_the_owner_sees_does_not_wake_an_entity_for_others() {
    let mut rink = Rink::new(1);
    let (_, puck) = rink.player(Link::clean(), Stick::default());
    let watcher = rink.watcher(Link::clean());
    rink.run(1.0);
    let before = rink.sim[watcher].tick_of(puck);
    for _ in 0..20 {
        rink.puck(puck).position.x += 0.0002;
        rink.run(0.05);
    }
    assert!(before.is_some() && rink.sim[watcher].tick_of(puck) == before);
}
