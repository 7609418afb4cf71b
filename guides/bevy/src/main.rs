use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use my_cubes::{Cube, Stick, rules};
use tradelane::{Client, ClientConfig, Server, ServerConfig};
use tradelane_bevy::*;
use tradelane_quic::{QuicTransport, ServerAddress, ServerKey};

fn main() -> Result {
    let mut app = App::new();
    app.add_plugins((DefaultPlugins, rules)).add_observer(dress).add_systems(Update, (steer, place));
    let view = Transform::from_xyz(0.0, 14.0, 10.0).looking_at(Vec3::ZERO, Vec3::Y);
    app.world_mut().spawn((Camera3d::default(), Tonemapping::None, view));

    if let Some(address) = std::env::args().nth(1) {
        let client =
            Client::new(app.protocol(), ClientConfig::named("guest"), QuicTransport::join(&address.parse()?)?)?;
        app.insert_resource(NetClient::new(client));
    } else {
        let (mut server, key) =
            (NetServer::new(Server::new(app.protocol(), ServerConfig::default())?), ServerKey::generate()?);
        let socket = QuicTransport::listen("127.0.0.1:0".parse()?, &key)?;
        println!("Join with: cargo run -- {}", ServerAddress::new(socket.local_address(), key.fingerprint()));
        server.add_transport(socket);
        let own = server.host(app.protocol(), ClientConfig::named("host"))?;
        app.insert_resource(server).insert_resource(own);
    }
    app.run();
    Ok(())
}

fn dress(shown: On<Add, Drawn<Cube>>, mut commands: Commands, assets: Res<AssetServer>) {
    let paint = StandardMaterial { base_color: Color::srgb(1.0, 0.6, 0.1), unlit: true, ..default() };
    commands
        .entity(shown.entity)
        .insert((Mesh3d(assets.add(Cuboid::default().into())), MeshMaterial3d(assets.add(paint))));
}

fn steer(keys: Res<ButtonInput<KeyCode>>, mut controls: Single<&mut Controls<Stick>>) {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    controls.0 = Stick(Vec2::new(axis(KeyCode::KeyA, KeyCode::KeyD), axis(KeyCode::KeyW, KeyCode::KeyS)));
}

fn place(mut cubes: Query<(&Drawn<Cube>, &mut Transform)>) {
    for (cube, mut transform) in &mut cubes {
        transform.translation = Vec3::new(cube.position.x, 0.0, cube.position.y);
    }
}
