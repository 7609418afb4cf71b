use bevy::prelude::*;
use tradelane::Replicate;
use tradelane_bevy::*;
use tradelane_host::{Launch, Profile};

#[derive(Component, Replicate)]
#[require(Transform, Controls<Vec2>, TickInput<Vec2>)]
pub struct Cube;

pub fn rules(app: &mut App) {
    app.add_plugins(TradelanePlugin::default());
    app.replicate::<Cube>().simulate::<Transform>().input::<Vec2>();
    app.add_systems(Simulate, walk).add_systems(Update, steer);
    app.add_observer(|joined: On<Add, PlayerCharacter>, mut commands: Commands| {
        commands.entity(joined.entity).insert(Cube);
    });
}

fn walk(time: Res<Time>, mut cubes: Query<(&mut Transform, &TickInput<Vec2>), With<Simulated>>) {
    for (mut cube, TickInput(way)) in &mut cubes {
        cube.translation += way.clamp_length_max(1.0).extend(0.0) * 5.0 * time.delta_secs();
    }
}

fn steer(keys: If<Res<ButtonInput<KeyCode>>>, mut own: Single<&mut Controls<Vec2>, With<Owned>>) {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    own.0 = Vec2::new(axis(KeyCode::KeyA, KeyCode::KeyD), axis(KeyCode::KeyS, KeyCode::KeyW));
}

pub fn host_or_join(app: &mut App) {
    let (Launch { server, name, .. }, profile) = (Launch::read().unwrap(), Profile("profile".into()));
    match server.map(|there| profile.dialer(&there).unwrap()) {
        Some(dialer) => app.join(profile.login(&name).unwrap(), move || dialer.connect()),
        None => app.host("host", move || profile.listen(([127, 0, 0, 1], 7460).into())),
    };
}
