//! The server's methods for entities.

use crate::base::NetId;
use crate::codec::TypeIndex;
use crate::error::EntityError;
use crate::messages::FieldWrite;
use crate::schema::Role;
use crate::server::Server;
use crate::value::{Replicate, ValueError, View};

impl Server {
    /// Makes an entity with no components, which everyone sees. Clients are sent only how things
    /// stand at the end of a tick, so there is time to change that.
    pub fn spawn(&mut self) -> Result<NetId, EntityError> {
        self.world.spawn(self.ticker.write_tick())
    }

    /// Ends an entity. Its id is never used again, and events that were aimed at it still arrive first.
    pub fn despawn(&mut self, entity: NetId) -> Result<(), EntityError> {
        self.end_entity(entity, false)
    }

    /// Sends the entity, as it is now, to those who see it as this tick ends, and ends it here. Their
    /// copies stay as their own, as suits debris and tracers. It may have been spawned in this tick. What it
    /// owns does not go along: tear that away too.
    pub fn tear_away(&mut self, entity: NetId) -> Result<(), EntityError> {
        self.end_entity(entity, true)
    }

    fn end_entity(&mut self, entity: NetId, is_torn_away: bool) -> Result<(), EntityError> {
        let pose = self.world.has_children(entity).then(|| self.scene().pose(entity)).flatten();
        pose.inspect(|&pose| self.before_step.lose_parent(entity, pose));
        // The index finds what is attached through its parent, which is about to go.
        let children = self.world.get(entity).into_iter().flat_map(|entity| entity.audience.children());
        children.for_each(|&child| self.before_step.positions.note_write(child));
        self.world.despawn(entity, is_torn_away)
    }

    /// Whether the entity is live.
    pub fn contains(&self, entity: NetId) -> bool {
        self.world.contains(entity)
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
        self.set_captured(entity, component, [View::Others, if has_two_views { View::Owner } else { View::Others }])
    }

    /// Writes the words that are in the quantiser. `captured` says, by view, which of its buffers has them.
    #[inline(always)]
    pub(in crate::api) fn set_captured(
        &mut self,
        entity: NetId,
        component: TypeIndex,
        captured: [View; 2],
    ) -> Result<(), EntityError> {
        let (registered, by_view) = (&self.schema[component], captured.map(|view| self.quantiser.words(view)));
        self.world.set(entity, (component, registered), by_view, self.ticker.write_tick())?;
        if registered.declared.pose.is_some() {
            self.before_step.positions.note_write(entity.index);
        }
        Ok(())
    }

    /// Takes a component off an entity, if it has it.
    pub fn remove<T: Replicate>(&mut self, entity: NetId) -> Result<(), EntityError> {
        let component = self.schema.require::<T>(Role::Component)?;
        self.world.remove(entity, (component, &self.schema[component]), self.ticker.write_tick())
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

    /// Quantises a value, and leaves the words in the quantiser.
    #[inline]
    pub(in crate::api) fn capture<T: Replicate>(&mut self, value: &T, view: View) -> Result<(), ValueError> {
        self.quantiser.start(view, &mut self.schema).run(value)
    }
}
