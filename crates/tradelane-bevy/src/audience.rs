//! The components that say who owns and sees an entity on the server. They take effect before it is first sent.

use std::collections::BTreeSet;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use tradelane::{ClientId, EntityError, Hertz, NetId, Position, Room, Server, Visibility};

use crate::changes::Changes;
use crate::entities::{NetEntities, NetEntity};
use crate::server::{NetServer, Replicated, report};

/// Gives an entity to a player. It stays when the player leaves, for the game to find what was theirs.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(pub ClientId);

/// Gives an entity to another, as an item to a chest. Without this or an [`Owner`], an entity belongs to
/// its `ChildOf` parent. While the other is not replicated, nothing is inherited from it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnedBy(pub Entity);

/// Who sees an entity. For a range, register a position with [`place_by`](crate::ReplicateApp::place_by).
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct NetVisibility(pub Visibility);

/// The players who view an entity and all that it owns, such as those with a chest open.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
pub struct Viewers(pub BTreeSet<ClientId>);

/// Hides an entity from players whose [`Rooms`](crate::Rooms) lack this one.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct InRoom(pub Room);

/// See [`Server::set_send_rate`].
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct SendRate(pub Hertz);

/// See [`Server::set_importance`].
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Importance(pub f32);

/// A component that is one of the engine's settings for its entity.
pub(crate) trait Setting: Component {
    fn apply(setting: Option<&Self>, server: &mut Server, entity: NetId) -> Result<(), EntityError>;
}

impl Setting for NetVisibility {
    fn apply(setting: Option<&Self>, server: &mut Server, entity: NetId) -> Result<(), EntityError> {
        // One that is refused must not leave the entity public.
        server.set_visibility(entity, Visibility::Owner)?;
        server.set_visibility(entity, setting.copied().unwrap_or_default().0)
    }
}

impl Setting for Viewers {
    fn apply(setting: Option<&Self>, server: &mut Server, entity: NetId) -> Result<(), EntityError> {
        server.clear_viewers(entity)?;
        // A player who has left may still be listed.
        setting.iter().flat_map(|viewers| &viewers.0).for_each(|&client| _ = server.add_viewer(entity, client));
        Ok(())
    }
}

impl Setting for InRoom {
    fn apply(setting: Option<&Self>, server: &mut Server, entity: NetId) -> Result<(), EntityError> {
        server.set_room(entity, setting.map(|room| room.0))
    }
}

impl Setting for SendRate {
    fn apply(setting: Option<&Self>, server: &mut Server, entity: NetId) -> Result<(), EntityError> {
        server.set_send_rate(entity, setting.map(|rate| rate.0))
    }
}

impl Setting for Importance {
    fn apply(setting: Option<&Self>, server: &mut Server, entity: NetId) -> Result<(), EntityError> {
        server.set_importance(entity, setting.map_or(1.0, |importance| importance.0))
    }
}

pub(crate) fn sync<S: Setting>(mut server: ResMut<NetServer>, mut changes: Changes<S>) {
    changes.for_each(|_, entity, setting| report(entity, S::apply(setting, &mut server, entity.0)));
}

/// Finds the position in a `T`.
#[derive(Resource)]
pub(crate) struct Locator<T: Component>(pub fn(&T) -> Position);

pub(crate) fn place<T: Component>(server: ResMut<NetServer>, locator: Res<Locator<T>>, mut changes: Changes<T>) {
    let (server, Locator(locate)) = (server.into_inner(), &*locator);
    changes.for_each(|_, entity, value| match value {
        Some(value) => report(entity, server.place(entity.0, locate(value))),
        None => report(entity, server.unplace(entity.0)),
    });
}

type Claims = (&'static NetEntity, Option<&'static Owner>, Option<&'static OwnedBy>, Option<&'static ChildOf>);
type Claimed = Or<(With<Owner>, With<OwnedBy>, With<ChildOf>)>;

pub(crate) fn sync_owners(
    mut server: ResMut<NetServer>,
    mut changes: (Changes<Owner>, Changes<OwnedBy>, Changes<ChildOf>),
    claims: Query<Claims, (With<Replicated>, Allow<Disabled>)>,
    claimants: Query<Entity, (Claimed, With<Replicated>, Allow<Disabled>)>,
    (entities, existing): (Res<NetEntities>, Query<(), Allow<Disabled>>),
    mut waiting: Local<BTreeSet<Entity>>,
) {
    let mut changed = if changes.0.has_newcomers() { std::mem::take(&mut *waiting) } else { BTreeSet::new() };
    changes.0.for_each(|entity, _, _| _ = changed.insert(entity));
    changes.1.for_each(|entity, _, _| _ = changed.insert(entity));
    changes.2.for_each(|entity, _, _| _ = changed.insert(entity));
    // An entity that has stopped replicating, but is still there, may be claimed again later.
    if entities.unlinked.iter().any(|&(_, entity)| existing.contains(entity)) {
        changed.extend(&claimants);
    }
    // All are let go first, so that two entities can swap places without a cycle on the way.
    claims.iter_many(&changed).for_each(|(entity, ..)| report(entity, server.set_owner(entity.0, None)));
    for claimant in changed {
        let Ok((entity, player, holder, parent)) = claims.get(claimant) else { continue };
        let above = holder.map(|holder| holder.0).or(parent.map(ChildOf::parent));
        let outcome = match (player, above.map(|above| claims.get(above))) {
            (Some(&Owner(client)), _) if server.player(client).is_some() => server.set_owner(entity.0, client),
            (None, Some(Ok((above, ..)))) => {
                server.set_owner(entity.0, above.0).or_else(|cause| server.hide(entity.0).and(Err(cause)))
            }
            (None, Some(Err(_))) => {
                waiting.insert(claimant);
                if holder.is_some() { server.hide(entity.0) } else { Ok(()) }
            }
            _ => Ok(()),
        };
        report(entity, outcome);
    }
}
