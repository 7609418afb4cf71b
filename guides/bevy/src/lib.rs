use bevy::prelude::*;
use tradelane::{Predicted, Replicate, Step};
use tradelane_bevy::*;

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
pub struct Cube {
    #[replicate(step = 0.01, owner_step = 0.001)]
    pub position: Vec2,
}

#[derive(Replicate, Clone, Default)]
pub struct Stick(#[replicate(step = 0.01, min = -1, max = 1)] pub Vec2);

impl Predicted for Cube {
    type Input = Stick;
    type Context = ();

    fn step(&mut self, Stick(way): &Stick, step: &mut Step<()>) {
        self.position += way.clamp_length_max(1.0) * 5.0 * step.delta.as_secs_f32();
    }
}

/// The same on a server and on a client.
pub fn rules(app: &mut App) {
    app.add_plugins(TradelanePlugin::default()).predict::<Cube>(());
    app.add_observer(|joined: On<Add, PlayerCharacter>, mut commands: Commands| {
        commands.entity(joined.entity).insert(Cube::default());
    });
    app.add_systems(Update, take_the_controls);
}

type Unsteered = (With<Cube>, With<Owned>, Without<Controls<Stick>>);

fn take_the_controls(mut commands: Commands, own: Query<Entity, Unsteered>) {
    own.iter().for_each(|cube| _ = commands.entity(cube).insert(Controls(Stick::default())));
}
