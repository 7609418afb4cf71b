//! Telling players what there is to see of blows, shots and breakages.

use std::collections::BTreeSet;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{ClientId, Pose, Request, Server};
use tradelane_bevy::{FromClient, NetServer, Replicated, TearAway};
use tradelane_kit::Fixture;
use tradelane_kit::glam::DVec3;

use super::seen_within;
use crate::rules::shows::{Burst, Capsule, Rewound, WatchRewinds};

/// The players who are shown the hitboxes that their shots are judged against.
#[derive(Resource, Default)]
pub struct RewindWatchers(BTreeSet<ClientId>);

impl RewindWatchers {
    /// For a shot from `from` along `way`.
    pub fn tell(&self, server: &mut Server, request: &Request, (from, way): (DVec3, DVec3)) {
        if self.0.contains(&request.client()) {
            let parts = Capsule::along(from, way, server.rewind(request).without(request.body()));
            server.send_event_among([request.client()], &Rewound(parts)).ok();
        }
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<RewindWatchers>().add_observer(watch).add_systems(bevy_app::First, clear_away);
}

fn watch(asked: On<FromClient<WatchRewinds>>, server: Res<NetServer>, mut watchers: ResMut<RewindWatchers>) {
    watchers.0.retain(|&player| player != asked.client && server.player(player).is_some());
    watchers.0.extend(asked.event.0.then_some(asked.client));
}

pub fn burst(kind: Burst, position: DVec3) -> impl Bundle {
    let range_m = if let Burst::Rubble { .. } = kind { 48.0 } else { 2000.0 };
    (Replicated, TearAway, kind, Fixture(Pose::at(position)), seen_within(range_m))
}

/// The server has no use for what it has torn away.
fn clear_away(mut commands: Commands, bursts: Query<Entity, (With<Burst>, Without<Replicated>)>) {
    bursts.iter().for_each(|burst| commands.entity(burst).despawn());
}
