//! A server's scenes find what is near without trying every entity.

use std::cell::Cell;

use tradelane::glam::DVec3;
use tradelane::{Hitbox, NetId, Pose, Posed, Protocol, Ray, Replicate, Scene, Server, ServerConfig, Volume};

thread_local! {
    static TRIED: Cell<usize> = const { Cell::new(0) };
}

#[derive(Replicate, Default)]
struct Boulder {
    #[replicate(step = 0.01)]
    position: DVec3,
    radius: f64,
}

impl Posed for Boulder {
    fn pose(&self) -> Pose {
        Pose::at(self.position)
    }
}

impl Hitbox for Boulder {
    type Part = ();
    const REACH_M: f64 = 2.0;

    fn parts(&self, _: NetId, _: &Scene) -> impl IntoIterator<Item = ((), Volume)> {
        TRIED.set(TRIED.get() + 1);
        [((), Volume::ball(self.position, self.radius))]
    }
}

/// A hundred rows of a hundred boulders, 10 m apart.
fn field(radius: f64) -> (Server, Vec<NetId>) {
    let mut server = Server::new(Protocol::new().posed::<Boulder>(), ServerConfig::default()).unwrap();
    let mut spawn = |number: i32| {
        let (boulder, position) =
            (server.spawn().unwrap(), DVec3::new((number % 100).into(), 0.0, (number / 100).into()));
        server.set(boulder, &Boulder { position: position * 10.0, radius }).unwrap();
        boulder
    };
    let boulders = (0..10_000).map(&mut spawn).collect();
    (server, boulders)
}

#[test]
fn a_ray_and_an_overlap_try_only_the_hitboxes_near_them() {
    let (mut server, boulders) = field(2.0);
    let along_a_row = |server: &Server, length| {
        let hits = server.scene().cast_ray::<Boulder>(Ray::new([-5.0, 1.9, 500.0], DVec3::X, length));
        Vec::from_iter(hits.iter().map(|hit| hit.entity))
    };
    assert_eq!(along_a_row(&server, f64::INFINITY), boulders[5000..5100]);
    // The first query has measured them all.
    TRIED.set(0);
    assert_eq!(along_a_row(&server, f64::INFINITY), boulders[5000..5100]);
    assert_eq!(along_a_row(&server, 30.0), boulders[5000..5003]);
    assert_eq!(server.scene().overlapping::<Boulder>(Volume::ball([15.0, 0.0, 0.0], 3.5)).len(), 2);

    server.set(boulders[0], &Boulder { position: DVec3::new(-3.0, 1.0, 500.0), radius: 1.0 }).unwrap();
    server.despawn(boulders[5001]).unwrap();
    assert_eq!(along_a_row(&server, 30.0), [boulders[0], boulders[5000], boulders[5002]]);
    assert!(TRIED.get() <= 110, "{}", TRIED.get());
}

#[test]
fn a_part_beyond_the_declared_reach_is_still_hit() {
    let (mut server, boulders) = field(3.0);
    let hits_at = |server: &Server, height| {
        let hits = server.scene().cast_ray::<Boulder>(Ray::new([-5.0, height, 0.0], DVec3::X, 20.0));
        Vec::from_iter(hits.iter().map(|hit| hit.entity))
    };
    for _ in 0..2 {
        assert_eq!(hits_at(&server, 2.9), boulders[..2]);
    }

    // A boulder of the next row grows into this one, which a query learns from one that has grown nearer by.
    for (index, z) in [(0, 0.0), (101, 10.0)] {
        server.set(boulders[index], &Boulder { position: DVec3::new(z, 0.0, z), radius: 11.0 }).unwrap();
    }
    assert_eq!(hits_at(&server, 0.0), [boulders[0], boulders[101], boulders[1]]);
}

#[test]
fn what_is_attached_is_found_where_its_parent_was_despawned() {
    let mut server = Server::new(Protocol::new().posed::<Pose>(), ServerConfig::default()).unwrap();
    let [ship, rider] = [(); 2].map(|()| server.spawn().unwrap());
    let near =
        |server: &Server, at: DVec3| Vec::from_iter(server.scene().near::<Pose>(at.into(), 5.0).map(|(one, _)| one));
    server.set(ship, &Pose::default()).unwrap();
    server.set(rider, &Pose { parent: ship.into(), ..Pose::default() }).unwrap();
    assert_eq!(near(&server, DVec3::ZERO), [ship, rider]);

    server.set(ship, &Pose::at(DVec3::X * 1000.0)).unwrap();
    server.despawn(ship).unwrap();
    for millis in [0, 20, 40] {
        server.receive(std::time::Duration::from_millis(millis));
        while server.next_tick().is_some() {}
        server.send();
    }
    assert!(server.scene().pose(rider).is_some());
    assert_eq!(near(&server, DVec3::X * 1000.0), [rider]);
}
