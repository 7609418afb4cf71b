//! Faults that replication engines are known for. R13, flat memory, needs a process of its own.

use std::time::Duration;

use tradelane::{Bits, Hertz, Lane, Mismatch, Protocol, Refusal, Replicate, Role, ServerConfig, Tick, To};
use tradelane_sim::{Direction, Link, Sim};

use crate::support::*;

#[test]
fn r4_a_change_arrives_after_a_rest_through_which_every_counter_wraps() {
    let (mut sim, guest) = joined(Link::clean());
    let (resting, mut heard) = (spawn(&mut sim, &Count(1)), 0);
    // Exactly 2^16 ticks, packets each way and fragments lie between the two changes.
    for (value, frames) in [(2, 1 << 16), (3, 20)] {
        sim.server.set(resting, &Count(value)).unwrap();
        for _ in 0..frames {
            sim.server.send_event(To::All, &Say(String::new())).unwrap();
            sim[guest].send_event(&Say(String::new())).unwrap();
            sim.step(&mut ());
            heard += notices(&mut sim[guest]).len().min(1) + server_notices(&mut sim.server).len().min(1);
        }
        assert_eq!(sim[guest].get(resting), Some(Count(value)));
    }
    assert!(heard > 2 << 16 && sim[guest].traffic().sent.packets > 1 << 16);
    assert!(sim.server.tick().since(sim[guest].tick_of(resting).unwrap()) < 20);
}

#[test]
fn r4_timing_after_thirty_days_is_as_exact_as_on_day_one() {
    let timing = |days: u64| {
        let (uptime, tick_rate) = (Duration::from_secs(days * 86_400), Hertz::new(60));
        let start_tick = Tick(tick_rate.ticks_in(uptime));
        let mut sim = Sim::new(protocol(), ServerConfig { start_tick, ..Default::default() }, 1).unwrap();
        sim.skip(uptime);
        let guest = sim.join(Link::rough()).unwrap();
        let sample = |_| {
            sim.step(&mut ());
            let since_start = |tick: Tick| tick.since(start_tick);
            (
                since_start(sim.server.tick()),
                sim[guest].tick().map(since_start),
                sim[guest].clocks().map(|clocks| clocks.real - uptime),
            )
        };
        (0..600).map(sample).collect::<Vec<_>>()
    };
    let day_one = timing(0);
    assert!(matches!(day_one[599], (server, Some(client), Some(_)) if client > server && server > 600));
    assert_eq!(timing(30), day_one);
}

#[test]
fn r5_a_lost_last_change_is_sent_again_though_later_packets_are_acked() {
    let (mut sim, guest) = joined(Link::clean());
    let [x, y] = [(); 2].map(|()| spawn(&mut sim, &Count(0)));
    wait(&mut sim, 0.5);
    sim.server.set(x, &Count(1)).unwrap();
    step_over(&mut sim, guest, Direction::Down, Link::cut());
    sim.server.set(y, &Count(1)).unwrap();
    wait(&mut sim, 0.08);
    assert_eq!((sim[guest].get(x), sim[guest].get(y)), (Some(Count(0)), Some(Count(1))));
    wait(&mut sim, 0.3);
    assert_eq!(sim[guest].get(x), Some(Count(1)));
}

#[test]
fn r6_a_field_that_goes_1_2_1_never_meets_the_wrong_baseline() {
    let fates = ["delay 0ms", "delay 50ms", "delay 120ms", "delay 400ms", "loss 100%"]
        .map(|words| words.parse::<Link>().unwrap());
    // Every fate for each of three packets, with acks that are prompt or late.
    for case in 0..5 * 5 * 5 * 2 {
        let (mut sim, guest) = joined(Link::clean());
        let entity = spawn(&mut sim, &Count(1000));
        wait(&mut sim, 0.3);
        sim.cable(guest).set_one_way(Direction::Up, fates[case / 125 * 3]);
        let first_tick = sim.server.tick() + 1;
        let values = [1001, 1002, 1001];
        for frame in 0..90 {
            if let Some(&value) = values.get(frame) {
                sim.server.set(entity, &Count(value)).unwrap();
            }
            let fate = if frame < 3 { fates[case / 5usize.pow(frame as u32) % 5] } else { Link::clean() };
            step_over(&mut sim, guest, Direction::Down, fate);
            let shown = sim[guest].tick_of(entity).unwrap();
            let expected = if shown < first_tick { 1000 } else { values[shown.since(first_tick).min(2) as usize] };
            assert_eq!(sim[guest].get(entity), Some(Count(expected)), "case {case}, frame {frame}");
        }
        assert_eq!(sim[guest].get(entity), Some(Count(1001)), "case {case}");
    }
}

#[test]
fn r7_clients_that_join_around_a_change_all_see_it() {
    let mut sim = Sim::new(protocol(), ServerConfig { send_rate: Hertz::new(10), ..Default::default() }, 1).unwrap();
    let entity = spawn(&mut sim, &Count(1));
    sim.join(Link::clean()).unwrap();
    // One starts on each tick, so one is at each stage of joining when the change comes.
    for _ in 0..60 {
        sim.connect(Link::clean());
        sim.step(&mut ());
    }
    assert!((10..50).contains(&sim.server.players().len()));
    sim.server.set(entity, &Count(2)).unwrap();
    wait(&mut sim, 2.0);
    assert!(sim.guests().all(|guest| sim[guest].get(entity) == Some(Count(2))));
}

mod servers {
    #[derive(tradelane::Replicate, Default)]
    pub struct Ship {
        pub hull: u16,
        #[replicate(step = 0.5)]
        pub shield: f32,
        pub stance: Option<Stance>,
    }

    #[derive(tradelane::Replicate)]
    pub enum Stance {
        Docked,
        Flying(u8),
    }
}

fn join_ship_game<Ship: Replicate + Default>(module: &str) -> Result<Ship, Refusal> {
    let protocol = Protocol::new().module("ships", "1.0").component::<servers::Ship>().component::<Count>();
    let mut sim = Sim::new(protocol, ServerConfig::default(), 1).unwrap();
    let entity = spawn(&mut sim, &servers::Ship { hull: 7, shield: 1.5, stance: Some(servers::Stance::Flying(3)) });
    let own = Protocol::new().component::<Pilot>().component::<Count>().component::<Ship>().module(module, "1.0");
    let guest = sim.connect_as(own, Default::default(), Link::lossy()).unwrap();
    sim.finish_joining(guest, &mut ())?;
    wait(&mut sim, 5.0);
    Ok(sim[guest].get(entity).unwrap())
}

#[test]
fn r10_types_fields_and_variants_may_come_in_another_order() {
    #[derive(Replicate, Debug, PartialEq)]
    enum Stance {
        Flying(u8),
        Docked,
    }
    #[derive(Replicate, Debug, PartialEq)]
    struct Ship {
        stance: Option<Stance>,
        #[replicate(step = 0.5)]
        shield: f64,
        hull: u16,
    }
    impl Default for Ship {
        fn default() -> Self {
            Self { stance: None, shield: 99.0, hull: 99 }
        }
    }
    assert_eq!(join_ship_game("ships"), Ok(Ship { stance: Some(Stance::Flying(3)), shield: 1.5, hull: 7 }));
}

#[test]
fn r10_a_field_that_differs_is_refused_by_name() {
    #[derive(Replicate, Default)]
    #[replicate(name = "Ship")]
    struct Finer {
        hull: u16,
        #[replicate(step = 0.25)]
        shield: f32,
        stance: Option<servers::Stance>,
    }
    assert_eq!(
        join_ship_game::<Finer>("ships").err().unwrap().to_string(),
        "the game differs from the server's: in the component `Ship.shield`, the server has 1 × steps of 0.5 and the \
         client 1 × steps of 0.25"
    );

    #[derive(Replicate)]
    enum Stance {
        Docked,
    }
    #[derive(Replicate, Default)]
    struct Ship {
        hull: u16,
        #[replicate(step = 0.5)]
        shield: f32,
        stance: Option<Stance>,
    }
    let refusal = join_ship_game::<Ship>("ships").err();
    assert!(
        matches!(refusal, Some(Refusal::Mismatch(Mismatch::Field { path, client: None, .. })) if path == "Ship.stance.Some.0.Flying")
    );
}

#[test]
fn r10_a_missing_module_or_type_is_refused_by_name() {
    let module = Mismatch::Module { name: "ships".into(), server: "1.0".into(), client: None };
    assert_eq!(join_ship_game::<servers::Ship>("boats").err(), Some(Refusal::Mismatch(module)));
    let component = Mismatch::Type { role: Role::Component, name: "Ship".into() };
    assert_eq!(join_ship_game::<Count>("ships").err(), Some(Refusal::Mismatch(component)));
}

#[test]
fn r16_a_large_list_arrives_whole_and_then_only_its_changes_travel() {
    let (mut sim, guest) = joined(Link::clean());
    let mut pilot = Pilot { log: (0..512u32).map(|n| n.wrapping_mul(0x9E37_79B9)).collect(), ..Default::default() };
    let entity = spawn(&mut sim, &pilot);
    let mut bytes_for = |pilot: &Pilot| {
        let before = lanes_received(&sim, guest);
        for _ in 0..60 {
            sim.server.set(entity, pilot).unwrap();
            sim.step(&mut ());
        }
        assert_eq!(sim[guest].get(entity).as_ref(), Some(pilot));
        (lanes_received(&sim, guest) - before).bytes()
    };
    assert!((2048.0..2200.0).contains(&bytes_for(&pilot)));
    pilot.log[300] = 5;
    assert!((4.0..12.0).contains(&bytes_for(&pilot)));
    assert_eq!(bytes_for(&pilot), 0.0);

    let before = sim[guest].traffic().received.lane(Lane::Latest);
    sim.server.set(entity, &Pilot::default()).unwrap();
    sim.server.set(entity, &pilot).unwrap();
    wait(&mut sim, 0.5);
    assert_eq!(sim[guest].traffic().received.lane(Lane::Latest) - before, Bits(0));
}
