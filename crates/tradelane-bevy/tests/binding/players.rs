//! A player's entities: kicks, respawns and reconnections.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{Disconnect, Replicate, Room, Visibility};
use tradelane_bevy::*;
use tradelane_sim::Link;

use crate::party::*;

#[derive(Component, Replicate, Debug, PartialEq)]
struct At(i32);

fn game(app: &mut App) {
    characters(app, || Name::new("character"))
        .replicate::<Name>()
        .replicate::<At>()
        .place_by::<At>(|at| [at.0, 0].into());
    app.add_observer(|_: On<Rejoined>, mut log: ResMut<Log>| log.0.push("rejoined".into()))
        .add_observer(|_: OnAdd<Lingering>, mut log: ResMut<Log>| log.0.push("lingering".into()))
        .add_observer(|_: On<Leaving>, mut log: ResMut<Log>| log.0.push("leaving".into()));
}

fn connection(party: &mut Party) -> (Entity, Connection) {
    let world = party.server().world_mut();
    world.query::<(Entity, &Connection)>().single(world).map(|(entity, &connection)| (entity, connection)).unwrap()
}

fn cut(party: &mut Party) {
    party.network.cables().iter().for_each(|cable| cable.set(Link::cut()));
}

#[test]
fn despawning_a_connection_kicks_its_player() {
    let mut party = Party::new(60, game);
    let (entity, _) = connection(&mut party);
    party.server().world_mut().despawn(entity);
    party.wait(1.0);
    assert!(matches!(party.guest().world().resource(), DisconnectReason::Ended(Disconnect::Kicked(_))));
    assert!(all::<Replicated>(party.server()).is_empty());
}

#[test]
fn a_respawned_character_is_the_players_viewpoint_and_leaves_with_it() {
    let mut party = Party::new(60, game);
    let (_, Connection { client, character, .. }) = connection(&mut party);
    party.spawn((At(1000), NetVisibility(Visibility::Within { range: 50.0 })));
    party.server().world_mut().despawn(character);
    party.wait(1.0);
    let respawned = party.server().world_mut().spawn((PlayerCharacter, Owner(client), At(990))).id();
    party.wait(1.0);
    assert_eq!((all::<At>(party.guest()).len(), connection(&mut party).1.character), (2, respawned));
    party.guest().leave();
    party.wait(1.0);
    assert_eq!(all::<Replicated>(party.server()).len(), 1);
    assert_eq!(log(party.server()), ["leaving"]);
}

#[test]
fn a_lost_player_reconnects_by_itself_to_its_character_its_things_and_its_rooms() {
    // The server hears of the loss after the client, or before it.
    for (timeout_s, expected) in [(5, &["rejoined"][..]), (25, &["lingering", "rejoined"])] {
        let mut party = Party::offline([60, 60], game);
        let (listen, connect) = (party.network.listener(), party.network.connector(Link::clean()));
        party.server().serve(listen);
        party.guest().join(
            tradelane::ClientConfig { timeout: std::time::Duration::from_secs(timeout_s), ..Default::default() },
            connect,
        );
        party.wait(2.0);
        let (entity, Connection { client, character, .. }) = connection(&mut party);
        party.server().world_mut().entity_mut(entity).insert(Rooms(vec![Room(3)]));
        let ship = party.spawn((Owner(client), At(4), InRoom(Room(3))));
        party.wait(1.0);
        cut(&mut party);
        party.wait(timeout_s as f64 + 0.1);
        assert_eq!(state::<NetState>(party.guest()), NetState::Joining);
        party.wait(3.0);
        assert_eq!((state(party.guest()), connection(&mut party).1.character), (NetState::Online, character));
        assert!(party.copy(character).contains::<Owned>() && party.copy(ship).contains::<Owned>());
        assert_eq!((all::<Name>(party.guest()).len(), all::<PlayerInfo>(party.guest()).len()), (1, 1));
        party.wait(90.0);
        assert_eq!(log(party.server()), expected);
    }
}

#[test]
fn a_player_who_does_not_come_back_lingers_for_a_minute_and_a_stranger_gets_a_new_character() {
    let mut party = Party::new(60, game);
    let (guest, stranger) = (party.guest, party.add(60));
    party.stall(guest, std::time::Duration::from_secs(3600));
    party.wait(21.0);
    party.join(stranger, "Ada");
    party.wait(50.0);
    assert_eq!(
        (all::<PlayerCharacter>(party.server()).len(), log(party.server())),
        (2, &["lingering".to_string()][..])
    );
    party.wait(5.0);
    assert_eq!(all::<PlayerCharacter>(party.server()).len(), 1);
    assert_eq!(log(party.server()), ["lingering", "leaving"]);
}

#[test]
fn a_game_with_accounts_gives_a_character_to_the_newest_login() {
    let mut party = Party::new(60, |app| {
        game(app);
        app.world_mut().resource_mut::<PlayerSettings>().identify =
            |world, client| Some(world.resource::<NetServer>().player(client)?.name().into());
    });
    let (character, laptop) = (connection(&mut party).1.character, party.add(60));
    party.join(laptop, "Ada");
    assert_eq!((connection(&mut party).1.character, state(party.guest())), (character, NetState::Disconnected));
    assert_eq!(log(party.server()), ["rejoined"]);
}
