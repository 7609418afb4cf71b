//! Two Bevy apps over QUIC: the client sends an event, and the server counts it in a replicated component.
use std::time::Duration;

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use tradelane::{Client, ClientConfig, Replicate, Server, ServerConfig};
use tradelane_bevy::*;
use tradelane_quic::{QuicTransport, ServerKey, Trust};

#[derive(Component, Replicate, Default)]
struct Cheers(u32);

#[derive(Replicate, Clone)]
struct Cheer;

/// The same on both sides.
fn game() -> App {
    let mut app = App::new();
    app.add_plugins((bevy_time::TimePlugin, TradelanePlugin::default()))
        .replicate::<Cheers>()
        .client_event::<Cheer>()
        .add_observer(|joined: On<Add, PlayerCharacter>, mut commands: Commands| {
            commands.entity(joined.entity).insert(Cheers(0));
        })
        .add_observer(|cheer: On<FromClient<Cheer>>, mut cheers: Query<&mut Cheers>| {
            if let Some(mut own) = cheer.target.and_then(|target| cheers.get_mut(target).ok()) {
                own.0 += 1;
            }
        })
        .add_systems(Update, cheer_again.run_if(is_client));
    app
}

fn cheer_again(mut commands: Commands, own: Query<(Entity, Ref<Cheers>), With<Owned>>) {
    for (entity, cheers) in own.iter().filter(|(_, cheers)| cheers.is_changed() && cheers.0 < 5) {
        println!("the server has counted {} cheers", cheers.0);
        commands.send_to_server(entity, Cheer);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut server_app, mut client_app, key) = (game(), game(), ServerKey::generate()?);
    let listener = QuicTransport::listen("127.0.0.1:0".parse()?, &key)?;
    let transport = QuicTransport::connect(listener.local_address(), Trust::Key(key.fingerprint()))?;
    let client = Client::new(client_app.protocol(), ClientConfig::named("Ada"), transport)?;
    let mut server = Server::new(server_app.protocol(), ServerConfig::default())?;
    server.add_transport(listener);
    server_app.insert_resource(NetServer::new(server));
    client_app.insert_resource(NetClient::new(client));

    for _ in 0..400 {
        server_app.update();
        client_app.update();
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}
