//! The binding's schedules and the order of its systems.

use bevy_app::{App, Last, Plugin, PreUpdate, RunFixedMainLoop};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use tradelane::Protocol;

use crate::audience::{self, Importance, InRoom, NetVisibility, SendRate, Viewers};
use crate::changes::Newcomers;
use crate::client::{self, ClientMessage, NetClient};
use crate::entities::NetEntities;
use crate::events::{self, Outgoing, Triggers};
use crate::hierarchy::{self, Parent};
use crate::mode::{NetMode, is_client};
use crate::players::{self, Connections, PlayerInfo};
use crate::register::{Registry, ReplicateApp};
use crate::server::{self, NetServer, ServerMessage};

/// Runs once for each tick, between `PreUpdate` and `Update`: the server's ticks if the app has one, and
/// otherwise the client's.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct NetTick;

/// Runs for each of the ticks of a listen server's own client, to give its inputs.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HostTick;

/// The binding's systems, for a game to order its own against.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NetSystems {
    /// In `PreUpdate`: reads the network, updates entities, triggers events and writes the messages.
    Receive,
    /// In [`NetTick`]: steps predicted bodies. Set their [`Controls`](crate::Controls) before it.
    Step,
    /// In `Last`: gives the engine this frame's changes, and sends.
    Send,
}

/// Where each registered type's systems go, within [`NetSystems::Send`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Capture;

/// Adds the binding. The app needs Bevy's `TimePlugin` too.
#[derive(Default)]
pub struct TradelanePlugin {
    /// What [`ReplicateApp`] adds to: modules, settings, or all that a program without Bevy shares with this one.
    pub protocol: Protocol,
}

impl Plugin for TradelanePlugin {
    fn build(&self, app: &mut App) {
        let is_server = resource_exists::<NetServer>;
        let settings = (
            audience::sync_owners,
            audience::sync::<NetVisibility>,
            audience::sync::<Viewers>,
            audience::sync::<InRoom>,
            audience::sync::<SendRate>,
            audience::sync::<Importance>,
            players::sync_views,
        );
        let before_capture = (server::begin_frame, settings.chain(), players::update_pings, hierarchy::capture).chain();
        let after_capture = (events::send_outgoing, server::end_frame).chain();
        let send = (
            before_capture.before(Capture).run_if(is_server),
            (after_capture.run_if(is_server), client::send.run_if(is_client)).chain().after(Capture),
        );
        app.insert_resource(Registry::new(self.protocol.clone()))
            .init_resource::<NetEntities>()
            .init_resource::<Newcomers>()
            .init_resource::<Connections>()
            .init_resource::<Triggers>()
            .init_resource::<Outgoing>()
            .add_message::<ServerMessage>()
            .add_message::<ClientMessage>()
            .init_schedule(NetTick)
            .init_schedule(HostTick)
            .add_systems(
                PreUpdate,
                (server::receive.run_if(is_server), client::receive.run_if(is_client))
                    .chain()
                    .in_set(NetSystems::Receive),
            )
            .add_systems(RunFixedMainLoop, run_ticks)
            .configure_sets(Last, Capture.in_set(NetSystems::Send))
            .add_systems(Last, send.in_set(NetSystems::Send))
            .replicate::<PlayerInfo>()
            .replicate::<Parent>();
    }
}

fn run_ticks(world: &mut World) {
    while world.get_resource_mut::<NetServer>().and_then(|mut server| server.next_tick()).is_some() {
        world.run_schedule(NetTick);
    }
    while world.get_resource_mut::<NetClient>().and_then(|mut client| client.next_tick()).is_some() {
        if NetMode::of(world) == NetMode::Listen { world.run_schedule(HostTick) } else { world.run_schedule(NetTick) }
    }
}
