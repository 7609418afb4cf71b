//! A long flight over land, alone in its process so that all memory is its own.

#[expect(dead_code, reason = "the terrain tests use the rest of it")]
#[path = "terrain/country.rs"]
mod country;

use country::*;
use tradelane::Pose;
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::Link;
use tradelane_voxel::*;

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

#[test]
fn ten_minutes_at_cruise_leave_memory_flat_and_the_flight_as_precise_as_at_first() {
    let view = ViewConfig { distance: ViewDistance::new(2), cached_chunks: 256, has_light: true };
    let ship = Ship::at(Pose::at(DVec3::new(16.0, 62.0, 0.0)));
    let mut country = Country::new(Hills::new(KINDS.hills, 1), ship, (Link::typical(), view), 1);
    country.rules.input.cruise = true;
    country.run(10.0);

    let minutes = [(); 10].map(|()| {
        HEAP.reset_peak_usage();
        let (mut loaded, mut held, mut last) = (0, 0, country.position());
        for _ in 0..3600 {
            let [now] = country.path(1.0 / 59.0)[..] else { unreachable!() };
            assert!((now - std::mem::replace(&mut last, now)).abs_diff_eq(DVec3::NEG_Z * 5.0, 1e-9), "{now}");
            loaded = loaded.max(country.rules.world.stats().loaded);
            held = held.max(country.rules.copy.blocks().chunks().len());
        }
        assert!(country.rules.copy.progress().share() > 0.3 && country.rules.copy.cached() == 256);
        (HEAP.peak_usage(), loaded, held)
    });
    println!("{minutes:?}");
    // The land decides each minute's peak. A leak of 8 bytes a chunk on either side would add over 600 kB.
    let least = |minutes: &[(usize, usize, usize)]| minutes.iter().map(|&(bytes, ..)| bytes).min().unwrap();
    assert!(least(&minutes[7..]) < least(&minutes[..3]) + 256 * 1024, "{minutes:?}");
    let (_, first_loaded, first_held) = minutes[0];
    assert!(minutes.iter().all(|&(_, loaded, held)| loaded < first_loaded * 5 / 4 && held < first_held * 5 / 4));
    assert!(country.position().z < -180_000.0 && country.rules.world.stats().parked == 0);

    country.rules.input = ShipInput { up: -0.2, ..Default::default() };
    country.run(30.0);
    let landed = country.sim[country.guest].drawn().pose(country.entity).unwrap().position;
    assert!(landed.y < 55.0 && landed.distance(country.position()) < 2.0, "{landed}");
    assert_eq!(country.corrections(), 0);
}
