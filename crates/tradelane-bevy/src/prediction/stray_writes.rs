//! Reporting a predicted component that the game keeps moving where no replay would, as in `FixedUpdate`.

use std::any::type_name;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use tradelane::Tick;

use super::this_tick::ThisTick;
use crate::base::entities::NetEntity;
use crate::base::mapping::Blended;
use crate::base::markers::Owned;
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;
use crate::server::interest::Owner;

/// Bodies are looked at once in this many ticks. One write is no fault, as the server may teleport a body at any time.
const CHECK_EVERY_TICKS: u64 = 6;
const CHECKS_IN_A_ROW: u32 = 4;

/// Triggered once for each type, and logged as an error, when the game keeps moving a player's predicted component outside its
/// step and [`Simulate`](crate::Simulate). A rollback cannot replay that, so the body would be corrected again and again.
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
pub struct NotReplayed {
    /// The first body that was found.
    pub entity: Entity,
    /// The component's name, and what to do.
    pub message: String,
}

#[derive(Resource, Default)]
pub(crate) struct Reported(Vec<&'static str>);

#[derive(Default)]
pub(crate) struct Checks {
    next_on: Tick,
    /// How many checks in a row have found each body to be written.
    streaks: EntityHashMap<u32>,
}

type PlayersBody = Or<(With<Owner>, With<Owned>)>;

pub(crate) fn check<M: Blended>(
    mut commands: Commands,
    (tick, server, client): (ThisTick, Option<Res<NetServer>>, Option<Res<NetClient>>),
    bodies: Query<(Entity, &NetEntity, &M::Component), PlayersBody>,
    (mut reported, mut checks): (ResMut<Reported>, Local<Checks>),
) {
    let (name, now) = (type_name::<M::Component>(), tick.number());
    if (1..=CHECK_EVERY_TICKS).contains(&checks.next_on.since(now)) || reported.0.contains(&name) {
        return;
    }
    let earlier =
        std::mem::replace(&mut *checks, Checks { next_on: now + CHECK_EVERY_TICKS, ..Checks::default() }).streaks;
    for (entity, &NetEntity(id), value) in &bodies {
        let mut stepped = value.clone();
        M::edit(&mut stepped, |wire| match (&server, &client) {
            (Some(server), _) => server.get_into(id, wire),
            (None, client) => client.as_ref().is_some_and(|client| client.predicted_into(id, wire)),
        });
        if stepped != *value {
            checks.streaks.insert(entity, earlier.get(&entity).unwrap_or(&0) + 1);
        }
    }
    if let Some((&entity, _)) = checks.streaks.iter().find(|&(_, &streak)| streak >= CHECKS_IN_A_ROW) {
        let message = format!(
            "`{name}` of {entity} is predicted, but is moved by a system that a rollback does not replay, as in `FixedUpdate` or \
             `Update`: add that system to `Simulate` instead, with `With<Simulated>` in its query, and register the type with \
             `simulate`. What the player sets, such as a view angle, goes there in its input"
        );
        tracing::error!("{message}");
        reported.0.push(name);
        commands.trigger(NotReplayed { entity, message });
    }
}
