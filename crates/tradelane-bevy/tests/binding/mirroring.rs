//! Components, prediction and restarts.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use tradelane::{ClientNotice, Disconnect, Lane, Replicate};
use tradelane_bevy::*;

use crate::apps::*;

#[test]
fn a_component_is_mirrored_through_its_whole_life() {
    let mut apps = Apps::new();
    apps.server.world_mut().spawn(chest(99));
    let entity = apps.server.world_mut().spawn((Replicated, chest(1))).id();
    assert_eq!(apps.chests(), [Some(chest(1))]);

    apps.copy(entity).get_mut::<Chest>().unwrap().lid_angle = 0.5;
    apps.original(entity).insert(Disabled).get_mut::<Chest>().unwrap().coins = 2;
    assert_eq!(apps.chests(), [Some(Chest { coins: 2, lid_angle: 0.5 })]);

    apps.original(entity).remove::<Chest>();
    assert_eq!(apps.chests(), [None]);
    apps.original(entity).insert(chest(3)).remove::<Chest>().insert(chest(4));
    assert_eq!(apps.chests(), [Some(chest(4))]);
    apps.original(entity).remove::<Replicated>();
    assert_eq!(apps.chests(), []);
    apps.original(entity).insert(Replicated);
    assert_eq!(apps.chests(), [Some(chest(4))]);
    apps.original(entity).despawn();
    assert_eq!(apps.chests(), []);
}

#[test]
fn every_write_is_found_in_a_long_table_and_in_sparse_storage() {
    #[derive(Component, Replicate, Default, Debug, PartialEq)]
    #[component(storage = "SparseSet")]
    struct Curse(u32);

    let mut apps = Apps::with(|app| _ = app.replicate::<Curse>());
    let entities: Vec<_> = (0..200).map(|_| apps.server.world_mut().spawn((chest(0), Curse(0))).id()).collect();
    apps.run(2);
    entities.iter().for_each(|&entity| _ = apps.original(entity).insert(Replicated));
    apps.run(30);

    let written = [0, 63, 64, 130, 199];
    for row in written {
        apps.original(entities[row]).get_mut::<Chest>().unwrap().coins = 1;
        apps.original(entities[row]).get_mut::<Curse>().unwrap().0 = 1;
    }
    apps.run(30);
    for (row, &entity) in entities.iter().enumerate() {
        let (copy, expected) = (apps.copy(entity), written.contains(&row).into());
        assert_eq!((copy.get(), copy.get()), (Some(&chest(expected)), Some(&Curse(expected))), "row {row}");
    }
}

#[test]
fn touching_a_component_without_changing_it_sends_nothing() {
    let mut apps = Apps::new();
    let entity = apps.server.world_mut().spawn((Replicated, chest(1))).id();
    apps.run(150);
    let received = |apps: &Apps| apps.client.world().resource::<NetClient>().traffic().received.lane(Lane::Latest);
    let before = received(&apps);
    apps.original(entity).get_mut::<Chest>().unwrap().lid_angle = 1.0;
    apps.run(30);
    assert_eq!(received(&apps), before);
}

#[test]
fn an_owned_body_moves_at_once_and_the_server_follows() {
    let mut apps = Apps::new();
    let owner = Owner(apps.player());
    let entity = apps.server.world_mut().spawn((Replicated, Cart(0), owner)).id();
    apps.run(20);
    assert!(apps.copy(entity).contains::<Owned>());

    apps.copy(entity).insert(Controls(1_i8));
    apps.run(2);
    assert!(apps.copy(entity).get::<Cart>().unwrap().0 >= 10);
    assert_eq!(apps.original(entity).get(), Some(&Cart(0)));

    apps.run(60);
    apps.copy(entity).insert(Controls(0_i8));
    apps.run(1);
    let stopped_at = apps.copy(entity).get::<Cart>().cloned();
    apps.run(30);
    assert_eq!(apps.original(entity).get(), stopped_at.as_ref());
    assert_eq!(apps.client.world().resource::<NetClient>().prediction().corrections, 0);

    apps.original(entity).remove::<Owner>();
    apps.copy(entity).insert(Controls(1_i8));
    apps.run(30);
    assert!(!apps.copy(entity).contains::<Owned>());
    assert_eq!(apps.copy(entity).get(), stopped_at.as_ref());
}

#[test]
fn a_new_server_and_client_start_afresh_with_the_same_world() {
    let mut apps = Apps::new();
    let [first, _] = [1, 2].map(|coins| apps.server.world_mut().spawn((Replicated, chest(coins))).id());
    apps.run(20);
    apps.server.world_mut().resource_mut::<NetServer>().shutdown();
    apps.original(first).despawn();
    let mut cursor = apps.client.world().resource::<Messages<ClientMessage>>().get_cursor();
    let was_told = (0..20).any(|_| {
        apps.run(1);
        cursor
            .read(apps.client.world().resource())
            .any(|message| matches!(message.0, ClientNotice::Disconnected(Disconnect::Shutdown)))
    });
    assert!(was_told);

    apps.start();
    assert_eq!(apps.chests(), [Some(chest(2))]);
}

#[test]
fn a_component_that_is_removed_and_inserted_in_one_frame_has_its_new_initial_field() {
    #[derive(Component, tradelane::Replicate, Debug, Default, PartialEq)]
    struct Label(#[replicate(initial)] u8);

    let mut apps = Apps::with(|app| _ = app.replicate::<Label>());
    let entity = apps.spawn((Replicated, Label(1)));
    apps.run(30);
    apps.original(entity).remove::<Label>().insert(Label(2));
    apps.run(30);
    assert_eq!(apps.copy(entity).get(), Some(&Label(2)));
}
