//! Joining, hosting and leaving, in any order.

use bevy_app::{App, AppExit, Startup, Update};
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use rand::prelude::*;
use tradelane::{Client, ClientConfig, Disconnect, Replicate, Server, ServerConfig};
use tradelane_bevy::*;
use tradelane_sim::{Link, Network, SimTransport};

use crate::party::*;

#[derive(Component, Replicate, Clone, Default, PartialEq)]
struct Body {
    #[replicate(from = owner)]
    colour: u8,
}

fn game(app: &mut App) {
    characters(app, Body::default).interpolate::<Body>();
    for state in [NetState::Offline, NetState::Joining, NetState::Online, NetState::Disconnected] {
        app.add_systems(OnEnter(state), move |mut log: ResMut<Log>| log.0.push(format!("{state:?}")));
    }
}

/// The bodies, the player's own bodies, and the players' names.
fn census(app: &mut App) -> (usize, usize, Vec<String>) {
    let world = app.world_mut();
    let mut names = Vec::from_iter(world.query::<&PlayerInfo>().iter(world).map(|info| info.name.clone()));
    names.sort();
    let own = world.query_filtered::<(), (With<Body>, With<Owned>)>().iter(world).count();
    (all::<Body>(app).len(), own, names)
}

#[test]
fn the_state_follows_the_connection_and_says_why_it_ended() {
    let mut party = Party::hosted(60, game);
    party.server().leave();
    party.wait(1.0);
    assert_eq!(party.guest().world().get_resource(), Some(&DisconnectReason::Ended(Disconnect::Shutdown)));
    assert_eq!(census(party.guest()).0, 2);
    for _ in 0..2 {
        party.guest().join("Ada", || Err::<SimTransport, _>("no such host"));
        party.wait(0.1);
    }
    assert_eq!(party.guest().world().resource::<DisconnectReason>().to_string(), "no such host");
    party.guest().leave();
    party.wait(0.1);
    assert_eq!(
        log(party.guest()),
        ["Offline", "Joining", "Online", "Disconnected", "Joining", "Disconnected", "Disconnected", "Offline"]
    );
    assert_eq!(log(party.server()), ["Offline", "Joining", "Online", "Offline"]);
    assert!(!party.guest().world().contains_resource::<DisconnectReason>());
}

#[test]
fn any_order_of_joining_hosting_and_leaving_leaves_no_ghost() {
    for rate in FRAME_RATES {
        let (mut party, mut random) = (Party::hosted(60, game), rand_pcg::Pcg64::seed_from_u64(rate.into()));
        let app = party.add(rate);
        for _ in 0..40 {
            let (connect, listen) = (party.network.connector(Link::clean()), Network::new(1).listener());
            let mut commands = party[app].world_mut().commands();
            let (_, names) = match random.random_range(0..5) {
                0 => (commands.join("Bo", connect), &["Ada", "Bo", "Host"][..]),
                1 => (commands.host("Bo", listen), &["Bo"][..]),
                2 => (commands.play_alone("Bo"), &["Bo"][..]),
                3 => (commands.serve(listen), &[][..]),
                _ => (commands.leave(), &[][..]),
            };
            party[app].world_mut().flush();
            let pause = *[0.0, 0.04, 0.2, 3.0].choose(&mut random).unwrap();
            party.wait(pause);
            if pause > 1.0 {
                let names = Vec::from_iter(names.iter().map(ToString::to_string));
                assert_eq!(census(&mut party[app]), (names.len(), names.len().min(1), names.clone()));
                assert_eq!(census(party.server()).0, names.len().max(2));
            }
        }
    }
}

#[test]
fn a_level_that_is_spawned_after_the_call_to_restart_is_the_new_games() {
    #[derive(Component, Replicate, Clone, Debug, PartialEq)]
    struct Level(u8);

    let levels = |app: &mut App| Vec::from_iter(app.world_mut().query::<&Level>().iter(app.world()).map(|one| one.0));
    for rate in FRAME_RATES {
        let mut party = Party::hosted(rate, |app| game(app.replicate::<Level>()));
        party.spawn(Level(1));
        party.wait(1.0);
        let (mut listen, old_guest) = (Some(party.network.listener()), player(party.guest()));
        party.server().add_systems(Update, move |mut commands: Commands| {
            let Some(listen) = listen.take() else { return };
            commands.play_alone("Host").spawn((Replicated, Level(2)));
            commands.host("Host", listen).spawn((Replicated, Level(3))).with_child((Replicated, Level(3)));
            commands.spawn((Replicated, Level(4), Owner(old_guest)));
        });
        party.wait(3.0);
        assert_eq!(levels(party.server()), [3, 3]);
        assert!(!levels(party.guest()).contains(&3));
        party.join(party.guest, "Ada");
        assert_eq!(levels(party.guest()), [3, 3]);
    }
}

#[test]
fn a_guest_that_swaps_its_client_for_a_server_by_hand_has_no_ghosts() {
    let mut party = Party::hosted(60, game);
    let mut protocol = Some(party.guest().protocol());
    party.guest().add_systems(Update, move |world: &mut World| {
        if let Some(protocol) = protocol.take() {
            world.remove_resource::<NetClient>();
            let mut server = NetServer::new(Server::new(protocol.clone(), ServerConfig::default()).unwrap());
            world.insert_resource(server.host(protocol, ClientConfig::named("Ada")).unwrap());
            world.insert_resource(server);
        }
    });
    party.wait(1.0);
    assert_eq!(census(party.guest()), (1, 1, vec!["Ada".into()]));
}

#[test]
fn a_client_that_is_replaced_in_update_is_given_none_of_the_last_ones_entities() {
    let mut party = Party::hosted(60, game);
    let transport = party.network.connect(Link::clean()).0;
    let mut client = Some(NetClient::new(Client::new(party.guest().protocol(), "Bo".into(), transport).unwrap()));
    party.guest().add_systems(Update, move |mut commands: Commands, mut bodies: Query<&mut Body, With<Owned>>| {
        if let Some(client) = client.take() {
            bodies.single_mut().unwrap().colour = 1;
            commands.insert_resource(client);
        }
    });
    let guest = party.guest;
    party.run_frame(guest);
    assert_eq!(census(party.guest()), (0, 0, Vec::new()));
    party.wait(2.0);
    assert_eq!(census(party.guest()).1, 1);
}

#[test]
fn an_app_that_exits_tells_the_other_side() {
    let mut party = Party::hosted(60, game);
    let (other, server) = (party.add(60), party.server);
    party.join(other, "Bo");
    for app in [other, server] {
        party[app].world_mut().write_message(AppExit::Success);
        party.run_frame(app);
        party.stall(app, std::time::Duration::from_secs(3600));
        party.wait(1.0);
        assert_eq!(census(party.guest()).2, ["Ada", "Host"]);
    }
    assert_eq!(party.guest().world().get_resource(), Some(&DisconnectReason::Ended(Disconnect::Shutdown)));
}

#[test]
fn states_work_whether_their_plugin_comes_before_the_binding_or_after() {
    for is_first in [true, false] {
        let mut app = App::new();
        match is_first {
            true => app.add_plugins((bevy_state::app::StatesPlugin, TradelanePlugin::default())),
            false => app.add_plugins((TradelanePlugin::default(), bevy_state::app::StatesPlugin)),
        };
        app.init_resource::<Log>().add_plugins(game).play_alone("Ada");
        (0..30).for_each(|_| tradelane_sim::Program::run_frame(&mut app, crate::apps::FRAME));
        assert_eq!(log(&app), ["Offline", "Joining", "Online"]);
    }
}

#[test]
fn an_app_that_will_join_or_serve_has_that_role_at_startup() {
    let mut party = Party::offline([60, 60], |app| {
        let note = |line: &'static str| move |mut log: ResMut<Log>| log.0.push(line.into());
        app.add_systems(Startup, (note("rules").run_if(has_authority), note("drawing").run_if(has_display)));
    });
    let listen = party.network.listener();
    party.server().serve(listen);
    party.join(party.guest, "Ada");
    assert_eq!(log(party.server()), ["rules"]);
    assert_eq!(log(party.guest()), ["drawing"]);
}

#[test]
fn a_host_owns_its_character_from_the_start_and_its_last_event_arrives() {
    #[derive(Replicate, Clone)]
    struct Bye;

    let mut party = Party::hosted(144, |app| {
        game(app.client_event::<Bye>());
        app.add_observer(|added: OnAdd<Body>, own: Query<(), With<Owned>>, mut log: ResMut<Log>| {
            log.0.extend(own.contains(added.entity).then(|| "mine".into()))
        });
        app.add_observer(|_: On<FromClient<Bye>>, mut log: ResMut<Log>| log.0.push("bye".into()));
    });
    party.server().add_systems(
        Update,
        (|mut commands: Commands| {
            commands.send_to_server(None, Bye);
            commands.play_alone("Host");
        })
        .run_if(run_once),
    );
    party.wait(3.0);
    assert_eq!(log(party.server()), ["Offline", "Joining", "mine", "Online", "bye", "Joining", "mine", "Online"]);
}

#[test]
#[should_panic(expected = "TimePlugin")]
fn a_game_without_bevys_time_is_refused() {
    App::new().add_plugins(TradelanePlugin::default()).play_alone("Ada").update();
}
