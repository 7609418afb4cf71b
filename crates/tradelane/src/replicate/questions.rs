//! What the game's predicates and its filter are shown.

use super::entity::Entity;
use super::versions::Versions;
use crate::ids::{ClientId, NetId};
use crate::schema::{Role, Schema};
use crate::value::{Replicate, View};

/// The server's quantised copy of the world.
#[derive(Clone, Copy)]
pub(super) struct Copies<'a> {
    pub entities: &'a [Entity],
    pub versions: &'a Versions,
    pub schema: &'a Schema,
}

impl<'a> Copies<'a> {
    fn words<T: Replicate>(self, id: NetId) -> Option<[&'a [i64]; 2]> {
        let entity = self.entities.get(id.index as usize).filter(|entity| entity.is_present() && entity.id == id)?;
        entity.written_by_view(self.schema.find::<T>(Role::Component)?, self.versions)
    }

    fn get<T: Replicate>(self, id: NetId) -> Option<T> {
        let [others, owner] = self.words::<T>(id)?;
        let mut value = self.schema.restore(others, View::Others).build();
        self.schema.restore(owner, View::Owner).keeping_hidden().update(&mut value);
        Some(value)
    }
}

/// What a field's `#[replicate(when = ...)]` predicate decides by.
///
/// ```
/// use tradelane::{Condition, Replicate};
///
/// #[derive(Replicate, Default)]
/// struct Falling;
///
/// #[derive(Replicate, Default)]
/// struct Crate {
///     #[replicate(step = 0.01, when = is_not_falling)]
///     position: [f32; 3],
/// }
///
/// fn is_not_falling(condition: &Condition) -> bool {
///     condition.is_first || !condition.has::<Falling>()
/// }
/// ```
///
/// The predicate runs before a send if any of the entity's components has changed, so it should depend
/// on nothing else. While it is false, a client keeps the last value that reached it, or the default
/// if none did. When it turns true, the value is sent. A field that would be sent later is also sent first.
#[non_exhaustive]
pub struct Condition<'a> {
    /// Whether this is for a client that does not have the component yet.
    pub is_first: bool,
    /// Whether it is for the entity's owner.
    pub is_owner: bool,
    pub(super) entity: NetId,
    pub(super) copies: Copies<'a>,
}

impl Condition<'_> {
    /// One of the entity's components, as [`Server::get`](crate::Server::get) gives it.
    pub fn get<T: Replicate>(&self) -> Option<T> {
        self.copies.get(self.entity)
    }

    /// Whether the entity has a `T`.
    pub fn has<T: Replicate>(&self) -> bool {
        self.copies.words::<T>(self.entity).is_some()
    }
}

/// A client that has a reason to see an entity, for [`Server::set_filter`](crate::Server::set_filter) to judge.
#[non_exhaustive]
pub struct Sighting<'a> {
    /// Who would see.
    pub client: ClientId,
    /// What it would see.
    pub entity: NetId,
    pub(super) copies: Copies<'a>,
}

impl Sighting<'_> {
    /// A component of any entity, as [`Server::get`](crate::Server::get) gives it.
    pub fn get<T: Replicate>(&self, entity: NetId) -> Option<T> {
        self.copies.get(entity)
    }
}

pub(crate) type Filter = Box<dyn Fn(&Sighting) -> bool + Send + Sync>;
