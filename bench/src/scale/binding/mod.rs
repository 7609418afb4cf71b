//! Tradelane, through its Bevy binding, as an engine of the scale workloads.

mod client;
mod server;

use anyhow::Result;
use bevy_app::App;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use tradelane::Replicate;
use tradelane_bevy::{ReplicateApp, Simulate, Simulated, TickInput, TradelanePlugin};

use super::engine::{Engine, Guest, Host};
use super::played::{Footstep, PlayedBody, Shot, Steer};
use super::workload::{Scale, TICK};
use super::world::{Health, Name, Plain};
use crate::body::Body;

/// Tradelane with its default settings, but for the rates and the number of players.
pub struct Tradelane;

/// The component that holds a workload's bodies.
trait BodyComponent: Component<Mutability = Mutable> + Replicate + Copy + Default + From<Body> + Into<Body> {}

impl BodyComponent for Body {}
impl BodyComponent for PlayedBody {}

/// A played game is written as the Bevy guide's is: its own system in `Simulate` moves the players' bodies.
fn new_app(scale: &Scale) -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, TradelanePlugin::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(TICK))
        .replicate::<Health>()
        .replicate::<Name>();
    if scale.is_played {
        app.simulate::<PlayedBody>().posed::<PlayedBody>().input::<Steer>();
        app.action::<Shot>().unreliable_server_event::<Footstep>();
        app.add_systems(Simulate, walk);
    } else {
        app.replicate::<Body>();
    }
    app
}

fn walk(mut players: Query<(&mut PlayedBody, &TickInput<Steer>), With<Simulated>>) {
    for (mut body, TickInput(steer)) in &mut players {
        body.set_if_neq(steer.moved((*body).into()).into());
    }
}

impl Engine for Tradelane {
    fn name(&self) -> &'static str {
        "tradelane"
    }

    fn host(&self, scale: &Scale, plain: &Plain) -> Result<Box<dyn Host>> {
        let start = if scale.is_played { server::start::<PlayedBody> } else { server::start::<Body> };
        start(new_app(scale), scale, plain)
    }

    fn guest(&self, scale: &Scale, number: usize) -> Result<Box<dyn Guest>> {
        let start = if scale.is_played { client::start::<PlayedBody> } else { client::start::<Body> };
        start(new_app(scale), scale, number)
    }
}
