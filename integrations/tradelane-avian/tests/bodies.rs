//! A player's ball that rolls into a crate and a stack, in 3D. The ball game tests 2D.

use std::time::Duration;

use avian3d::prelude::*;
use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_transform::components::{GlobalTransform, Transform};
use tradelane::Replicate;
use tradelane_avian::{BodyState3d, PhysicsMismatch, PredictedPhysics3d, SendTransform};
use tradelane_bevy::*;
use tradelane_sim::{AppId, Apps, Link, Network, Program};

#[derive(Component, Replicate)]
#[require(RigidBody::Dynamic, Collider::sphere(0.5), CollisionEventsEnabled, Controls<i8>, TickInput<i8>)]
struct Roller;

#[derive(Component, Replicate)]
#[require(RigidBody::Dynamic, Collider::cuboid(1.0, 1.0, 1.0), Mass(0.3), Predict)]
struct Crate;

/// No client predicts it.
#[derive(Component, Replicate)]
#[require(RigidBody::Dynamic, Collider::cuboid(1.0, 1.0, 1.0))]
struct Rubble;

#[derive(Component, Replicate)]
#[require(Collider::cuboid(1.0, 1.0, 1.0), Sensor, CollisionEventsEnabled)]
struct Goal;

#[derive(Component, Replicate)]
#[require(Collider::cuboid(1.0, 1.0, 1.0))]
struct Leg;

/// It is drawn by a position of its own, and has no physics.
#[derive(Component, Replicate, Clone, Default, PartialEq)]
struct Flag(Vec3);

/// Both sides make a joint between two bodies from it.
#[derive(Component, Replicate, Clone)]
struct Rod(#[replicate(with = Mapped)] Entity, #[replicate(with = Mapped)] Entity);

#[derive(Resource, Default)]
struct Mismatches(Vec<String>);

#[derive(Resource, Default)]
struct Touches(usize);

fn roll(mut rollers: Query<(&mut LinearVelocity, &TickInput<i8>), With<Simulated>>) {
    rollers.iter_mut().for_each(|(mut velocity, push)| velocity.x += 0.1 * f32::from(push.0));
}

fn make_joints(mut commands: Commands, rods: Query<(Entity, &Rod), Without<DistanceJoint>>, bodies: Query<&RigidBody>) {
    for (entity, rod) in rods.iter().filter(|(_, rod)| bodies.contains(rod.0) && bodies.contains(rod.1)) {
        commands.entity(entity).insert(DistanceJoint::new(rod.0, rod.1).with_limits(2.0, 2.0));
    }
}

fn game() -> App {
    let mut app = App::new();
    app.add_plugins((bevy_app::TaskPoolPlugin::default(), TradelanePlugin::default()));
    app.add_plugins((PhysicsPlugins::new(PostSimulate), PredictedPhysics3d)).add_systems(Simulate, roll);
    app.replicate::<Roller>().replicate::<Crate>().replicate::<Rubble>().input::<i8>().init_resource::<Touches>();
    app.add_plugins(bevy_transform::TransformPlugin).replicate::<Goal>().replicate::<Leg>();
    app.interpolate::<Flag>().smooth_transform(|flag: &Flag, transform| transform.translation = flag.0);
    app.add_observer(|joined: On<Add, PlayerCharacter>, mut commands: Commands| {
        commands.entity(joined.entity).insert((Roller, Transform::from_xyz(0.0, 0.5, 0.0)));
    });
    app.replicate::<Rod>().add_systems(Update, make_joints);
    app.init_resource::<Mismatches>()
        .add_observer(|found: On<PhysicsMismatch>, mut all: ResMut<Mismatches>| all.0.push(found.message.clone()));
    app.add_systems(Update, |mut started: MessageReader<CollisionStart>, mut touches: ResMut<Touches>| {
        touches.0 += started.read().count();
    });
    app.world_mut().spawn((
        RigidBody::Static,
        Collider::cuboid(200.0, 1.0, 200.0),
        Transform::from_xyz(0.0, -0.5, 0.0),
    ));
    app
}

fn start(frames_per_s: u32, link: Link) -> (Apps<App>, AppId, AppId) {
    let network = Network::new(1);
    let mut apps = Apps::new(&network);
    let (server, guest) = (apps.add(game(), 60), apps.add(game(), frames_per_s));
    apps[server].serve(network.listener()).world_mut().spawn((Replicated, Crate, Transform::from_xyz(3.0, 0.5, 0.0)));
    apps[guest].join("Ada", network.connector(link));
    apps.run(Duration::from_secs(5));
    (apps, server, guest)
}

fn position<C: Component>(app: &mut App) -> Vec3 {
    app.world_mut().query_filtered::<&Transform, With<C>>().single(app.world()).unwrap().translation
}

fn push(app: &mut App, way: i8) {
    app.world_mut().query::<&mut Controls<i8>>().single_mut(app.world_mut()).unwrap().0 = way;
}

fn corrections(app: &App) -> u64 {
    app.world().resource::<NetClient>().prediction().corrections
}

#[test]
fn a_player_pushes_a_crate_ahead_of_the_server_and_is_not_corrected() {
    for frames_per_s in [30, 60, 144] {
        let (mut apps, server, guest) = start(frames_per_s, Link::clean());
        let before = corrections(&apps[guest]);
        push(&mut apps[guest], 1);
        assert!(apps.run_until(Duration::from_secs(3), |apps| position::<Crate>(&mut apps[guest]).x > 3.05));
        assert!(position::<Crate>(&mut apps[server]).x < 3.04);
        apps.run(Duration::from_secs(1));
        push(&mut apps[guest], 0);
        apps.run(Duration::from_secs(4));
        let [truth, drawn] = [server, guest].map(|app| position::<Crate>(&mut apps[app]));
        assert!(truth.x > 4.0 && truth.distance(drawn) < 0.05, "{truth} is drawn at {drawn}");
        assert_eq!(corrections(&apps[guest]), before, "at {frames_per_s} frames a second");
    }
}

#[test]
fn a_shove_from_the_server_is_replayed_once_and_repeats_no_collision() {
    let (mut apps, server, guest) = start(60, Link::clean());
    let before = corrections(&apps[guest]);
    [server, guest].into_iter().for_each(|app| _ = apps[app].insert_resource(Touches(0)));
    let world = apps[server].world_mut();
    world.query_filtered::<&mut LinearVelocity, With<Roller>>().single_mut(world).unwrap().y = 4.0;
    apps.run(Duration::from_secs(4));
    assert!((1..=2).contains(&(corrections(&apps[guest]) - before)), "{}", corrections(&apps[guest]) - before);
    let [on_server, on_guest] = [server, guest].map(|app| apps[app].world().resource::<Touches>().0);
    assert!(on_server > 0 && on_guest == on_server, "{on_guest} collisions, and {on_server} on the server");
    let [truth, drawn] = [server, guest].map(|app| position::<Roller>(&mut apps[app]));
    assert!(truth.distance(drawn) < 0.01, "{truth} is drawn at {drawn}");
}

#[test]
fn a_body_that_is_not_predicted_falls_smoothly_and_then_sleeps() {
    let (mut apps, server, guest) = start(144, Link::typical());
    let rubble = apps[server].world_mut().spawn((Replicated, Rubble, Transform::from_xyz(0.0, 8.0, 9.0))).id();
    let is_drawn = |apps: &mut Apps<App>| {
        let world = apps[guest].world_mut();
        world.query_filtered::<(), (With<Rubble>, With<Drawn<BodyState3d>>)>().iter(world).count() == 1
    };
    assert!(apps.run_until(Duration::from_secs(1), is_drawn));
    let mut last = position::<Rubble>(&mut apps[guest]).y;
    while last > 1.0 {
        apps.run_frame(guest);
        let fall = std::mem::replace(&mut last, position::<Rubble>(&mut apps[guest]).y) - last;
        assert!((-1e-3..0.1).contains(&fall) && (fall > 0.0 || last > 7.9), "it fell by {fall} to {last}");
    }
    apps.run(Duration::from_secs(4));
    assert!(apps[server].world().entity(rubble).contains::<Sleeping>());
    assert!((position::<Rubble>(&mut apps[guest]).y - 0.5).abs() < 0.02);
}

fn copy_of(apps: &Apps<App>, [server, guest]: [AppId; 2], entity: Entity) -> Entity {
    let id = apps[server].world().get::<NetEntity>(entity).unwrap().id();
    apps[guest].world().resource::<NetEntities>().get(id).unwrap()
}

/// Waits for things to settle, and checks that the guest then draws an entity as the server has it, with no more corrections.
#[track_caller]
fn assert_settles_at(apps: &mut Apps<App>, [server, guest]: [AppId; 2], entity: Entity, place: Vec3) {
    apps.run(Duration::from_secs(2));
    let before = corrections(&apps[guest]);
    apps.run(Duration::from_millis(500));
    let [truth, drawn] = [(server, entity), (guest, copy_of(apps, [server, guest], entity))]
        .map(|(app, entity)| apps[app].world().get::<GlobalTransform>(entity).unwrap().affine());
    assert!(truth.abs_diff_eq(drawn, 0.02), "{truth} is drawn as {drawn}");
    assert!(place.distance(truth.translation.into()) < 0.02, "{truth}");
    assert_eq!(corrections(&apps[guest]), before);
    assert_eq!(apps[guest].world().resource::<Mismatches>().0, [""; 0]);
}

/// A crate that is 2 m below a fixed block.
fn spawn_hook_and_load(world: &mut World) -> [Entity; 2] {
    let hook = world.spawn((Replicated, Rubble, RigidBody::Static, Transform::from_xyz(0.0, 8.0, 9.0))).id();
    [hook, world.spawn((Replicated, Crate, Transform::from_xyz(0.0, 6.0, 9.0))).id()]
}

#[test]
fn a_joint_that_both_sides_make_holds_a_predicted_body() {
    let (mut apps, server, guest) = start(60, Link::clean());
    let [hook, load] = spawn_hook_and_load(apps[server].world_mut());
    apps[server].world_mut().spawn((Replicated, Rod(hook, load)));
    apps.run(Duration::from_secs(2));
    assert_settles_at(&mut apps, [server, guest], load, Vec3::new(0.0, 6.0, 9.0));
}

#[test]
fn physics_that_only_the_server_has_is_reported_by_name() {
    type Give = fn(&mut World, [Entity; 2]);
    let cases: [(Give, &str); 5] = [
        (|world, [hook, load]| _ = world.spawn(DistanceJoint::new(hook, load)), "joints"),
        (|world, [hook, _]| _ = world.entity_mut(hook).insert(Collider::sphere(0.5)), "`Collider`"),
        (|world, [_, load]| _ = world.entity_mut(load).insert(Mass(9.0)), "mass"),
        (|world, [_, load]| _ = world.entity_mut(load).insert(Restitution::new(0.9)), "`Restitution`"),
        (|world, [_, load]| _ = world.entity_mut(load).insert(GravityScale(0.0)), "gravity"),
    ];
    let (mut apps, server, guest) = start(60, Link::clean());
    for (give, words) in cases {
        let pair = spawn_hook_and_load(apps[server].world_mut());
        give(apps[server].world_mut(), pair);
        apps.run(Duration::from_secs(4));
        let found = std::mem::take(&mut apps[guest].world_mut().resource_mut::<Mismatches>().0);
        assert!(matches!(&found[..], [only] if only.contains(words)), "{words}: {found:?}");
        pair.into_iter().for_each(|entity| _ = apps[server].world_mut().despawn(entity));
    }
}

#[test]
fn what_is_not_a_body_is_where_the_server_has_it() {
    let (mut apps, server, guest) = start(144, Link::clean());
    let (world, at) = (apps[server].world_mut(), Vec3::new(5.0, 1.5, 10.0));
    let goal = world.spawn((Replicated, Goal, Transform::from_translation(-at))).id();
    let sign = world.spawn((Replicated, SendTransform, Transform::from_translation(at).with_scale(at))).id();
    let table = world.spawn((Replicated, Crate, Transform::from_translation(at))).id();
    world.spawn((Replicated, Leg, ChildOf(table), Transform::from_xyz(0.0, -1.0, 0.0)));
    let flag = world.spawn((Replicated, Flag(at))).id();
    for (entity, place) in [(goal, -at), (sign, at), (table, at)] {
        assert_settles_at(&mut apps, [server, guest], entity, place);
    }
    let copy = copy_of(&apps, [server, guest], flag);
    assert_eq!(apps[guest].world().get::<GlobalTransform>(copy).unwrap().translation(), at);

    apps[server].world_mut().get_mut::<Transform>(goal).unwrap().translation = at * 2.0;
    assert_settles_at(&mut apps, [server, guest], goal, at * 2.0);
}

#[test]
fn a_predicted_body_follows_its_scale_its_kind_and_being_disabled() {
    let (mut apps, server, guest) = start(60, Link::clean());
    let (sides, high) = ([server, guest], Vec3::new(0.0, 6.0, 9.0));
    let body = apps[server]
        .world_mut()
        .spawn((Replicated, Crate, Transform::from_translation(high).with_scale(Vec3::splat(3.0))))
        .id();
    assert_settles_at(&mut apps, sides, body, high.with_y(1.5));

    let holds: [fn(&mut EntityWorldMut); 3] = [
        |body| _ = body.insert(RigidBody::Static),
        |body| _ = body.insert(RigidBodyDisabled),
        |body| _ = body.insert(ColliderDisabled).remove::<RigidBody>().remove::<ColliderDisabled>(),
    ];
    for hold in holds {
        let mut on_server = apps[server].world_mut().entity_mut(body);
        on_server.get_mut::<Transform>().unwrap().translation = high;
        hold(&mut on_server);
        assert_settles_at(&mut apps, sides, body, high);
        apps[server].world_mut().entity_mut(body).remove::<RigidBodyDisabled>().insert(RigidBody::Dynamic);
        assert_settles_at(&mut apps, sides, body, high.with_y(1.5));
        let copy = copy_of(&apps, sides, body);
        assert_eq!(apps[guest].world().get(copy), Some(&RigidBody::Dynamic));
    }
}

#[test]
fn a_crate_that_is_picked_up_goes_with_its_carrier() {
    let (mut apps, server, guest) = start(60, Link::clean());
    let world = apps[server].world_mut();
    let roller = world.query_filtered::<Entity, With<Roller>>().single(world).unwrap();
    let carried = world.query_filtered::<Entity, With<Crate>>().single(world).unwrap();
    world
        .entity_mut(carried)
        .remove::<(RigidBody, Collider)>()
        .insert((ChildOf(roller), Transform::from_xyz(0.0, 2.0, 0.0)));
    assert_settles_at(&mut apps, [server, guest], carried, Vec3::Y * 2.5);

    let at = Vec3::new(5.0, 1.0, 0.0);
    let dropped = (RigidBody::Dynamic, Collider::cuboid(1.0, 1.0, 1.0), Transform::from_translation(at), Position(at));
    apps[server].world_mut().entity_mut(carried).remove::<ChildOf>().insert(dropped);
    assert_settles_at(&mut apps, [server, guest], carried, Vec3::new(5.0, 0.5, 0.0));
}

#[test]
fn a_player_goes_through_a_door_whose_collider_is_disabled_with_no_correction() {
    let (mut apps, server, guest) = start(60, Link::clean());
    let door = (Replicated, Rubble, RigidBody::Static, Transform::from_xyz(-2.0, 0.5, 0.0));
    let door = apps[server].world_mut().spawn(door).id();
    apps.run(Duration::from_secs(1));
    apps[server].world_mut().entity_mut(door).insert(ColliderDisabled);
    apps.run(Duration::from_secs(1));
    let before = corrections(&apps[guest]);
    push(&mut apps[guest], -1);
    assert!(apps.run_until(Duration::from_secs(4), |apps| position::<Roller>(&mut apps[server]).x < -4.0));
    assert_eq!(corrections(&apps[guest]), before);
}

#[test]
fn a_contact_that_begins_or_ends_in_a_replay_is_told_once() {
    #[derive(Resource, Default)]
    struct Told(String);

    let (mut apps, server, guest) = start(60, Link::typical());
    apps[server].world_mut().spawn((Replicated, Goal, Transform::from_xyz(0.0, 1.0, 9.0)));
    apps[guest].init_resource::<Told>().add_systems(
        Update,
        |mut starts: MessageReader<CollisionStart>,
         mut ends: MessageReader<CollisionEnd>,
         goals: Query<(), With<Goal>>,
         mut told: ResMut<Told>| {
            let is_goal = |pair: [Entity; 2]| pair.iter().any(|&one| goals.contains(one));
            told.0.extend(starts.read().filter(|one| is_goal([one.collider1, one.collider2])).map(|_| '('));
            told.0.extend(ends.read().filter(|one| is_goal([one.collider1, one.collider2])).map(|_| ')'));
        },
    );
    for z in [0.0, 9.0, 0.0, 9.0, 0.0] {
        let world = apps[server].world_mut();
        world.query_filtered::<&mut Position, With<Roller>>().single_mut(world).unwrap().z = z;
        apps.run(Duration::from_secs(2));
    }
    assert_eq!(apps[guest].world().resource::<Told>().0, "()()");
}

#[test]
#[should_panic(expected = "SendTransform")]
fn registering_transform_beside_physics_is_refused() {
    game().interpolate::<Transform>().run_frame(Duration::ZERO);
}

#[test]
#[should_panic(expected = "PhysicsPlugins::new(PostSimulate)")]
fn physics_in_a_schedule_that_is_not_replayed_is_refused() {
    let mut app = App::new();
    app.add_plugins((TradelanePlugin::default(), PhysicsPlugins::default(), PredictedPhysics3d))
        .run_frame(Duration::ZERO);
}
