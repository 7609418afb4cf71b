//! The types that the server and the clients register.

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use tradelane::Replicate;
use tradelane_bevy::*;

use crate::compat::OnAdd;

/// Longer than a tick, so that every frame has a send.
pub const FRAME: Duration = Duration::from_millis(17);

/// Says which of the model's nodes an entity is. Each write has a new stamp.
#[derive(Component, Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Mark {
    pub node: u32,
    pub stamp: u32,
    #[replicate(to = owner)]
    pub owners_stamp: u32,
}

#[derive(Component, Replicate, Default)]
pub struct Friend(#[replicate(with = Mapped)] pub Option<Entity>);

/// Only the server has it.
#[derive(Component)]
pub struct Spot(pub i32);

#[derive(Replicate, Clone)]
pub struct Ping(pub u32);

/// Disables an entity. It is registered before the plugin.
#[derive(Component)]
pub struct Asleep;

/// Disables an entity. It is registered after all types.
#[derive(Component)]
#[component(storage = "SparseSet")]
pub struct Frozen;

/// What a client has got since the last check. An entity may come and go within a frame.
#[derive(Resource, Default)]
pub struct Arrivals {
    pub marks: Vec<Mark>,
    pub pings: Vec<u32>,
}

pub fn app(is_ordered: bool) -> App {
    let mut app = App::new();
    app.register_disabling_component::<Asleep>();
    app.add_plugins((TimePlugin, TradelanePlugin::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
        .init_resource::<Arrivals>()
        .replicate::<Mark>()
        .replicate::<Friend>()
        .server_event::<Ping>()
        .place_by::<Spot>(|spot| [spot.0, 0].into())
        .add_observer(|ping: On<FromServer<Ping>>, mut arrivals: ResMut<Arrivals>| arrivals.pings.push(ping.event.0))
        .add_observer(|added: OnAdd<Mark>, mut world: bevy_ecs::world::DeferredWorld| {
            let mark = *world.get::<Mark>(added.entity).unwrap();
            world.resource_mut::<Arrivals>().marks.push(mark);
        });
    if is_ordered {
        app.replicate_ordered::<Mark>();
    }
    app.register_disabling_component::<Frozen>();
    app
}
