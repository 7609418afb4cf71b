//! Memory stays flat. It is measured by the allocator, so this file holds a single test.

use std::time::Duration;

use peak_alloc::PeakAlloc;
use tradelane::{ClientConfig, NetId, Protocol, Replicate, ServerConfig, Visibility};
use tradelane_sim::{Direction, Link, Sim};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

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
    let mut sim = Sim::new(protocol.clone(), ServerConfig { timeout, ..Default::default() }, 1).unwrap();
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
    for watcher in [Watcher::Nobody, Watcher::NeverAcks, Watcher::Acks] {
        let sizes = heap_sizes(watcher);
        assert!(sizes[3] <= sizes[0] + sizes[0] / 50, "{watcher:?}: the heap went {sizes:?}");
    }
}
