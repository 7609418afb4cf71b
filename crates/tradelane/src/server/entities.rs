//! The server's methods for entities.

use super::Server;
use crate::error::EntityError;
use crate::ids::NetId;
use crate::predict::{Predicted, Step, restore_input};
use crate::replicate::FieldWrite;
use crate::schema::Role;
use crate::value::{AssetAccess, Capture, Handles, Replicate, ValueError, View};

impl Server {
    /// Makes an entity with no components, which everyone sees. Clients are sent only how things
    /// stand at the end of a tick, so there is time to change that.
    pub fn spawn(&mut self) -> Result<NetId, EntityError> {
        self.replicator.spawn(self.ticker.write_tick())
    }

    /// Ends an entity. Its id is never used again, and events that were aimed at it still arrive first.
    pub fn despawn(&mut self, entity: NetId) -> Result<(), EntityError> {
        self.replicator.despawn(entity, false)
    }

    /// Sends the entity, as it is now, to those who see it at the next send, and ends it here. Their
    /// copies stay as their own, as suits debris and tracers. It may have been spawned in this tick. What it
    /// owns does not go along: tear that away too.
    pub fn tear_away(&mut self, entity: NetId) -> Result<(), EntityError> {
        self.replicator.despawn(entity, true)
    }

    /// Whether the entity is live.
    pub fn contains(&self, entity: NetId) -> bool {
        self.replicator.contains(entity)
    }

    /// Adds or changes a component. All of it is compared with what was there once it is quantised,
    /// and only what differs is sent, so it is fine to set everything on every tick.
    #[inline]
    pub fn set<T: Replicate>(&mut self, entity: NetId, value: &T) -> Result<(), EntityError> {
        let component = self.schema.require::<T>(Role::Component)?;
        let has_two_views = self.schema[component].has_two_views;
        self.capture(value, View::Others)?;
        if has_two_views {
            self.capture(value, View::Owner)?;
        }
        let by_view = [&*self.words[0], &self.words[usize::from(has_two_views)]];
        self.replicator.set(entity, (component, &self.schema[component]), by_view, self.ticker.write_tick())
    }

    /// Takes a component off an entity, if it has it.
    pub fn remove<T: Replicate>(&mut self, entity: NetId) -> Result<(), EntityError> {
        let component = self.schema.require::<T>(Role::Component)?;
        self.replicator.remove(entity, (component, &self.schema[component]), self.ticker.write_tick())
    }

    /// Runs this tick for `body` with its owner's input, rounds it to the owner's precision, and
    /// [`set`](Self::set)s it. A body with no owner gets the default input.
    pub fn step<T: Predicted>(&mut self, entity: NetId, body: &mut T, context: &T::Context) -> Result<(), EntityError> {
        let input_type = self.schema.require::<T>(Role::Input)?;
        if !self.contains(entity) {
            return Err(EntityError::NoSuchEntity(entity));
        }
        let (tick, tick_rate) = (self.tick(), self.tick_rate());
        let queues = self.replicator.owner(entity).map(|seat| &mut self.connections[seat].inputs);
        let given = queues.and_then(|queues| queues.take(entity, input_type, tick, tick_rate));
        let input =
            restore_input::<T>(given.unwrap_or(self.schema[input_type].default_words(View::Others)), &self.schema);
        body.step(&input, &mut Step::new(tick, tick_rate, context));

        self.capture(body, View::Owner)?;
        self.schema.restore(&self.words[View::Owner as usize], View::Owner).keeping_hidden().update(body);
        self.set(entity, body)
    }

    /// Puts an owner's proposed fields into the game's own `value`, each if its validator agrees, and
    /// [`set`](Self::set)s it. Returns whether all were accepted. Do this in the frame that the notice came:
    /// at the next send the owner is told how the entity stands, and takes that as the answer.
    pub fn apply<T: Replicate>(&mut self, write: &FieldWrite, value: &mut T) -> Result<bool, EntityError> {
        if !write.component.is::<T>() {
            return Err(EntityError::BadArgument("a write is applied to the component that it names"));
        }
        let is_still_owner = self.owner(write.entity) == Some(write.client);
        let is_accepted =
            is_still_owner && write.apply_to(value, &self.schema, &|entity| self.is_seen_by(entity, write.client));
        self.set(write.entity, value).map(|()| is_accepted)
    }

    /// For a binding to a game engine: what [`HandleRef`](crate::HandleRef) fields are mapped by.
    pub fn handles(&mut self) -> &mut Handles {
        &mut self.schema.handles
    }

    /// Leaves the words in `self.words[view]`.
    #[inline]
    pub(super) fn capture<T: Replicate>(&mut self, value: &T, view: View) -> Result<(), ValueError> {
        let assets = AssetAccess::Growing(&mut self.schema.assets);
        Capture::new(&mut self.words[view as usize], view, assets)
            .mapping(&self.schema.handles)
            .counting(&mut self.adjustments)
            .run(value)
    }
}
