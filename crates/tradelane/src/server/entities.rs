//! The server's methods for entities.

use super::Server;
use crate::error::EntityError;
use crate::ids::{ClientId, NetId};
use crate::predict::{Predicted, Step, restore_input};
use crate::replicate::{Seat, Visibility};
use crate::schema::Role;
use crate::value::{AssetAccess, Capture, Replicate, Restore, ValueError, View};

impl Server {
    /// Makes an entity with no components, which everyone sees. Clients are sent only how things
    /// stand at the end of a tick, so there is time to change that.
    pub fn spawn(&mut self) -> Result<NetId, EntityError> {
        self.replicator.spawn(self.ticker.write_tick())
    }

    /// Ends an entity. Its id is never used again.
    pub fn despawn(&mut self, entity: NetId) -> Result<(), EntityError> {
        self.replicator.despawn(entity)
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
        let [for_others, for_owner] = &self.words;
        self.replicator.set(entity, component, for_others, has_two_views.then_some(for_owner), self.ticker.write_tick())
    }

    /// Takes a component off an entity, if it has it.
    pub fn remove<T: Replicate>(&mut self, entity: NetId) -> Result<(), EntityError> {
        self.replicator.remove(entity, self.schema.require::<T>(Role::Component)?, self.ticker.write_tick())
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
        Restore::new(&self.words[View::Owner as usize], View::Owner, &self.schema.assets).keeping_hidden().update(body);
        self.set(entity, body)
    }

    /// Gives an entity to a player, or to nobody. The owner always sees it, is sent its owner-only
    /// fields, and alone may drive it.
    pub fn set_owner(&mut self, entity: NetId, owner: impl Into<Option<ClientId>>) -> Result<(), EntityError> {
        let seat = owner.into().map(|client| self.seat_of(client)).transpose()?;
        self.replicator.set_owner(entity, seat)
    }

    /// The player who owns the entity.
    pub fn owner(&self, entity: NetId) -> Option<ClientId> {
        self.replicator.owner(entity).map(|seat| self.connections[seat].id)
    }

    /// Says who sees an entity. To a client, entering its view is a spawn and leaving it a despawn.
    pub fn set_visibility(&mut self, entity: NetId, visibility: Visibility) -> Result<(), EntityError> {
        self.replicator.set_visibility(entity, visibility)
    }

    /// Lets a player see the entity whenever it has [`Visibility::Viewers`].
    pub fn add_viewer(&mut self, entity: NetId, client: ClientId) -> Result<(), EntityError> {
        self.replicator.set_viewer(entity, self.seat_of(client)?, true)
    }

    /// Undoes [`add_viewer`](Self::add_viewer).
    pub fn remove_viewer(&mut self, entity: NetId, client: ClientId) -> Result<(), EntityError> {
        self.replicator.set_viewer(entity, self.seat_of(client)?, false)
    }

    fn seat_of(&self, client: ClientId) -> Result<Seat, EntityError> {
        self.connections.players.get(&client).copied().ok_or(EntityError::NoSuchClient(client))
    }

    /// Leaves the words in `self.words[view]`.
    #[inline]
    pub(super) fn capture<T: Replicate>(&mut self, value: &T, view: View) -> Result<(), ValueError> {
        let assets = AssetAccess::Growing(&mut self.schema.assets);
        Capture::new(&mut self.words[view as usize], view, assets).counting(&mut self.adjustments).run(value)
    }
}
