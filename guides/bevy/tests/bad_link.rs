use std::time::Duration;

use bevy::prelude::*;
use my_cubes::{Cube, rules};
use tradelane_bevy::*;
use tradelane_sim::{Apps, Link, Network};

#[test]
fn a_cube_moves_at_once_and_the_server_agrees_with_half_of_all_packets_lost() {
    let network = Network::new(1);
    let mut apps = Apps::new(&network);
    let [server, guest] = [60, 144].map(|frames_per_s| apps.add(App::new(), frames_per_s));
    apps[server].add_plugins(rules).serve(network.listener());
    apps[guest].add_plugins(rules).join("guest", network.connector(Link::lossy()));

    // Gives the cube's x on the server and on the guest.
    let mut hold = |way: Vec2, millis: u64| {
        let world = apps[guest].world_mut();
        world.query::<&mut Controls<Vec2>>().iter_mut(world).for_each(|mut controls| controls.0 = way);
        apps.run(Duration::from_millis(millis));
        [server, guest].map(|app| {
            let world = apps[app].world_mut();
            world.query_filtered::<&Transform, With<Cube>>().single(world).unwrap().translation.x
        })
    };
    hold(Vec2::ZERO, 10_000);
    let [on_server, on_guest] = hold(Vec2::X, 80);
    assert!(on_server == 0.0 && on_guest > 0.2);
    let [on_server, on_guest] = hold(Vec2::ZERO, 2_000);
    assert!(on_server > 0.3 && on_server == on_guest);
}
