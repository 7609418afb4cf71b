//! A `Transform` that is smooth with no system of the game's.

use bevy_app::{App, FixedUpdate, Update};
use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_time::Time;
use bevy_transform::components::Transform;
use tradelane_bevy::*;
use tradelane_sim::AppId;

use crate::party::*;

#[derive(Component)]
struct InFixedUpdate;

#[derive(Component)]
struct InUpdate;

fn slide<C: Component>(time: Res<Time>, mut all: Query<&mut Transform, With<C>>) {
    all.iter_mut().for_each(|mut transform| transform.translation.x += 6.0 * time.delta_secs());
}

fn walk(time: Res<Time>, mut all: Query<(&mut Transform, &TickInput<i8>), With<Simulated>>) {
    all.iter_mut()
        .for_each(|(mut transform, stick)| transform.translation.x += 6.0 * f32::from(stick.0) * time.delta_secs());
}

fn game(app: &mut App) {
    characters(app, || (Transform::IDENTITY, Name::new("player")))
        .simulate::<Transform>()
        .replicate::<Name>()
        .input::<i8>();
    app.register_required_components::<Name, TickInput<i8>>().add_systems(Simulate, walk);
    app.add_systems(FixedUpdate, slide::<InFixedUpdate>).add_systems(Update, slide::<InUpdate>);
}

#[track_caller]
fn assert_even_speed(party: &mut Party, (app, rate): (AppId, u32), entity: Entity) {
    let mut x = || {
        party.run_frame(app);
        party[app].world().get::<Transform>(entity).unwrap().translation.x
    };
    let mut last = x();
    for _ in 0..100 {
        let speed = (std::mem::replace(&mut last, x()) - last) * -(rate as f32);
        assert!((5.6..6.4).contains(&speed), "{speed}");
    }
}

#[test]
fn a_guest_sees_itself_and_a_creature_move_evenly() {
    for rate in FRAME_RATES {
        let mut party = Party::new(rate, game);
        let (creature, body) =
            (party.spawn((Transform::IDENTITY, InFixedUpdate)), own::<Name>(party.guest()).insert(Controls(1_i8)).id());
        let camera = party.guest().world_mut().spawn(Transform::IDENTITY).id();
        party.wait(6.0);
        let (guest, copy) = ((party.guest, rate), party.copy(creature).id());
        assert_even_speed(&mut party, guest, copy);
        assert_even_speed(&mut party, guest, body);
        assert_eq!(corrections(party.guest()), 0);
        assert!(party.guest().world().get::<Drawn<Transform>>(camera).is_none());
    }
}

#[test]
fn a_host_sees_even_movement_wherever_it_comes_from_and_sends_the_real_one() {
    for rate in FRAME_RATES {
        let mut party = Party::hosted(rate, game);
        let creatures =
            [party.spawn((Transform::IDENTITY, InFixedUpdate)), party.spawn((Transform::IDENTITY, InUpdate))];
        let (host, body) = ((party.server, rate), own::<Name>(party.server()).insert(Controls(1_i8)).id());
        party.wait(5.0);
        for creature in creatures {
            let sent = party.copy(creature).get::<Transform>().unwrap().translation.x;
            assert!((28.9..30.0).contains(&sent), "{sent}");
        }
        creatures.into_iter().chain([body]).for_each(|entity| assert_even_speed(&mut party, host, entity));
    }
}

#[test]
fn a_hosts_write_between_the_ticks_is_kept() {
    let mut party = Party::hosted(144, game);
    let creature = party.spawn((Transform::IDENTITY, InFixedUpdate));
    party.wait(1.0);
    party.server().add_systems(Update, move |mut all: Query<&mut Transform>, mut is_done: Local<bool>| {
        if !std::mem::replace(&mut *is_done, true) {
            all.get_mut(creature).unwrap().translation = Vec3::new(-100.0, 2.0, 0.0);
        }
    });
    let host = party.server;
    for _ in 0..144 {
        party.run_frame(host);
        let at = party.server().world().get::<Transform>(creature).unwrap().translation;
        assert!(at.y == 2.0 && at.x < -93.0, "{at}");
    }
    assert_eq!(party.copy(creature).get::<Transform>().unwrap().translation.y, 2.0);
}

#[test]
fn a_hosts_write_to_one_axis_leaves_the_movement_on_the_others() {
    let mut party = Party::hosted(60, game);
    let creature = party.spawn((Transform::IDENTITY, InFixedUpdate));
    party.server().add_systems(Update, move |time: Res<Time>, mut all: Query<&mut Transform>| {
        all.get_mut(creature).unwrap().translation.y = (time.elapsed_secs() * 3.0).floor();
    });
    party.wait(3.0);
    let sent = party.copy(creature).get::<Transform>().unwrap().translation;
    assert!(sent.x > 17.2 && sent.y > 20.0, "{sent}");
}

#[test]
fn an_entity_that_is_picked_up_and_put_down_is_drawn_where_it_is() {
    for rate in FRAME_RATES {
        let mut party = Party::new(rate, game);
        let [cart, item] = [100.0, 101.0].map(|x| party.spawn(Transform::from_xyz(x, 0.0, 0.0)));
        party.wait(1.0);
        for is_carried in [true, false] {
            let mut on_server = party.server().world_mut().entity_mut(item);
            match is_carried {
                true => on_server.insert((ChildOf(cart), Transform::from_xyz(1.0, 0.0, 0.0))),
                false => on_server.remove::<ChildOf>().insert(Transform::from_xyz(101.0, 0.0, 0.0)),
            };
            for _ in 0..rate {
                let guest = party.guest;
                party.run_frame(guest);
                let copy = party.copy(item);
                let x = copy.get::<Transform>().unwrap().translation.x;
                assert_eq!(if copy.contains::<ChildOf>() { x + 100.0 } else { x }, 101.0);
            }
            assert_eq!(party.copy(item).contains::<ChildOf>(), is_carried);
        }
    }
}
