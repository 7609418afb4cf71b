//! The client's methods for reading the game's state.

use std::any::TypeId;

use super::Client;
use crate::ids::NetId;
use crate::predict::Predicted;
use crate::replicate::Shown;
use crate::schema::Role;
use crate::time::Tick;
use crate::value::{Replicate, Restore, View};

impl Client {
    /// Every entity that this client sees.
    pub fn entities(&self) -> impl Iterator<Item = NetId> {
        self.session.mirror.iter().map(|(entity, _)| entity)
    }

    /// Whether this client sees the entity.
    pub fn contains(&self, entity: NetId) -> bool {
        self.session.mirror.get(entity).is_some()
    }

    /// The newest value from the server.
    pub fn get<T: Replicate>(&self, entity: NetId) -> Option<T> {
        self.words_of::<T>(self.session.mirror.get(entity)?).map(Restore::build)
    }

    /// Like [`get`](Self::get), but keeps the skipped fields of `value`. Returns false, and leaves
    /// it alone, if the entity has no `T`.
    pub fn get_into<T: Replicate>(&self, entity: NetId, value: &mut T) -> bool {
        let words = self.session.mirror.get(entity).and_then(|shown| self.words_of::<T>(shown));
        words.map(|words| words.update(value)).is_some()
    }

    /// Every entity that has a `T`, with the newest value from the server.
    pub fn iter<T: Replicate>(&self) -> impl Iterator<Item = (NetId, T)> {
        self.session.mirror.iter().filter_map(|(entity, shown)| Some((entity, self.words_of::<T>(shown)?.build())))
    }

    /// The tick that all of the entity's components are from. It never goes back, and it stands
    /// still while the entity does.
    pub fn tick_of(&self, entity: NetId) -> Option<Tick> {
        self.session.mirror.get(entity).map(|shown| shown.as_of)
    }

    /// Whether the entity is this client's.
    pub fn owns(&self, entity: NetId) -> bool {
        self.session.mirror.get(entity).is_some_and(|shown| shown.view == View::Owner)
    }

    /// An entity of this client's that has a `T`, such as its player's body.
    pub fn owned<T: Replicate>(&self) -> Option<NetId> {
        let mut owned = self.session.mirror.iter().filter(|(_, shown)| shown.view == View::Owner);
        owned.find(|(_, shown)| self.words_of::<T>(shown).is_some()).map(|(entity, _)| entity)
    }

    /// The body after the last [`predict`](Self::predict), for as long as it is being predicted.
    pub fn predicted<T: Predicted>(&self, body: NetId) -> Option<&T> {
        self.session.predictor.state(body)
    }

    /// The server's settings of this type, if it has set them.
    pub fn settings<S: Replicate>(&self) -> Option<&S> {
        self.session.settings.get(&TypeId::of::<S>())?.downcast_ref()
    }

    fn words_of<'a, T: Replicate>(&'a self, shown: &'a Shown) -> Option<Restore<'a>> {
        let schema = &self.session.schema;
        Some(Restore::new(shown.snapshot.get(schema.find::<T>(Role::Component)?)?, shown.view, &schema.assets))
    }
}
