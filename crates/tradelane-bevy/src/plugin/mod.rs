//! The plugin: the binding's resources, and the order of its systems.

mod send_order;

use bevy_app::{
    App, First, FixedMainScheduleOrder, FixedUpdate, Last, MainScheduleOrder, Plugin, PreUpdate, RunFixedMainLoop,
    RunFixedMainLoopSystems,
};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_state::app::{AppExtStates, StatesPlugin};
use bevy_state::state::{StateTransition, StateTransitionSystems};
use tradelane::{PlayerInfo, Protocol};

use self::send_order::{BeforeSend, SendLast};
use crate::base::disabled::including_disabled;
use crate::base::entities::NetEntities;
use crate::base::phase::Phase;
use crate::base::schedules::{NetSystems, NetTick, PostSimulate, PreSimulate, Simulate};
use crate::client;
use crate::client::receive::ClientMessage;
use crate::endpoint::mode::{NetMode, is_client};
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
use crate::server::players::{self, Connections, PlayerSettings};
use crate::server::receive::ServerMessage;
use crate::server::{self, ids};
use crate::session::{self, NetState, ServerSettings, Session};
use crate::tick_loop::{self, FixedStep};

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
            .init_resource::<PlayerSettings>()
            .init_resource::<ServerSettings>()
            .init_resource::<Session>()
            .init_resource::<Triggers>()
            .init_resource::<Outgoing>()
            .add_message::<ServerMessage>()
            .add_message::<ClientMessage>()
            .init_schedule(NetTick)
            .add_observer(interest::track_lost_parent);
        including_disabled(app.world_mut(), |world| {
            world.add_observer(interest::save_last_state);
            world.add_observer(players::kick_if_despawned);
        });
        // On one thread, systems that have no order among them still run in the same one on both sides and in replays.
        for replayed in [PreSimulate.intern(), Simulate.intern(), PostSimulate.intern()] {
            app.edit_schedule(replayed, |schedule| _ = schedule.set_executor(SingleThreadedExecutor::new()));
        }
        add_state(app);
        drive_fixed_step(app);

        let receive = (
            session::begin_frame,
            (tick_loop::follow_pause, server::receive::receive).chain().run_if(resource_exists::<NetServer>),
            client::receive::receive.run_if(is_client).run_if(not(session::is_leaving)),
            session::update_state,
        );
        app.add_systems(First, |world: &mut World| Phase::Unsmooth.run(world))
            .add_systems(PreUpdate, receive.chain().in_set(NetSystems::Receive))
            .add_systems(Last, (ApplyDeferred.in_set(BeforeSend), send).chain().in_set(NetSystems::Send))
            .edit_schedule(Last, |last| _ = last.add_build_pass(SendLast));

        add_to_phase(app, Phase::Capture, (ids::assign, players::follow_characters, players::update_pings).chain());
        let links = (mark_dirty::<Owner>, mark_dirty::<OwnedBy>, mark_dirty::<ChildOf>, mark_dirty::<LostParent>);
        let settings = (mark_dirty::<NetVisibility>, mark_dirty::<Viewers>, mark_dirty::<InRoom>);
        let syncs = (links, settings, interest::sync, interest::sync_priorities, players::sync_viewpoints_and_rooms);
        // The game's observers of `NotSent` must not run before the send.
        let last = (server::send::send_outgoing, server::send::despawn_and_send).chain_ignore_deferred();
        add_to_phase(app, Phase::SyncAndSend, (syncs.chain(), last).chain());
        registration::replicate_hierarchy(app.replicate::<PlayerInfo>());
    }

    /// A `StatesPlugin` that was added after this plugin has listed its schedule a second time.
    fn finish(&self, app: &mut App) {
        let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
        order.labels.dedup();
        order.startup_labels.dedup();
    }
}

/// Sets states up without adding `StatesPlugin`, which the game may still add, as part of `DefaultPlugins`.
fn add_state(app: &mut App) {
    if !app.is_plugin_added::<StatesPlugin>() {
        StatesPlugin.build(app);
    }
    use StateTransitionSystems::{ExitSchedules, TransitionSchedules};
    let leave = session::leave.run_if(session::is_leaving).after(ExitSchedules).before(TransitionSchedules);
    app.init_state::<NetState>().add_systems(StateTransition, leave);
}

/// Has network ticks take the place of Bevy's own fixed loop whenever there are any.
fn drive_fixed_step(app: &mut App) {
    use RunFixedMainLoopSystems::{AfterFixedMainLoop, FixedMainLoop};
    app.init_resource::<FixedStep>()
        .configure_sets(RunFixedMainLoop, FixedMainLoop.run_if(tick_loop::is_offline))
        .add_systems(RunFixedMainLoop, tick_loop::run.after(FixedMainLoop).before(AfterFixedMainLoop));
    app.world_mut().resource_mut::<FixedMainScheduleOrder>().insert_before(FixedUpdate, Phase::Tick);
    add_to_phase(app, Phase::Tick, tick_loop::run_net_tick);
}

/// One system, so that none of the game's can see a `Transform` that is not smoothed, or run between a value and its audience.
fn send(world: &mut World) {
    session::follow_endpoints(world);
    Phase::Unsmooth.run(world);
    if NetMode::of(world) != NetMode::None {
        Phase::BeforeSend.run(world);
    }
    if world.contains_resource::<NetServer>() {
        server::send::send(world);
    }
    if matches!(NetMode::of(world), NetMode::Client | NetMode::Listen) {
        client::send::send(world);
    }
    Phase::Smooth.run(world);
    session::close_on_exit(world);
}
