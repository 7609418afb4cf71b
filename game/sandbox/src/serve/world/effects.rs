//! Sending cosmetic effects, and the hitboxes that lag compensation used.

use std::collections::BTreeSet;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{ClientId, Pose, Request, Server};
use tradelane_bevy::{FromClient, NetServer, Replicated, TearAway};
use tradelane_kit::Fixture;
use tradelane_kit::glam::DVec3;

use super::seen_within;
use crate::rules::effects::{Burst, Capsule, Rewound, WatchRewinds};

/// The players who are shown the hitboxes that their shots are judged against.
#[derive(Resource, Default)]
pub struct RewindWatchers(BTreeSet<ClientId>);

impl RewindWatchers {
    /// If the shooter is watching, sends the rewound hitboxes near a shot from `from` along `way`.
    pub fn send_rewound(&self, server: &mut Server, request: &Request, (from, way): (DVec3, DVec3)) {
        if self.0.contains(&request.client()) {
            let parts = Capsule::along(from, way, server.rewind(request).without(request.body()));
            server.send_event_among([request.client()], &Rewound(parts)).ok();
        }
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<RewindWatchers>().add_observer(watch).add_systems(bevy_app::First, despawn_torn_away);
}

fn watch(asked: On<FromClient<WatchRewinds>>, server: Res<NetServer>, mut watchers: ResMut<RewindWatchers>) {
    watchers.0.retain(|&player| player != asked.client && server.player(player).is_some());
    watchers.0.extend(asked.event.0.then_some(asked.client));
}

pub fn burst(kind: Burst, position: DVec3) -> impl Bundle {
    let range_m = if let Burst::Rubble { .. } = kind { 48.0 } else { 2000.0 };
    (Replicated, TearAway, kind, Fixture(Pose::at(position)), seen_within(range_m))
}

/// Despawns the bursts that have been torn away, which the server no longer needs.
fn despawn_torn_away(mut commands: Commands, bursts: Query<Entity, (With<Burst>, Without<Replicated>)>) {
    bursts.iter().for_each(|burst| commands.entity(burst).despawn());
}
