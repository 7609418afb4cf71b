//! Drawing the pitch, the players and the ball, from above.

use bevy::camera::ScalingMode;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use tradelane_ball::*;
use tradelane_bevy::Owned;

const WALL: Srgba = Srgba::rgb(0.1, 0.12, 0.14);

pub fn plugin(app: &mut App) {
    app.insert_resource(ClearColor(WALL.into())).add_systems(Startup, draw_pitch);
    app.add_observer(dress_striker).add_observer(dress_ball).add_observer(mark_own);
}

pub fn colour(team: Team) -> Srgba {
    match team {
        Team::Red => Srgba::rgb(0.9, 0.25, 0.2),
        Team::Blue => Srgba::rgb(0.3, 0.55, 1.0),
    }
}

fn shape(assets: &AssetServer, mesh: impl Into<Mesh>, colour: Srgba, at: Vec3) -> impl Bundle {
    let paint = StandardMaterial { base_color: colour.into(), unlit: true, ..default() };
    (Mesh3d(assets.add(mesh.into())), MeshMaterial3d(assets.add(paint)), Transform::from_translation(at))
}

fn draw_pitch(mut commands: Commands, assets: Res<AssetServer>) {
    let scaling_mode = ScalingMode::AutoMin { min_width: 2.0 * PITCH.x + 6.0, min_height: 2.0 * PITCH.y + 3.0 };
    let projection = Projection::from(OrthographicProjection { scaling_mode, ..OrthographicProjection::default_3d() });
    commands.spawn((
        Camera3d::default(),
        projection,
        Tonemapping::None,
        Msaa::Off,
        Transform::from_xyz(0.0, 0.0, 10.0),
    ));
    let (grass, line) = (Srgba::rgb(0.13, 0.36, 0.2), Srgba::rgb(0.5, 0.7, 0.55));
    commands.spawn(shape(&assets, Rectangle::new(2.0 * PITCH.x + 6.0, 2.0 * PITCH.y), grass, 2.0 * Vec3::NEG_Z));
    for (place, size) in walls() {
        commands.spawn(shape(&assets, Rectangle::from_size(size), WALL, Vec3::ZERO)).insert(place);
    }
    commands.spawn(shape(&assets, Rectangle::new(0.1, 2.0 * PITCH.y), line, Vec3::NEG_Z));
    commands.spawn(shape(&assets, Annulus::new(1.9, 2.0), line, Vec3::NEG_Z));
    for (team, x) in [(Team::Red, -PITCH.x), (Team::Blue, PITCH.x)] {
        commands.spawn(shape(&assets, Rectangle::new(0.2, 2.0 * GOAL), colour(team), Vec3::new(x, 0.0, -1.0)));
    }
}

fn dress_striker(
    added: On<Add, Striker>,
    strikers: Query<&Striker>,
    mut commands: Commands,
    assets: Res<AssetServer>,
) -> Result {
    let body = shape(&assets, Circle::new(STRIKER_RADIUS), colour(strikers.get(added.entity)?.0), Vec3::ZERO);
    commands.entity(added.entity).insert(Visibility::default()).with_child(body);
    Ok(())
}

fn dress_ball(added: On<Add, Ball>, mut commands: Commands, assets: Res<AssetServer>) {
    commands
        .entity(added.entity)
        .insert(Visibility::default())
        .with_child(shape(&assets, Circle::new(BALL_RADIUS), Srgba::WHITE, Vec3::ZERO))
        .with_child(shape(&assets, Circle::new(0.12), Srgba::BLACK, Vec3::new(0.22, 0.0, 0.1)));
}

fn mark_own(
    added: On<Add, Owned>,
    strikers: Query<(), With<Striker>>,
    mut commands: Commands,
    assets: Res<AssetServer>,
) {
    if strikers.contains(added.entity) {
        commands.entity(added.entity).with_child(shape(&assets, Circle::new(0.2), Srgba::WHITE, Vec3::Z));
    }
}
