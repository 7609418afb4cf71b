//! The plugin: the binding's resources, and the order of its systems.

mod send_order;

use bevy_app::{
    App, FixedMainScheduleOrder, FixedUpdate, Last, MainScheduleOrder, Plugin, PreUpdate, RunFixedMainLoop,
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
use crate::endpoint::client::NetClient;
use crate::endpoint::mode::NetMode;
use crate::endpoint::server::NetServer;
use crate::events::send::Outgoing;
use crate::events::triggers::Triggers;
use crate::registration::{self, ReplicateApp};
use crate::registry::{Registry, add_to_phase};
use crate::server::changes::{NewlyReplicated, is_in_use};
use crate::server::interest::{
    self, Importance, InRoom, InterestState, Locators, LostParent, NetVisibility, OwnedBy, Owner, RemovedEntities,
    SendRate, Viewers, mark_dirty,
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
            world.add_observer(server::host_owned::mark_if_given);
        });
        // On one thread, systems that have no order among them still run in the same one on both sides and in replays.
        for replayed in [PreSimulate.intern(), Simulate.intern(), PostSimulate.intern()] {
            app.edit_schedule(replayed, |schedule| _ = schedule.set_executor(SingleThreadedExecutor::new()));
        }
        add_state(app);
        drive_fixed_step(app);

        app.add_systems(PreUpdate, receive.in_set(NetSystems::Receive))
            .add_systems(Last, (ApplyDeferred.in_set(BeforeSend), send).chain().in_set(NetSystems::Send))
            .edit_schedule(Last, |last| _ = last.add_build_pass(SendLast));

        add_to_phase(app, Phase::Capture, (ids::assign, players::follow_characters, players::update_pings).chain());
        let by_parent = (mark_dirty::<ChildOf>, mark_dirty::<LostParent>).chain().run_if(is_in_use::<ChildOf>);
        let links = (mark_dirty::<Owner>, mark_dirty::<OwnedBy>.run_if(is_in_use::<OwnedBy>), by_parent);
        let settings = (
            mark_dirty::<NetVisibility>.run_if(is_in_use::<NetVisibility>),
            mark_dirty::<Viewers>.run_if(is_in_use::<Viewers>),
            mark_dirty::<InRoom>.run_if(is_in_use::<InRoom>),
        );
        let priorities = (
            interest::sync_send_rates.run_if(is_in_use::<SendRate>),
            interest::sync_importances.run_if(is_in_use::<Importance>),
        );
        let syncs = (links, settings, interest::sync, priorities.chain(), players::sync_viewpoints_and_rooms);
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
    let leave = session::leave
        .run_if(|session: Res<Session>| session.is_leaving())
        .after(ExitSchedules)
        .before(TransitionSchedules);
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

fn receive(world: &mut World) {
    session::begin_frame(world);
    world.flush();
    if world.contains_resource::<NetServer>() {
        tick_loop::follow_pause(world);
        server::receive::receive(world);
        world.flush();
    }
    if world.contains_resource::<NetClient>() && !world.resource::<Session>().is_leaving() {
        client::receive::receive(world);
        world.flush();
    }
    session::update_state(world);
}

/// One system, so that none of the game's can see a `Transform` that is not smoothed, or run between a value and its audience.
fn send(world: &mut World) {
    session::follow_endpoints(world);
    let features = world.resource::<Registry>().features;
    if features.smoothing {
        Phase::Unsmooth.run(world);
    }
    if features.steps && NetMode::of(world) != NetMode::None {
        Phase::BeforeSend.run(world);
    }
    if world.contains_resource::<NetServer>() {
        server::send::send(world);
        server::host_owned::mark_synced(world);
    }
    if matches!(NetMode::of(world), NetMode::Client | NetMode::Listen) {
        client::send::send(world);
    }
    if features.smoothing {
        Phase::Smooth.run(world);
    }
    session::close_on_exit(world);
}
