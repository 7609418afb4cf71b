use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use my_cubes::{Cube, host_or_join, rules};

fn main() {
    App::new().add_plugins((DefaultPlugins, rules, host_or_join, drawing)).run();
}

fn drawing(app: &mut App) {
    app.world_mut().spawn((Camera3d::default(), Tonemapping::None, Transform::from_xyz(0.0, 0.0, 18.0)));
    app.add_observer(|added: On<Add, Cube>, mut commands: Commands, assets: Res<AssetServer>| {
        let paint = StandardMaterial { base_color: Color::srgb(1.0, 0.6, 0.1), unlit: true, ..default() };
        let looks = (Mesh3d(assets.add(Cuboid::default().into())), MeshMaterial3d(assets.add(paint)));
        commands.entity(added.entity).insert(looks);
    });
}
