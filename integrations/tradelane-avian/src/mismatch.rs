//! Reporting what a game has given to a body on one side only, such as a joint or a mass. The client would predict with other
//! physics than the server's, and so draw the body in the wrong place for good.

use bevy_app::{App, FixedPostUpdate};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use tradelane::Replicate;
use tradelane_bevy::*;

use crate::dimension::Dimension;

/// Each entity is looked at once in this many ticks.
const CHECK_EVERY_TICKS: u64 = 32;
/// A change may reach the two sides at different times.
const CHECKS_IN_A_ROW: u32 = 4;

/// The groups of properties that are compared. The first two matter to whatever touches the entity, and the rest only where it is predicted.
const GROUPS: [&str; 5] = [
    "`Collider`",
    "`CollisionLayers`, `Sensor`, `Friction` or `Restitution`",
    "joints",
    "mass, density or inertia",
    "gravity, damping, `LockedAxes`, `Dominance` or speed limit",
];
const TOUCHED_GROUPS: usize = 2;

/// A description of each of the [`GROUPS`], with numbers rounded.
pub type Properties = [String; GROUPS.len()];

/// A hash of each of the server's [`Properties`].
#[derive(Component, Replicate, Clone, Copy, PartialEq)]
struct Digest([u16; GROUPS.len()]);

/// Triggered on a client, and logged as an error, when the physics of a copy has differed from the server's for two seconds in a
/// way that prediction depends on. It comes once for each kind of difference.
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
pub struct PhysicsMismatch {
    /// The first entity that was found.
    pub entity: Entity,
    /// What differs, and what to write.
    pub message: String,
}

pub fn add<D: Dimension>(app: &mut App) {
    let is_server = resource_exists::<NetServer>;
    app.replicate::<Digest>()
        .add_systems(FixedPostUpdate, (publish::<D>.run_if(is_server), compare::<D>.run_if(is_guest)));
}

fn is_guest(server: Option<Res<NetServer>>, client: Option<Res<NetClient>>) -> bool {
    server.is_none() && client.is_some()
}

fn digest<D: Dimension>(world: &World, entity: EntityRef) -> Digest {
    Digest(D::properties(world, entity).map(|text| xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u16))
}

fn is_due(entity: Entity, ticks: u64) -> bool {
    entity.to_bits().wrapping_add(ticks).is_multiple_of(CHECK_EVERY_TICKS)
}

type Physical<D> =
    (With<Replicated>, Or<(With<<D as Dimension>::RigidBody>, With<<D as Dimension>::Collider>, With<Digest>)>);

fn publish<D: Dimension>(
    world: &World,
    entities: Query<Entity, Physical<D>>,
    mut commands: Commands,
    mut ticks: Local<u64>,
) {
    *ticks += 1;
    for entity in entities.iter().filter(|&entity| is_due(entity, *ticks)).map(|entity| world.entity(entity)) {
        let now = digest::<D>(world, entity);
        if entity.get() != Some(&now) {
            commands.entity(entity.id()).try_insert(now);
        }
    }
}

#[derive(Default)]
struct Checks {
    ticks: u64,
    /// The server's and the client's digests of each entity on which they differ, and for how many checks both have been as they are.
    differing: EntityHashMap<([Digest; 2], u32)>,
    is_reported: [bool; GROUPS.len()],
}

type Compared<D> = (Entity, &'static Digest, Has<Simulated>, Has<<D as Dimension>::ColliderDisabled>);

fn compare<D: Dimension>(
    world: &World,
    copies: Query<Compared<D>, Without<Departed>>,
    predicted: Query<&D::RigidBody, With<Simulated>>,
    mut commands: Commands,
    mut checks: Local<Checks>,
) {
    let Checks { ticks, differing, is_reported } = &mut *checks;
    *ticks += 1;
    differing.retain(|&entity, _| copies.contains(entity));
    if predicted.is_empty() {
        return;
    }
    for (entity, &servers, is_predicted, is_disabled) in copies.iter().filter(|copy| is_due(copy.0, *ticks)) {
        let digests = [servers, digest::<D>(world, world.entity(entity))];
        let groups =
            if is_disabled { TOUCHED_GROUPS } else { 0 }..if is_predicted { GROUPS.len() } else { TOUCHED_GROUPS };
        let earlier = differing.remove(&entity).filter(|(earlier, _)| *earlier == digests);
        let Some(group) = groups.into_iter().find(|&group| digests[0].0[group] != digests[1].0[group]) else {
            continue;
        };
        let in_a_row = earlier.map_or(1, |(_, count)| count + 1);
        differing.insert(entity, (digests, in_a_row));
        if in_a_row >= CHECKS_IN_A_ROW && !std::mem::replace(&mut is_reported[group], true) {
            let message = format!(
                "{entity} differs from the server's entity in its {}, so this client predicts wrongly. Those are not sent: \
                 replicate a component of your own, and give them to both sides from it, by `#[require]` or by a system. Make a joint only \
                 once both of its bodies are there",
                GROUPS[group]
            );
            tracing::error!("{message}");
            commands.trigger(PhysicsMismatch { entity, message });
        }
    }
}
