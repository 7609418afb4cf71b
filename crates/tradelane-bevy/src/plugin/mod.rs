//! The plugin: the binding's resources, and the order of its systems.

mod send_order;

use bevy_app::{App, Last, Plugin, PreUpdate, RunFixedMainLoop};
use bevy_ecs::prelude::*;
use tradelane::Protocol;

use self::send_order::{BeforeSend, SendLast};
use crate::base::disabled::including_disabled;
use crate::base::entities::NetEntities;
use crate::base::phase::Phase;
use crate::base::schedules::{NetSystems, NetTick, Simulate};
use crate::client;
use crate::client::receive::ClientMessage;
use crate::endpoint::mode::is_client;
use crate::endpoint::server::NetServer;
use crate::events::send::Outgoing;
use crate::events::triggers::Triggers;
use crate::registration::{self, ReplicateApp};
use crate::registry::{Registry, add_to_phase};
use crate::server::changes::NewlyReplicated;
use crate::server::interest::{
    self, InRoom, InterestState, Locators, LostParent, NetVisibility, OwnedBy, Owner, RemovedEntities, Viewers,
    mark_dirty,
};
use crate::server::players::{self, Connections, PlayerInfo};
use crate::server::receive::ServerMessage;
use crate::server::{self, ids};
use crate::tick_loop;

/// Adds the binding. The app needs Bevy's `TimePlugin` too.
#[derive(Default)]
pub struct TradelanePlugin {
    /// The protocol that [`ReplicateApp`] adds to: modules, settings, or everything that a program without Bevy shares
    /// with this app.
    pub protocol: Protocol,
}

impl Plugin for TradelanePlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(Registry::new(self.protocol.clone()))
            .init_resource::<NetEntities>()
            .init_resource::<NewlyReplicated>()
            .init_resource::<RemovedEntities>()
            .init_resource::<InterestState>()
            .init_resource::<Locators>()
            .init_resource::<Connections>()
            .init_resource::<Triggers>()
            .init_resource::<Outgoing>()
            .add_message::<ServerMessage>()
            .add_message::<ClientMessage>()
            .init_schedule(NetTick)
            .init_schedule(Simulate)
            .add_observer(interest::track_lost_parent);
        including_disabled(app.world_mut(), |world| _ = world.add_observer(interest::save_last_state));

        let is_server = resource_exists::<NetServer>;
        let receive = (server::receive::receive.run_if(is_server), client::receive::receive.run_if(is_client));
        let send = (server::send::send.run_if(is_server), client::send::send.run_if(is_client));
        app.add_systems(PreUpdate, receive.chain().in_set(NetSystems::Receive))
            .add_systems(RunFixedMainLoop, tick_loop::run)
            .add_systems(Last, (ApplyDeferred.in_set(BeforeSend), send.chain()).chain().in_set(NetSystems::Send))
            .edit_schedule(Last, |last| _ = last.add_build_pass(SendLast));

        add_to_phase(app, Phase::Capture, (ids::assign, players::update_pings).chain());
        let links = (mark_dirty::<Owner>, mark_dirty::<OwnedBy>, mark_dirty::<ChildOf>, mark_dirty::<LostParent>);
        let settings = (mark_dirty::<NetVisibility>, mark_dirty::<Viewers>, mark_dirty::<InRoom>);
        let syncs = (links, settings, interest::sync, interest::sync_priorities, players::sync_viewpoints_and_rooms);
        // The game's observers of `NotSent` must not run before the send.
        let last = (server::send::send_outgoing, server::send::despawn_and_send).chain_ignore_deferred();
        add_to_phase(app, Phase::SyncAndSend, (syncs.chain(), last).chain());
        registration::replicate_hierarchy(app.replicate::<PlayerInfo>());
    }
}
