//! Reporting a replicated `Transform` that is relative to a parent which clients do not have.

use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use tradelane::Tick;

use crate::base::markers::Replicated;
use crate::endpoint::server::NetServer;

/// Bevy allows a cycle of parents, so a walk up them needs an end.
const MOST_ANCESTORS: usize = 256;

#[derive(Default)]
pub(crate) struct Checks {
    last_on: Tick,
    has_reported: bool,
}

type Placed = (With<Replicated>, With<Transform>);

/// Looks once a second, and reports the first such entity. Its copies have no parent, so they would be in the wrong place.
pub(crate) fn check(
    (server, mut checks): (Res<NetServer>, Local<Checks>),
    children: Query<(Entity, &ChildOf), Placed>,
    (links, transforms, replicated): (Query<&ChildOf>, Query<&Transform>, Query<(), With<Replicated>>),
) {
    if checks.has_reported || server.tick().0.abs_diff(checks.last_on.0) < u64::from(server.tick_rate().per_second()) {
        return;
    }
    checks.last_on = server.tick();
    let is_moved = |ancestor| transforms.get(ancestor).is_ok_and(|transform| *transform != Transform::IDENTITY);
    let misplaced = children.iter().find(|&(child, link)| {
        !replicated.contains(link.parent()) && links.iter_ancestors(child).take(MOST_ANCESTORS).any(is_moved)
    });
    if let Some((child, &ChildOf(parent))) = misplaced {
        checks.has_reported = true;
        tracing::error!(
            "{child} is in the wrong place on clients, as its `Transform` is relative to {parent}, which they do not have: give \
             its ancestors `Replicated`, or take its `ChildOf` off"
        );
    }
}
