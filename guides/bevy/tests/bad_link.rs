use std::time::Duration;

use bevy::prelude::*;
use bevy::time::{TimePlugin, TimeUpdateStrategy};
use my_cubes::{Cube, Stick, rules};
use tradelane::{Client, ClientConfig, Server, ServerConfig};
use tradelane_bevy::*;
use tradelane_sim::{Link, Network};

const FRAME: Duration = Duration::from_millis(16);

#[test]
fn a_cube_moves_at_once_and_the_server_agrees_with_half_of_all_packets_lost() -> Result {
    let (network, mut apps) = (Network::new(1), [App::new(), App::new()]);
    for app in &mut apps {
        app.add_plugins((TimePlugin, rules)).insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
    }
    let mut server = Server::new(apps[0].protocol(), ServerConfig::default())?;
    server.add_transport(network.listen());
    let client = Client::new(apps[1].protocol(), ClientConfig::default(), network.connect(Link::lossy()).0)?;
    apps[0].insert_resource(NetServer::new(server));
    apps[1].insert_resource(NetClient::new(client));

    // Gives the cube's x on the server and on the client.
    let mut hold = |stick: Vec2, frames: u32| {
        for _ in 0..frames {
            let world = apps[1].world_mut();
            world.query::<&mut Controls<Stick>>().iter_mut(world).for_each(|mut controls| controls.0 = Stick(stick));
            network.advance(FRAME);
            apps.iter_mut().for_each(App::update);
        }
        apps.each_mut().map(|app| app.world_mut().query::<&Cube>().single(app.world()).unwrap().position.x)
    };
    hold(Vec2::ZERO, 600);
    let [on_server, on_client] = hold(Vec2::X, 5);
    assert!(on_server == 0.0 && on_client > 0.2);
    assert_eq!(hold(Vec2::ZERO, 120), [on_client; 2]);
    Ok(())
}
