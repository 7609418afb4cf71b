//! The server's methods for tools that look inside it.

use super::Server;
use crate::digest::{Digest, Digester};
use crate::ids::NetId;
use crate::link::Traffic;
use crate::replicate::Position;
use crate::schema::Role;
use crate::value::{Replicate, View};

impl Server {
    /// Every entity.
    pub fn entities(&self) -> impl Iterator<Item = NetId> {
        self.replicator.entities()
    }

    /// The quantised copy of a component, as it was last set. It has every field that anyone is sent, at its owner's precision.
    pub fn get<T: Replicate + Default>(&self, entity: NetId) -> Option<T> {
        let by_view = self.replicator.written(entity, self.schema.find::<T>(Role::Component)?)?;
        let (mut value, is_here) = (T::default(), |other| self.contains(other));
        for (view, words) in View::BOTH.into_iter().zip(by_view) {
            self.schema.restore(words, view).resolving(&is_here).keeping_hidden().update(&mut value);
        }
        Some(value)
    }

    /// Where an entity, or what owns or carries it, is [placed](Self::place).
    pub fn position(&self, entity: NetId) -> Option<Position> {
        self.replicator.position(entity)
    }

    /// The names of an entity's components, in the order that they were registered.
    pub fn component_names(&self, entity: NetId) -> impl Iterator<Item = &str> {
        let components: std::collections::BTreeSet<_> = self.replicator.components(entity).collect();
        let declared = components.into_iter().map(|component| &self.schema[component].declared);
        declared.filter(|declared| !declared.manner.is_hidden).map(|declared| declared.name.as_str())
    }

    /// The bytes in each direction by lane, type and field, over every connection that the server has had.
    pub fn traffic(&self) -> Traffic {
        let [sent, received] = self.connections.traffic().map(|counters| counters.flow(&self.schema));
        Traffic { sent, received }
    }

    /// Of the tick, the players, and every entity's owner and components. It reads them all.
    pub fn digest(&self) -> Digest {
        let mut digester = Digester::default();
        digester.add(self.tick().0);
        self.connections.players.keys().for_each(|player| digester.add(player.number()));
        self.replicator.digest(&mut digester);
        digester.finish()
    }
}
