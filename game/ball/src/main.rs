//! The ball game's window.

mod menus;
mod pitch;

use bevy::prelude::*;
use tradelane_ball::{Rules, Stick};
use tradelane_bevy::{Controls, Owned};

fn main() -> AppExit {
    let window = Window { title: "Ball".into(), resolution: (960, 540).into(), ..default() };
    App::new()
        .add_plugins(DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }))
        .add_plugins((Rules { relays_inputs: true }, menus::plugin, pitch::plugin))
        .add_systems(RunFixedMainLoop, steer.in_set(RunFixedMainLoopSystems::BeforeFixedMainLoop))
        .run()
}

fn steer(keys: Res<ButtonInput<KeyCode>>, mut controls: Single<&mut Controls<Stick>, With<Owned>>) {
    use KeyCode::*;
    let axis = |less: [_; 2], more: [_; 2]| f32::from(keys.any_pressed(more)) - f32::from(keys.any_pressed(less));
    controls.0 =
        Stick(Vec2::new(axis([KeyA, ArrowLeft], [KeyD, ArrowRight]), axis([KeyS, ArrowDown], [KeyW, ArrowUp])));
}
