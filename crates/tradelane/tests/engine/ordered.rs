//! Ordered components of several entities.

use tradelane::{Protocol, Replicate, ServerConfig};
use tradelane_sim::{Link, Sim};

#[derive(Replicate, Default)]
struct Hoard(Vec<u64>);

#[test]
fn what_moves_between_two_entities_in_one_tick_is_always_in_just_one() {
    let mut sim = Sim::new(Protocol::new().ordered_component::<Hoard>(), ServerConfig::default(), 1).unwrap();
    let (guest, chests) = (sim.join(Link::lossy()).unwrap(), [(); 2].map(|()| sim.server.spawn().unwrap()));
    let mut times_seen = [0; 2];
    for frame in 0..3000 {
        // It takes several packets.
        let hoards = [Hoard((0..200).map(|coin| coin << 50).collect()), Hoard::default()];
        (0..2).for_each(|side| sim.server.set(chests[side], &hoards[(side + frame / 200) % 2]).unwrap());
        sim.step(&mut ());
        if let [Some(Hoard(a)), Some(Hoard(b))] = chests.map(|chest| sim[guest].get(chest)) {
            assert_eq!(a.len() + b.len(), 200, "frame {frame}");
            times_seen[usize::from(a.is_empty())] += 1;
        }
    }
    assert!(times_seen.iter().all(|&times| times > 500), "{times_seen:?}");
}
