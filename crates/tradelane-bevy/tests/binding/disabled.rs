//! Entities that Bevy's queries pass over, which the binding treats like any other.

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use tradelane::{Replicate, Room, Visibility};
use tradelane_bevy::*;

use crate::apps::*;

/// The game's own disabling component.
#[derive(Component)]
struct Asleep;

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
#[require(TickInput<u8>)]
struct Sleepwalker(u32);

#[derive(Replicate)]
struct Nudge(u32);

type Walking = (Entity, &'static mut Sleepwalker, &'static TickInput<u8>);
type EvenDisabled = (With<Simulated>, Allow<Disabled>, Allow<Asleep>);

fn walk(tick: ThisTick, mut walkers: Query<Walking, EvenDisabled>) {
    for (entity, mut walker, &TickInput(pace)) in &mut walkers {
        walker.0 += u32::from(pace) + tick.commands(entity).map(|Nudge(by)| by).sum::<u32>();
    }
}

/// Runs a test with each way to disable an entity.
fn in_both_ways(test: fn(Apps, fn(&mut EntityWorldMut))) {
    fn game(app: &mut App) {
        note_knocks(app);
        app.simulate::<Sleepwalker>().input::<u8>().command::<Nudge>().add_systems(Simulate, walk);
        app.register_disabling_component::<Asleep>();
    }
    test(Apps::with(game), |entity| _ = entity.insert(Disabled));
    test(Apps::with(game), |entity| _ = entity.insert(Asleep));
}

#[test]
fn a_disabled_entity_is_written_hidden_and_torn_away() {
    in_both_ways(|mut apps, disable| {
        let entity = apps.spawn((Replicated, chest(1)));
        assert_eq!(apps.coins(), [1]);
        disable(&mut apps.original(entity));
        apps.original(entity).get_mut::<Chest>().unwrap().coins = 2;
        assert_eq!(apps.coins(), [2]);
        apps.original(entity).insert((chest(3), NetVisibility(Visibility::Owner)));
        assert!(apps.coins().is_empty());
        apps.original(entity).remove::<NetVisibility>().insert(TearAway);
        assert_eq!(apps.coins(), [3]);
        assert!(!apps.original(entity).contains::<Replicated>());
    });
}

#[test]
fn what_changed_while_an_entity_was_disabled_holds_once_it_is_enabled() {
    in_both_ways(|mut apps, disable| {
        let entity = apps.spawn((Replicated, chest(1)));
        apps.run(20);
        disable(apps.original(entity).insert(NetVisibility(Visibility::Owner)));
        apps.run(20);
        apps.original(entity).remove::<(Disabled, Asleep)>().insert(chest(2));
        assert!(apps.coins().is_empty());
    });
}

#[test]
fn an_event_reaches_a_disabled_target() {
    in_both_ways(|mut apps, disable| {
        let entity = apps.spawn((Replicated, chest(1)));
        disable(&mut apps.original(entity));
        apps.run(20);
        apps.knock(entity);
        assert_eq!(knocks(&mut apps), [Some(1)]);
    });
}

#[test]
fn a_disabled_connection_loses_its_rooms_and_sees_from_a_disabled_character() {
    in_both_ways(|mut apps, disable| {
        let connection = apps.server.world().resource::<Connections>().get(apps.player()).unwrap();
        let character = apps.original(connection).insert(Rooms(vec![Room(1)])).get::<Connection>().unwrap().character;
        apps.spawn((Replicated, chest(1), InRoom(Room(1))));
        assert_eq!(apps.coins(), [1]);
        disable(apps.original(character).insert(Cart(0)));
        disable(apps.original(connection).insert(Rooms::default()));
        apps.spawn((Replicated, chest(2), Cart(0), NetVisibility(Visibility::Within { range: 10.0 })));
        assert_eq!(apps.coins(), [2]);
    });
}

#[test]
fn a_disabled_copy_sends_its_owners_writes_and_is_drawn() {
    in_both_ways(|mut apps, disable| {
        let entity = apps.spawn((Replicated, Key::default(), Cart(0), Owner(apps.player())));
        apps.run(30);
        disable(&mut apps.copy(entity));
        apps.copy(entity).get_mut::<Key>().unwrap().label = 7;
        apps.original(entity).insert(Cart(5));
        apps.run(60);
        assert_eq!(apps.original(entity).get::<Key>().unwrap().label, 7);
        assert_eq!(**apps.copy(entity).get::<Drawn<Cart>>().unwrap(), Cart(5));
    });
}

#[test]
fn a_body_that_is_disabled_on_both_sides_is_predicted_driven_and_released() {
    in_both_ways(|mut apps, disable| {
        let body = apps.spawn((Replicated, Cart(0), Owner(apps.player())));
        apps.run(30);
        disable(&mut apps.original(body));
        disable(apps.copy(body).insert(Controls(1_i8)));
        let speed = |apps: &mut Apps| {
            apps.run(60);
            let before = apps.original(body).get::<Cart>().unwrap().0;
            apps.run(10);
            (apps.original(body).get::<Cart>().unwrap().0 - before).signum()
        };
        assert_eq!(speed(&mut apps), 1);
        assert!(apps.copy(body).get::<Cart>().unwrap().0 > apps.original(body).get::<Cart>().unwrap().0);
        apps.original(body).insert(Drive(-1_i8));
        assert_eq!(speed(&mut apps), -1);
        apps.original(body).remove::<Drive<i8>>();
        assert_eq!(speed(&mut apps), 1);
    });
}

#[test]
fn a_system_that_asks_for_disabled_bodies_gets_their_inputs_and_commands() {
    in_both_ways(|mut apps, disable| {
        let body = apps.spawn((Replicated, Sleepwalker(0), Owner(apps.player())));
        disable(&mut apps.original(body));
        apps.run(30);
        disable(apps.copy(body).insert(Controls(1_u8)));
        apps.server.world_mut().commands().command_body(body, Nudge(1000));
        apps.server.world_mut().flush();
        apps.run(60);
        apps.copy(body).insert(Controls(0_u8));
        apps.run(60);
        let end = apps.original(body).get::<Sleepwalker>().unwrap().clone();
        assert!((1050..1070).contains(&end.0) && apps.copy(body).get() == Some(&end), "{end:?}");
    });
}
