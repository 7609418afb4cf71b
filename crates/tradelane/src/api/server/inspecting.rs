//! The server's methods for tools that look inside it.

use std::collections::BTreeSet;

use crate::base::{NetId, Position};
use crate::codec::{Digest, Digester};
use crate::link::Traffic;
use crate::schema::Role;
use crate::server::Server;
use crate::value::{Adjusted, Replicate, View};

/// Counts of what a server holds and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerStats {
    /// Live entities.
    pub entities: usize,
    /// Versions of them that are kept: the newest, clients' baselines, and those in flight.
    #[doc(hidden)]
    pub versions: usize,
    /// Records encoded so far. One serves every client that has the same baseline.
    pub records_encoded: u64,
    /// Records put in packets so far.
    pub records_sent: u64,
    /// Entities, watchers and distances that sends have dealt with so far.
    #[doc(hidden)]
    pub work: u64,
    /// Events that did not go to a player whom they named, because it did not see their target.
    pub events_without_target: u64,
    /// Notices lost to [`MAX_UNPOLLED_BYTES`](crate::limits::MAX_UNPOLLED_BYTES).
    pub notices_dropped: u64,
}

impl Server {
    /// How many clients are connected, counting those that are still joining or already leaving.
    pub fn connection_count(&self) -> usize {
        self.peers.len()
    }

    /// Counts of what the server holds and has done. It walks the world, so do not call it for each entity.
    pub fn stats(&self) -> ServerStats {
        let outbox_work: u64 = self.peers.iter().map(|peer| peer.outbox.visits).sum();
        ServerStats {
            entities: self.world.live_count(),
            versions: self.world.versions.live() + self.history.states_kept(),
            records_encoded: self.encoder.encoded(),
            records_sent: self.encoder.records_sent(),
            work: self.interest.work() + self.publisher.work() + outbox_work,
            events_without_target: self.events.without_target,
            notices_dropped: self.notices.dropped,
        }
    }

    /// The fields, as `Type.field`, whose values have been clamped or were not numbers.
    pub fn adjusted(&self) -> impl Iterator<Item = (&'static str, Adjusted)> {
        self.quantiser.adjustments.iter()
    }

    /// Every entity.
    pub fn entities(&self) -> impl Iterator<Item = NetId> {
        self.world.iter().map(|entity| entity.id)
    }

    /// The quantised copy of a component, as it was last set. It has every field that anyone is sent, at its owner's precision.
    pub fn get<T: Replicate + Default>(&self, entity: NetId) -> Option<T> {
        let by_view =
            self.world.get(entity)?.written_by_view(self.schema.find::<T>(Role::Component)?, &self.world.versions)?;
        let (mut value, is_here) = (T::default(), |other| self.contains(other));
        for (view, words) in View::BOTH.into_iter().zip(by_view) {
            self.schema.restore(words, view).resolving(&is_here).keeping_hidden().update(&mut value);
        }
        Some(value)
    }

    /// Where an entity, or what owns or carries it, is [placed](Self::place).
    pub fn position(&self, entity: NetId) -> Option<Position> {
        self.world.position(entity)
    }

    /// The names of an entity's components, in the order that they were registered.
    pub fn component_names(&self, entity: NetId) -> impl Iterator<Item = &str> {
        let components: BTreeSet<_> = self.world.components(entity).collect();
        let declared = components.into_iter().map(|component| &self.schema[component].declared);
        declared.filter(|declared| !declared.flags.is_hidden).map(|declared| declared.name.as_str())
    }

    /// The bytes in each direction by lane, type and field, over every connection that the server has had.
    pub fn traffic(&self) -> Traffic {
        let [sent, received] = self.peers.traffic().map(|counters| counters.flow(&self.schema));
        Traffic { sent, received }
    }

    /// A digest of the tick, the players, and every entity's owner and components. It reads them all.
    pub fn digest(&self) -> Digest {
        let mut digester = Digester::default();
        digester.add(self.tick().0);
        self.peers.players.keys().for_each(|player| digester.add(player.number()));
        self.world.digest(&mut digester);
        digester.finish()
    }
}
