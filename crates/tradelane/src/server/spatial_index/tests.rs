use glam::DVec3;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;

const CLIENT: ClientSlot = ClientSlot(0);
const ENTITIES: u32 = 400;

fn within(distance: f64, rng: &mut Pcg64Mcg) -> DVec3 {
    DVec3::from(std::array::from_fn(|_| rng.random_range(-distance..distance)))
}

/// Moves a client's two viewpoints among entities, half of which lie within rounding of an edge of its range, before or after
/// the move. Checks that each entity that came or went was reported. Returns their number, and the number of other reports.
fn sweep(centre: DVec3, range: f64, rng: &mut Pcg64Mcg) -> (usize, usize) {
    let mut index = SpatialIndex::new(0.1);
    let before = [(); 2].map(|()| centre + within(range, rng));
    let after = before.map(|was| was + within(range / 2.0, rng));
    let anchors = Vec::from_iter((0..ENTITIES).map(|entity| {
        let range = range * rng.random_range(0.7..1.4);
        let edge = range * [ENTER, index.leave][rng.random_range(0..2)] * rng.random_range(1.0 - 1e-8..1.0 + 1e-8);
        let offset = if entity % 2 == 0 { within(1.0, rng).normalize() * edge } else { within(range, rng) };
        let position = [before, after].as_flattened()[rng.random_range(0..4)] + offset;
        Anchor { room: None, range, position: position.into() }
    }));
    // Each entity is first put elsewhere, so that it takes over the places of others and leaves its own.
    let elsewhere = |entity: u32| anchors[((entity + 1) % ENTITIES) as usize];
    (0..ENTITIES).for_each(|entity| _ = index.put(entity, None, elsewhere(entity), &mut SmallVec::new()));
    for (entity, &anchor) in (0..).zip(&anchors) {
        index.put(entity, Some(elsewhere(entity)), anchor, &mut SmallVec::new());
    }

    let (mut in_range, mut counts) = (vec![false; anchors.len()], (0, 0));
    for viewpoints in [&before[..], &after, &[]] {
        let (viewpoints, mut reported) = (Vec::from_iter(viewpoints.iter().map(|&one| one.into())), Vec::new());
        index.update_viewpoints(CLIENT, &viewpoints, &[], false, |entity| reported.push(entity));
        for ((entity, &anchor), was) in (0..).zip(&anchors).zip(&mut in_range) {
            let has_crossed = std::mem::replace(was, index.is_in_range(CLIENT, anchor, *was)) != *was;
            assert!(!has_crossed || reported.contains(&entity), "missed near {centre} with a range of {range}");
            counts.0 += usize::from(has_crossed);
            counts.1 += usize::from(!has_crossed && entity % 2 == 1 && reported.contains(&entity));
        }
    }
    assert!(!in_range.contains(&true));
    counts
}

#[test]
fn the_broad_phase_misses_no_crossing_at_any_scale_or_distance_from_the_origin() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    for range in [2e-6, 1.0, 100.0, 5e14] {
        for ranges_out in [1.0, 1e3, 1e9, 1e13, 1e15, 1e17, 1e20, 1e200] {
            for _ in 0..10 {
                let (crossings, _) = sweep(within(range * ranges_out, &mut rng), range, &mut rng);
                assert!(crossings > ENTITIES as usize);
            }
        }
    }
}

#[test]
fn the_broad_phase_reports_few_entities_that_have_not_crossed() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    let (crossings, others) = sweep(within(1e8, &mut rng), 100.0, &mut rng);
    assert!(others * 20 < crossings, "{others} beside {crossings}");
}
