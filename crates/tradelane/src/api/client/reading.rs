//! The client's methods for reading the game's state.

use std::any::TypeId;
use std::time::Duration;

use crate::base::{Moment, NetId, Tick};
use crate::client::{Client, ShownEntity};
use crate::codec::{Digest, Digester};
use crate::schema::Role;
use crate::sim::Scene;
use crate::value::Replicate;

impl Client {
    /// Every entity that this client sees, and its local ones.
    pub fn entities(&self) -> impl Iterator<Item = NetId> {
        self.session.replicas.iter().map(|(entity, _)| entity)
    }

    /// Whether the entity is here.
    pub fn contains(&self, entity: NetId) -> bool {
        self.session.shown(entity).is_some()
    }

    /// The newest value from the server, with this client's pending writes and actions on top. Skipped fields are as in
    /// `T::default()`.
    pub fn get<T: Replicate + Default>(&self, entity: NetId) -> Option<T> {
        self.read(self.session.shown(entity)?)
    }

    /// Like [`get`](Self::get), but keeps the skipped fields of `value`. Returns false, and leaves
    /// it alone, if the entity has no `T`.
    pub fn get_into<T: Replicate>(&self, entity: NetId, value: &mut T) -> bool {
        self.session.shown(entity).is_some_and(|shown| self.read_into(shown, value))
    }

    /// Every entity that has a `T`, with the newest value from the server.
    pub fn iter<T: Replicate + Default>(&self) -> impl Iterator<Item = (NetId, T)> {
        self.session.replicas.iter().filter_map(|(entity, shown)| Some((entity, self.read(shown)?)))
    }

    /// The tick that the entity's components are from, ordered ones apart. It never goes back, and it
    /// stands still while the entity does.
    pub fn tick_of(&self, entity: NetId) -> Option<Tick> {
        self.session.shown(entity).map(|shown| shown.as_of)
    }

    /// Whether the server has given the entity to this client.
    pub fn owns(&self, entity: NetId) -> bool {
        self.session.shown(entity).is_some_and(ShownEntity::is_owned)
    }

    /// Whether the entity is on this client alone: made here, torn away, or provisional.
    pub fn is_local(&self, entity: NetId) -> bool {
        self.session.shown(entity).is_some_and(|shown| shown.is_local)
    }

    /// An entity of this client's that has a `T`, such as its player's body.
    pub fn owned<T: Replicate>(&self) -> Option<NetId> {
        let component = self.session.schema.find::<T>(Role::Component)?;
        self.session.replicas.owned().find(|(_, shown)| shown.get(component).is_some()).map(|(entity, _)| entity)
    }

    /// The world as it is to be drawn in this frame.
    ///
    /// What this client predicts is between its last two ticks, with corrections smoothed. Other interpolated
    /// components are played back a little late, and their entities appear and vanish as late. All else is the newest.
    #[doc(alias("interpolation", "interpolated", "jitter buffer"))]
    pub fn drawn(&self) -> Scene<'_> {
        self.session.drawn()
    }

    /// The time since the server's tick zero that an interpolated entity is drawn at, unless it is predicted. For
    /// one that has been despawned, there is a time until it has vanished.
    pub fn drawn_time_of(&self, entity: NetId) -> Option<Duration> {
        let rates = self.session.timing.rates().filter(|_| !self.session.predictor.predicts(entity))?;
        Some(self.session.interpolator.moment_of(entity, rates)?.since(Moment(0), rates.tick))
    }

    /// The server's settings of this type, if it has set them.
    pub fn settings<S: Replicate>(&self) -> Option<&S> {
        self.session.settings.get(&TypeId::of::<S>())?.get()
    }

    /// A digest of the tick, every entity's components, and the newest predicted state of each. It reads them all.
    pub fn digest(&self) -> Digest {
        let mut digester = Digester::default();
        digester.add(self.session.timing.tick.map_or(u64::MAX, |tick| tick.0));
        for (entity, shown) in self.session.replicas.iter() {
            digester.add_entity(entity);
            let components = shown.parts().into_iter().flat_map(|(state, _)| state.components());
            components.for_each(|component| digester.add_component(component));
        }
        for track in &self.session.predictor.tracks {
            digester.add_entity(track.entity);
            digester.add_component((track.component, track.state_after(track.newest())));
        }
        digester.finish()
    }

    fn read<T: Replicate + Default>(&self, shown: &ShownEntity) -> Option<T> {
        shown.get(self.session.schema.find::<T>(Role::Component)?)?;
        let mut value = T::default();
        self.read_into(shown, &mut value).then_some(value)
    }

    fn read_into<T: Replicate>(&self, shown: &ShownEntity, value: &mut T) -> bool {
        let (schema, is_here) = (&self.session.schema, |entity| self.contains(entity));
        let words = schema.find::<T>(Role::Component).and_then(|component| shown.get(component));
        words.map(|(words, view)| schema.restore(words, view).resolving(&is_here).update(value)).is_some()
    }
}
