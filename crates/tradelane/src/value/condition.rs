//! A conditional field's predicate's read access to the server's entities.

use std::any::TypeId;

use super::Replicate;
use super::restore::Restore;
use crate::base::NetId;

/// The server's quantised copy of every entity, for a game's predicates and filters to read.
pub(crate) trait ComponentReader: Sync {
    /// A component in the view of others, and in that of its owner.
    fn read(&self, entity: NetId, component: TypeId) -> Option<[Restore<'_>; 2]>;
}

impl dyn ComponentReader + '_ {
    /// A component with the fields of both views.
    pub fn get<T: Replicate>(&self, entity: NetId) -> Option<T> {
        let [others, owner] = self.read(entity, TypeId::of::<T>())?;
        let mut value = others.build();
        owner.keeping_hidden().update(&mut value);
        Some(value)
    }
}

/// The argument of a field's `#[replicate(when = ...)]` predicate.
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
/// if none did. When it turns true, the value is sent. If it is true without `is_first`, the field is also in the first send.
#[non_exhaustive]
pub struct Condition<'a> {
    /// Whether this is for a client that does not have the component yet.
    pub is_first: bool,
    /// Whether this is for the entity's owner.
    pub is_owner: bool,
    pub(crate) entity: NetId,
    pub(crate) components: &'a dyn ComponentReader,
}

impl Condition<'_> {
    /// One of the entity's components, as [`Server::get`](crate::Server::get) gives it.
    pub fn get<T: Replicate>(&self) -> Option<T> {
        self.components.get(self.entity)
    }

    /// Whether the entity has a `T`.
    pub fn has<T: Replicate>(&self) -> bool {
        self.components.read(self.entity, TypeId::of::<T>()).is_some()
    }
}
