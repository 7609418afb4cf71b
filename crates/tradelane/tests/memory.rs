//! Memory stays flat. It is measured by the allocator, so the tests here take turns.

use std::time::Duration;

use peak_alloc::PeakAlloc;
use tradelane::{
    Client, ClientConfig, NetId, Predicted, Protocol, Replicate, Room, Server, ServerConfig, Step, Tick, Viewpoint,
    Visibility,
};
use tradelane_sim::{Direction, Game, Guest, Link, Sim};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());

const ENTITIES: usize = 200;

#[derive(Replicate, Default, Debug, PartialEq)]
struct Count(u32);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Watcher {
    Nobody,
    /// Gets every record, but nothing that it sends arrives.
    NeverAcks,
    Acks,
}

/// Makes a million changes, and returns the heap's size after each quarter of them.
fn heap_sizes(watcher: Watcher) -> [usize; 4] {
    let (protocol, timeout) = (Protocol::new().component::<Count>(), Duration::from_secs(90));
    let mut sim =
        Sim::new(protocol.clone(), ServerConfig { timeout, adapts_to_links: false, ..Default::default() }, 1).unwrap();
    let guest = sim.connect_as(protocol, ClientConfig { timeout, ..Default::default() }, Link::clean()).unwrap();
    let mut entities: Vec<NetId> = (0..ENTITIES).map(|_| sim.server.spawn().unwrap()).collect();
    sim.run(Duration::from_secs(2), &mut ());
    if watcher == Watcher::NeverAcks {
        sim.cable(guest).set_one_way(Direction::Up, Link::cut());
    }
    let visibility = if watcher == Watcher::Nobody { Visibility::Owner } else { Visibility::Everyone };

    let mut tick = 0;
    let sizes = [(); 4].map(|()| {
        for _ in 0..250_000 / ENTITIES {
            tick += 1;
            // A despawn must be remembered until it is acked, so there only values change.
            if watcher != Watcher::NeverAcks {
                let replaced = &mut entities[tick as usize % ENTITIES];
                sim.server.despawn(*replaced).unwrap();
                *replaced = sim.server.spawn().unwrap();
            }
            for &entity in &entities {
                sim.server.set_visibility(entity, visibility).unwrap();
                sim.server.set(entity, &Count(tick)).unwrap();
            }
            sim.step(&mut ());
        }
        HEAP.current_usage()
    });
    assert_eq!(sim.server.players().len(), 1);
    assert_eq!(sim[guest].iter().any(|(_, Count(seen))| seen > tick - 10), watcher != Watcher::Nobody);
    sizes
}

#[test]
fn r13_a_million_changes_leave_memory_flat() {
    let _turn = TURN.lock();
    for watcher in [Watcher::Nobody, Watcher::NeverAcks, Watcher::Acks] {
        let sizes = heap_sizes(watcher);
        assert!(sizes[3] <= sizes[0] + sizes[0] / 50, "{watcher:?}: the heap went {sizes:?}");
    }
}

#[test]
fn r14_a_thousand_rejoins_give_equal_state_and_flat_memory() {
    let _turn = TURN.lock();
    let mut sim = Sim::new(Protocol::new().component::<Count>(), ServerConfig::default(), 1).unwrap();
    let (mut entities, mut sizes) = (std::collections::VecDeque::new(), [0; 1000]);
    for (round, size) in (0..).zip(&mut sizes) {
        for entity in entities.drain(..entities.len().min(10)).collect::<Vec<_>>() {
            sim.server.despawn(entity).unwrap();
        }
        let guest = sim.join(Link::typical()).unwrap();
        let id = sim.id(guest).unwrap();
        sim.server
            .set_rooms(id, [Room(round)])
            .and(sim.server.set_viewpoints(id, &[Viewpoint::At([0.0, 0.0].into())]))
            .unwrap();
        entities.extend((entities.len()..20).map(|_| sim.server.spawn().unwrap()));
        for &entity in &entities {
            sim.server.set(entity, &Count(round as u32)).and(sim.server.set_room(entity, Room(round))).unwrap();
            sim.server
                .place(entity, [1.0, 0.0])
                .and(sim.server.set_visibility(entity, Visibility::Within { range: 5.0 }))
                .unwrap();
        }
        sim.run(Duration::from_secs(1), &mut ());
        assert!(
            sim[guest].entities().count() == 20
                && entities.iter().all(|&entity| sim[guest].get(entity) == Some(Count(round as u32)))
        );
        sim[guest].disconnect();
        sim.run(Duration::from_millis(500), &mut ());
        sim.remove(guest);
        while sim.server.poll().is_some() {}
        *size = HEAP.current_usage();
    }
    assert!(sizes[999] <= sizes[100] + sizes[100] / 50, "the heap went from {} to {}", sizes[100], sizes[999]);
}

#[derive(Replicate, Default)]
struct Runner(i64);

impl Predicted for Runner {
    type Input = Vec<i8>;
    type Context = ();

    fn step(&mut self, _: &Vec<i8>, _: &mut Step<()>) {
        self.0 += 1;
    }
}

struct Race(NetId, Runner);

impl Game for Race {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        server.step(self.0, &mut self.1, &()).unwrap();
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, tick: Tick) {
        client.set_input(self.0, &vec![tick.0 as i8; 8]).and(client.predict::<Runner>(self.0, &())).ok();
    }
}

#[test]
fn p6_inputs_that_run_ever_further_into_the_future_leave_memory_flat() {
    let _turn = TURN.lock();
    let (protocol, timeout) = (Protocol::new().predicted::<Runner>(), Duration::from_secs(90));
    let mut sim = Sim::new(protocol.clone(), ServerConfig { timeout, ..Default::default() }, 1).unwrap();
    let guest = sim.connect_as(protocol, ClientConfig { timeout, ..Default::default() }, Link::clean()).unwrap();
    let mut race = Race(sim.server.spawn().unwrap(), Runner(0));
    let player = sim.finish_joining(guest, &mut race).unwrap();
    sim.server.set_owner(race.0, player).unwrap();
    sim.run(Duration::from_secs(1), &mut race);
    sim.set_clock_speed(guest, 2.0);
    sim.cable(guest).set_one_way(Direction::Down, Link::cut());
    // By then the server's list of acks that it owes is at its limit.
    let [early, late] = [36, 8].map(|seconds| {
        sim.run(Duration::from_secs(seconds), &mut race);
        HEAP.current_usage()
    });
    assert!(sim[guest].tick().unwrap().since(sim.server.tick()) > 2000 && sim.server.player(player).is_some());
    assert!(late < early + 20_000, "{early} B, and then {late} B");
}
