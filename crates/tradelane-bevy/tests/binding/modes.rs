//! One game in every mode.

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use tradelane::{Client, ClientConfig, Server, ServerConfig, To};
use tradelane_bevy::*;
use tradelane_sim::{Link, Network};

use crate::apps::*;
use crate::compat::OnAdd;

#[derive(Resource, Default)]
struct Log(Vec<&'static str>);

/// A player who is called Ada knocks on her character once, and pushes it for ten ticks. The server answers
/// by spawning a chest with an event, and later despawning it with another.
fn game() -> App {
    let mut app = app();
    app.init_resource::<Log>()
        .add_observer(|added: OnAdd<PlayerCharacter>, mut commands: Commands| {
            _ = commands.entity(added.entity).insert(Cart(0))
        })
        .add_observer(|_: On<Sent<Knock>>, mut log: ResMut<Log>| log.0.push("sent"))
        .add_observer(
            |knock: On<FromClient<Knock>>, mut commands: Commands, mut log: ResMut<Log>, carts: Query<&Cart>| {
                log.0.push(if carts.contains(knock.target.unwrap()) { "from client" } else { "wrong target" });
                let prize = commands.spawn((Replicated, chest(1), OwnedBy(knock.target.unwrap()))).id();
                commands.send_to_clients(To::Owner, prize, Knock);
            },
        )
        .add_observer(|knock: On<FromServer<Knock>>, mut log: ResMut<Log>| {
            log.0.push(knock.target.map_or("no target", |_| "from server"))
        })
        .add_systems(Update, (take_back.run_if(has_authority), play.run_if(is_client)));
    app
}

fn take_back(mut commands: Commands, chests: Query<Entity, With<Chest>>, mut frames: Local<u32>) {
    for chest in &chests {
        *frames += 1;
        if *frames == 30 {
            commands.send_to_clients(To::Owner, chest, Knock);
            commands.entity(chest).despawn();
        }
    }
}

fn play(
    mut commands: Commands,
    own: Query<Entity, (With<Cart>, With<Owned>)>,
    info: Query<&PlayerInfo, With<Owned>>,
    mut frames: Local<u32>,
) {
    for cart in own.iter().filter(|_| info.iter().any(|info| info.name == "Ada")) {
        *frames += 1;
        commands.entity(cart).insert(Controls::<i8>((30..40).contains(&*frames).into()));
        if *frames == 1 {
            commands.send_to_server(cart, Knock);
        }
    }
}

/// Returns what all the apps logged together, and where the carts ended.
fn outcome(host: Option<&str>, guest: Option<&str>) -> (Vec<&'static str>, i32) {
    let (network, mut apps) = (Network::new(1), vec![game()]);
    let mut server = NetServer::new(Server::new(apps[0].protocol(), ServerConfig::default()).unwrap());
    if let Some(name) = host {
        let client = server.host(apps[0].protocol(), ClientConfig::named(name)).unwrap();
        apps[0].insert_resource(client);
    }
    if let Some(name) = guest {
        server.add_transport(network.listen());
        let client =
            Client::new(apps[0].protocol(), ClientConfig::named(name), network.connect(Link::clean()).0).unwrap();
        apps.push(game());
        apps[1].insert_resource(NetClient::new(client));
    }
    apps[0].insert_resource(server);
    for _ in 0..200 {
        network.advance(FRAME);
        apps.iter_mut().for_each(App::update);
    }
    let mut log: Vec<_> = apps.iter().flat_map(|app| app.world().resource::<Log>().0.clone()).collect();
    log.sort();
    let world = apps[0].world_mut();
    (log, world.query::<&Cart>().iter(world).map(|cart| cart.0).sum())
}

#[test]
fn r15_one_script_has_one_outcome_in_every_mode() {
    let expected = (vec!["from client", "from server", "from server", "sent", "sent", "sent"], 100);
    for (host, guest) in
        [(Some("Ada"), None), (Some("Ada"), Some("Bo")), (Some("Bo"), Some("Ada")), (None, Some("Ada"))]
    {
        assert_eq!(outcome(host, guest), expected, "host {host:?}, guest {guest:?}");
    }
}

#[test]
fn run_conditions_follow_the_mode() {
    let mut apps = Apps::new();
    let conditions = |app: &mut App| {
        let world = app.world_mut();
        (
            NetMode::of(world),
            [
                world.run_system_cached(has_authority),
                world.run_system_cached(is_client),
                world.run_system_cached(has_display),
            ]
            .map(Result::unwrap),
        )
    };
    assert_eq!(conditions(&mut app()), (NetMode::None, [true, false, true]));
    assert_eq!(conditions(&mut apps.server), (NetMode::Headless, [true, false, false]));
    assert_eq!(conditions(&mut apps.client), (NetMode::Client, [false, true, true]));
    let protocol = apps.server.protocol();
    let host = apps.server.world_mut().resource_mut::<NetServer>().host(protocol, ClientConfig::default()).unwrap();
    assert_eq!(conditions(apps.server.insert_resource(host)), (NetMode::Listen, [true; 3]));
}

#[test]
fn an_app_that_predicts_nothing_has_no_systems_for_it() {
    let mut app = App::new();
    app.add_plugins(TradelanePlugin::default()).replicate::<Chest>().server_event::<Knock>();
    let systems_in_ticks = |app: &App| app.get_schedule(NetTick).unwrap().systems_len();
    assert_eq!(systems_in_ticks(&app), 0);
    assert!(systems_in_ticks(app.predict::<Cart>(1)) > 0);
}
