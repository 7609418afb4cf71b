//! Poses that are relative to a parent.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::glam::{DQuat, DVec3};
use tradelane::limits::MAX_CHAIN;
use tradelane::{
    AttachedTo, EntityError, NetId, Origin, Pose, Protocol, ProtocolError, Replicate, Room, Server, ServerConfig,
    SetupError, Viewpoint, Visibility,
};
use tradelane_sim::{Guest, Link, Sim};

const FAR: DVec3 = DVec3::new(200_000.0, 0.0, 0.0);
const RANGE: Visibility = Visibility::Within { range: 100.0 };

fn start(link: Link) -> (Sim, Guest) {
    let mut sim = Sim::new(Protocol::new().posed::<Pose>(), ServerConfig::default(), 1).unwrap();
    let guest = sim.join(link).unwrap();
    (sim, guest)
}

fn on(parent: NetId, position: DVec3) -> Pose {
    Pose { parent: parent.into(), ..Pose::at(position) }
}

fn put(server: &mut Server, entity: NetId, pose: Pose) {
    server.set(entity, &pose).unwrap();
    server.place(entity, pose.position).unwrap();
}

fn spawn(server: &mut Server, pose: Pose, visibility: Visibility) -> NetId {
    let entity = server.spawn().unwrap();
    put(server, entity, pose);
    server.set_visibility(entity, visibility).unwrap();
    entity
}

fn sees<const N: usize>(sim: &mut Sim, guest: Guest, entities: [NetId; N]) -> [bool; N] {
    sim.run(Duration::from_millis(500), &mut ());
    entities.map(|entity| sim[guest].contains(entity))
}

fn look_from(sim: &mut Sim, guest: Guest, viewpoint: Viewpoint) {
    sim.server.set_viewpoints(sim.id(guest).unwrap(), &[viewpoint]).unwrap();
}

#[test]
fn a_still_turret_on_a_moving_ship_is_drawn_on_it_and_never_sent_again() {
    let (mut sim, guest) = start(Link::lossy());
    let mut pose = Pose { velocity: DVec3::Z * 300.0, spin: DVec3::Y, ..Pose::at(FAR) };
    let ship = spawn(&mut sim.server, pose, Visibility::Everyone);
    let turret = spawn(&mut sim.server, on(ship, DVec3::X * 5.0), RANGE);
    let barrel = spawn(&mut sim.server, on(turret, DVec3::Y), RANGE);
    sim.run(Duration::from_secs(3), &mut ());
    let ticks = [turret, barrel].map(|entity| sim[guest].tick_of(entity));
    for _ in 0..300 {
        pose = pose.advanced(1.0 / 60.0);
        put(&mut sim.server, ship, pose);
        sim.step(&mut ());
        let [ship, barrel] = [ship, barrel].map(|entity| sim[guest].drawn().pose(entity).unwrap());
        assert!(ship.point(DVec3::new(5.0, 1.0, 0.0)).distance(barrel.position) < 1e-9);
    }
    assert!(sim[guest].drawn().pose(barrel).unwrap().position.z > 1300.0);
    assert_eq!([turret, barrel].map(|entity| sim[guest].tick_of(entity)), ticks);
}

#[test]
fn what_is_attached_is_seen_with_its_parent_unless_it_is_private() {
    let (mut sim, guest) = start(Link::clean());
    look_from(&mut sim, guest, Viewpoint::At(DVec3::ZERO.into()));
    let ship = spawn(&mut sim.server, Pose::at(FAR), RANGE);
    let [public, ranged, private] = [Visibility::Everyone, Visibility::Within { range: 1.0 }, Visibility::Owner]
        .map(|visibility| spawn(&mut sim.server, on(ship, DVec3::ZERO), visibility));
    let all = [ship, public, ranged, private];
    assert_eq!(sees(&mut sim, guest, all), [false; 4]);
    put(&mut sim.server, ship, Pose::at(DVec3::X * 90.0));
    assert_eq!(sees(&mut sim, guest, all), [true, true, true, false]);
    sim.server.set_room(ship, Room(1)).unwrap();
    assert_eq!(sees(&mut sim, guest, all), [false; 4]);

    put(&mut sim.server, ranged, Pose::at(DVec3::ZERO));
    assert_eq!(sees(&mut sim, guest, all), [false, false, true, false]);
    sim.server.despawn(ship).unwrap();
    assert_eq!(sees(&mut sim, guest, all), [false, false, true, false]);
    sim.server.remove::<Pose>(public).unwrap();
    assert_eq!(sees(&mut sim, guest, all), [false, true, true, false]);
}

#[test]
fn a_passenger_is_sent_its_ship_and_sees_from_there_even_if_it_owns_the_ship() {
    let (mut sim, guest) = start(Link::clean());
    let ship = spawn(&mut sim.server, Pose::at(FAR), Visibility::Owner);
    let me = spawn(&mut sim.server, on(ship, DVec3::ZERO), RANGE);
    let [at_origin, far_off] = [DVec3::ZERO, FAR].map(|place| spawn(&mut sim.server, Pose::at(place), RANGE));
    let all = [ship, at_origin, far_off];
    look_from(&mut sim, guest, Viewpoint::Entity(me));
    assert_eq!(sees(&mut sim, guest, all), [false, false, true]);
    sim.server.set_owner(me, sim.id(guest)).unwrap();
    assert_eq!(sees(&mut sim, guest, all), [true, false, true]);
    sim.server.set_owner(ship, me).unwrap();
    put(&mut sim.server, ship, Pose::at(DVec3::X));
    assert_eq!(sees(&mut sim, guest, all), [true, true, false]);
    sim.server.set_owner(ship, None).unwrap();
    put(&mut sim.server, me, Pose::at(FAR));
    assert_eq!(sees(&mut sim, guest, all), [false, false, true]);
}

#[test]
fn random_attaching_moving_and_despawning_leaves_a_client_with_what_a_naive_model_says() {
    for seed in 0..20 {
        let ((mut sim, guest), mut rng) = (start(Link::clean()), Pcg64Mcg::seed_from_u64(seed));
        look_from(&mut sim, guest, Viewpoint::At(DVec3::ZERO.into()));
        // Each entity, its pose and whether it is the player's.
        let mut model: Vec<(NetId, Pose, bool)> = Vec::new();
        for _ in 0..40 {
            for _ in 0..4 {
                model.resize_with(8, || (spawn(&mut sim.server, Pose::default(), RANGE), Pose::default(), false));
                let (place, other) = (rng.random_range(0..8), model[rng.random_range(0..8)].0);
                let (entity, pose, is_owned) = &mut model[place];
                let new =
                    [on(other, FAR), on(other, DVec3::ZERO), Pose::at(FAR), Pose::default()][rng.random_range(0..4)];
                match rng.random_range(0..8) {
                    0 => sim.server.despawn(model.swap_remove(place).0).unwrap(),
                    1 => {
                        *is_owned = !*is_owned;
                        sim.server.set_owner(*entity, sim.id(guest).filter(|_| *is_owned)).unwrap();
                    }
                    _ if sim.server.set(*entity, &new).is_ok() => {
                        *pose = new;
                        sim.server.place(*entity, new.position).unwrap();
                    }
                    _ => {}
                }
            }
            sees(&mut sim, guest, []);
            let find = |id| model.iter().find(|(entity, ..)| *entity == id);
            let chain = |id| std::iter::successors(find(id), |(_, pose, _)| find(pose.parent.0?));
            let carries_player = |id| model.iter().any(|one| one.2 && chain(one.0).any(|link| link.0 == id));
            for &(entity, ..) in &model {
                let is_due = chain(entity).any(|&(link, pose, _)| carries_player(link) || pose == Pose::default());
                assert_eq!(sim[guest].contains(entity), is_due, "seed {seed}: {entity} of {model:?}");
            }
        }
    }
}

#[test]
fn a_cycle_or_too_long_a_chain_is_an_error_that_changes_nothing() {
    let (mut sim, _) = start(Link::clean());
    let server = &mut sim.server;
    let mut chain = vec![spawn(server, Pose::at(FAR), RANGE)];
    (1..MAX_CHAIN).for_each(|place| chain.push(spawn(server, on(chain[place - 1], DVec3::X), RANGE)));
    let ([first, last], other) = ([chain[0], chain[MAX_CHAIN - 1]], spawn(server, Pose::default(), RANGE));
    assert_eq!(server.set(first, &on(last, FAR)), Err(EntityError::AttachmentCycle { entity: first, parent: last }));
    assert_eq!(server.set(first, &on(first, FAR)), Err(EntityError::AttachmentCycle { entity: first, parent: first }));
    assert_eq!(server.set(other, &on(last, FAR)), Err(EntityError::ChainTooLong));
    assert_eq!(server.set(first, &on(other, FAR)), Err(EntityError::ChainTooLong));
    assert_eq!(server.scene().pose(last).unwrap().position, FAR + DVec3::X * 15.0);
    assert_eq!(
        server.scene().without(first).near::<Pose>(FAR.into(), 2.5).map(|(one, _)| one).collect::<Vec<_>>(),
        chain[1..3]
    );
}

#[test]
fn an_attachment_that_the_engine_cannot_follow_is_refused_by_name() {
    #[derive(Replicate, Default)]
    struct Optional(Option<AttachedTo>);
    #[derive(Replicate, Default)]
    struct Twice(Pose, Pose);
    #[derive(Replicate, Default)]
    struct Private(#[replicate(to = owner)] AttachedTo);

    let new = Protocol::new;
    for (protocol, name) in [
        (new().interpolated::<Optional>(), "Optional"),
        (new().interpolated::<Twice>(), "Twice"),
        (new().interpolated::<Private>(), "Private"),
        (new().component::<Pose>(), "Pose"),
    ] {
        let error = Server::new(protocol, ServerConfig::default()).err();
        assert_eq!(error, Some(SetupError::Protocol(ProtocolError::MisplacedAttachment(name.into()))));
    }
}

#[test]
fn reattaching_keeps_the_place_and_the_motion_in_the_world() {
    let (mut sim, _) = start(Link::clean());
    let turning = Pose { rotation: DQuat::from_rotation_y(1.0), velocity: DVec3::Z, spin: DVec3::Y, ..Pose::at(FAR) };
    let carrier = spawn(&mut sim.server, turning, RANGE);
    let (scene, beside) = (sim.server.scene(), Pose::at(FAR + DVec3::X * 10.0));
    let aboard = scene.reattach(&beside, carrier.into()).unwrap();
    assert!((aboard.velocity.length() - 9.0).abs() < 1e-9 && aboard.spin.distance(DVec3::NEG_Y) < 1e-9, "{aboard:?}");
    let back = scene.reattach(&aboard, AttachedTo::NOTHING).unwrap();
    assert!(back.position.distance(beside.position) + back.velocity.length() + back.spin.length() < 1e-9, "{back:?}");
}

#[test]
fn far_from_the_centre_a_slow_body_moves_evenly_near_the_origin_and_shakes_without_one() {
    let (mut sim, guest) = start(Link::clean());
    let mut pose = Pose { velocity: DVec3::X * 0.6, ..Pose::at(FAR) };
    let (body, mut origin, mut drawn) =
        (spawn(&mut sim.server, pose, Visibility::Everyone), Origin::default(), Vec::new());
    assert!(
        origin.keep_near(FAR, 1000.0) && !origin.keep_near(FAR + 500.0, 1000.0) && !origin.keep_near(DVec3::NAN, 0.0)
    );
    for _ in 0..400 {
        pose = pose.advanced(1.0 / 60.0);
        put(&mut sim.server, body, pose);
        sim.step(&mut ());
        drawn.extend(sim[guest].drawn().pose(body));
    }
    let shake = |origin: Origin| {
        let xs: Vec<_> = drawn[200..].iter().map(|pose| origin.locate(pose).position[0]).collect();
        xs.windows(2).map(|pair| (pair[1] - pair[0] - 0.01).abs()).fold(0.0, f32::max)
    };
    assert!(shake(origin) < 0.001 && shake(Origin::default()) > 0.005);
    assert_eq!(origin.to_world([0.5, 0.0, 0.0]), (FAR + DVec3::X * 0.5).into());
}
