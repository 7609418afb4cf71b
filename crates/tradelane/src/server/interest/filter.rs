//! The game's own veto on what a client sees.

use crate::base::{ClientId, NetId};
use crate::value::{ComponentReader, Replicate};

/// A client that has a reason to see an entity, for [`Server::set_filter`](crate::Server::set_filter) to judge.
#[non_exhaustive]
#[doc(alias("relevancy"))]
pub struct Sighting<'a> {
    /// The client that would see the entity.
    pub client: ClientId,
    /// The entity that would be seen.
    pub entity: NetId,
    pub(super) components: &'a dyn ComponentReader,
}

impl Sighting<'_> {
    /// A component of any entity, as [`Server::get`](crate::Server::get) gives it.
    pub fn get<T: Replicate>(&self, entity: NetId) -> Option<T> {
        self.components.get(entity)
    }
}

pub(crate) type Filter = Box<dyn Fn(&Sighting) -> bool + Send + Sync>;
