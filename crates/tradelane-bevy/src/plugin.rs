//! The binding's schedules and the order of its systems.

use bevy_app::{App, Last, Plugin, PreUpdate, RunFixedMainLoop};
use bevy_ecs::prelude::*;
use tradelane::Protocol;

use crate::audience::{self, Importance, InRoom, NetVisibility, SendRate, Viewers};
use crate::changes::Newcomers;
use crate::client::{self, ClientMessage};
use crate::entities::NetEntities;
use crate::events::{self, Outgoing, Triggers};
use crate::hierarchy::{self, Parent};
use crate::mode::is_client;
use crate::players::{self, Connections, PlayerInfo};
use crate::register::ReplicateApp;
use crate::registry::Registry;
use crate::server::{self, NetServer, ServerMessage};
use crate::simulate::Simulate;
use crate::ticks::{self, NetTick};

/// The binding's systems, for a game to order its own against.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetSystems {
    /// In `PreUpdate`: reads the network, updates entities, triggers events and writes the messages.
    Receive,
    /// In [`NetTick`]: steps predicted bodies, and then runs [`Simulate`].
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
            .init_schedule(Simulate)
            .add_systems(
                PreUpdate,
                (server::receive.run_if(is_server), client::receive.run_if(is_client))
                    .chain()
                    .in_set(NetSystems::Receive),
            )
            .add_systems(RunFixedMainLoop, ticks::run)
            .configure_sets(Last, Capture.in_set(NetSystems::Send))
            .add_systems(Last, send.in_set(NetSystems::Send))
            .replicate::<PlayerInfo>()
            .replicate::<Parent>();
    }
}
