//! Audiences, references, the hierarchy, owners' fields and players.

use bevy_ecs::prelude::*;
use tradelane::{Client, ClientConfig, Protocol, Replicate, Room, Visibility};
use tradelane_bevy::*;
use tradelane_sim::Link;

use crate::apps::*;

#[test]
fn an_entity_that_is_spawned_hidden_is_never_sent() {
    let mut apps = Apps::new();
    let (player, local) = (apps.player(), apps.server.world_mut().spawn_empty().id());
    let before =
        apps.client.world().resource::<NetClient>().traffic().received.of(tradelane::Role::Component, "Chest").cloned();
    let world = apps.server.world_mut();
    let shut = world.spawn((Replicated, chest(1), NetVisibility(Visibility::Viewers))).id();
    world.spawn((Replicated, chest(2), OwnedBy(shut)));
    world.spawn((Replicated, chest(3), OwnedBy(local)));
    world.spawn((Replicated, chest(4), InRoom(Room(1))));
    world.spawn((Replicated, chest(5), Cart(500), NetVisibility(Visibility::Within { range: 100.0 })));
    assert_eq!(apps.chests(), []);
    assert_eq!(
        apps.client.world().resource::<NetClient>().traffic().received.of(tradelane::Role::Component, "Chest").cloned(),
        before
    );

    let connection = apps.server.world().resource::<Connections>().get(player).unwrap();
    let character = apps.original(connection).insert(Rooms(vec![Room(1)])).get::<Connection>().unwrap().character;
    apps.original(character).insert(Cart(450));
    apps.original(shut).insert(Viewers([player].into()));
    apps.original(local).insert(Replicated);
    let mut coins: Vec<_> = apps.chests().into_iter().flatten().map(|chest| chest.coins).collect();
    coins.sort();
    assert_eq!(coins, [1, 2, 3, 4, 5]);
}

#[test]
fn an_entity_field_follows_its_target_in_and_out() {
    let mut apps = Apps::new();
    let door = apps.server.world_mut().spawn_empty().id();
    let key = apps.server.world_mut().spawn((Replicated, Key { opens: Some(door), label: 0 })).id();
    for _ in 0..2 {
        apps.run(20);
        assert_eq!(apps.copy(key).get::<Key>().unwrap().opens, None);
        apps.original(door).insert((Replicated, NetVisibility(Visibility::Everyone)));
        apps.run(20);
        let doors_copy = apps.copy(door).id();
        assert_eq!(apps.copy(key).get::<Key>().unwrap().opens, Some(doors_copy));
        apps.original(door).insert(NetVisibility(Visibility::Owner));
    }
}

#[test]
fn child_of_replicates_and_a_child_outlives_a_parent_that_leaves_view() {
    let mut apps = Apps::new();
    let parent = apps.server.world_mut().spawn(Replicated).id();
    let child = apps.server.world_mut().spawn((Replicated, ChildOf(parent), NetVisibility(Visibility::Everyone))).id();
    for (visibility, has_parent) in
        [(Visibility::Everyone, true), (Visibility::Owner, false), (Visibility::Everyone, true)]
    {
        apps.original(parent).insert(NetVisibility(visibility));
        apps.run(20);
        let expected = has_parent.then(|| ChildOf(apps.copy(parent).id()));
        assert_eq!(apps.copy(child).get(), expected.as_ref());
    }
    apps.original(child).remove::<ChildOf>();
    apps.run(20);
    assert!(!apps.copy(child).contains::<ChildOf>());
}

#[test]
fn an_owner_writes_its_field_through_the_validator() {
    let mut apps = Apps::new();
    let owner = Owner(apps.player());
    let key = apps.server.world_mut().spawn((Replicated, Key::default(), owner)).id();
    for label in [7, 70] {
        apps.run(20);
        apps.copy(key).get_mut::<Key>().unwrap().label = label;
        apps.run(20);
        assert_eq!(
            [apps.original(key).get::<Key>().unwrap().label, apps.copy(key).get::<Key>().unwrap().label],
            [7, 7]
        );
    }
}

#[test]
fn a_torn_away_entity_is_left_on_each_machine() {
    let mut apps = Apps::new();
    let spark = apps.server.world_mut().spawn((TearAway, chest(9))).id();
    assert_eq!(apps.chests(), []);
    assert!(apps.original(spark).contains::<Chest>() && !apps.original(spark).contains::<Replicated>());
    let world = apps.client.world_mut();
    assert_eq!(world.query::<&Chest>().single(world).unwrap(), &chest(9));
}

#[test]
fn each_player_has_an_info_that_all_see_and_a_character_until_it_leaves() {
    let mut apps = Apps::new();
    let protocol = Protocol::new()
        .component::<Chest>()
        .component::<Key>()
        .predicted::<Cart>()
        .server_event::<Knock>()
        .client_event::<Knock>();
    let mut plain = Client::new(protocol, ClientConfig::named("Ada"), apps.network.connect(Link::clean()).0).unwrap();
    let mut infos_after = |plain: &mut Client, frames| {
        for _ in 0..frames {
            apps.run(1);
            plain.receive(apps.network.now());
            plain.send();
        }
        let world = apps.client.world_mut();
        let mut infos: Vec<_> =
            world.query::<&PlayerInfo>().iter(world).map(|info| (info.name.clone(), info.ping_ms / 10)).collect();
        infos.sort();
        (infos, world.query::<&NetEntity>().iter(world).count())
    };
    let (infos, entities) = infos_after(&mut plain, 300);
    assert!(matches!(&infos[..], [(ada, 9..=10), (_, 9..=10)] if ada == "Ada") && entities == 4, "{infos:?}");
    assert_eq!(
        (plain.iter::<tradelane::PlayerInfo>().count(), plain.entities().filter(|&entity| plain.owns(entity)).count()),
        (2, 2)
    );
    plain.disconnect();
    assert_eq!(infos_after(&mut plain, 30).1, 2);
}

#[test]
fn references_find_a_target_that_is_replicated_a_second_time() {
    let mut apps = Apps::new();
    let door = apps.spawn(Replicated);
    let key = apps.spawn((Replicated, Key { opens: Some(door), label: 0 }));
    let handle = apps.spawn((Replicated, ChildOf(door)));
    apps.run(20);
    apps.original(door).remove::<Replicated>();
    apps.run(20);
    apps.original(door).insert(Replicated);
    apps.run(20);
    let doors_copy = apps.copy(door).id();
    assert_eq!(apps.copy(key).get::<Key>().unwrap().opens, Some(doors_copy));
    assert_eq!(apps.copy(handle).get(), Some(&ChildOf(doors_copy)));
}

#[test]
fn a_child_that_left_its_parent_while_it_was_not_replicated_has_none() {
    let mut apps = Apps::new();
    let parent = apps.spawn(Replicated);
    let child = apps.spawn((Replicated, ChildOf(parent)));
    apps.run(20);
    apps.original(child).remove::<(Replicated, ChildOf)>();
    apps.run(20);
    apps.original(child).insert(Replicated);
    apps.run(20);
    assert_eq!(apps.copy(child).get::<ChildOf>(), None);
}

#[test]
fn an_owners_write_that_cannot_be_sent_is_undone() {
    #[derive(Component, Replicate, Default)]
    struct Sign(#[replicate(from = owner, max_len = 4)] String);

    let mut apps = Apps::with(|app| _ = app.replicate::<Sign>());
    let sign = apps.spawn((Replicated, Sign("open".into()), Owner(apps.player())));
    apps.run(20);
    apps.copy(sign).get_mut::<Sign>().unwrap().0 = "closed".into();
    apps.run(20);
    assert_eq!(apps.copy(sign).get::<Sign>().unwrap().0, "open");
}
