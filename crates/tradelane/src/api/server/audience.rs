//! The server's methods for who owns and sees what. Changes take effect together, at the end of the tick.

use crate::base::{ClientId, ClientSlot, Hertz, MAX_VIEWPOINTS, NetId, Position, Room, Viewpoint};
use crate::error::EntityError;
use crate::server::{Filter, Owner, OwnerLink, Server, Sighting, Visibility};

#[inline]
fn check(is_allowed: bool, what: &'static str) -> Result<(), EntityError> {
    if is_allowed { Ok(()) } else { Err(EntityError::BadArgument(what)) }
}

impl Server {
    /// Gives an entity to a player, to another entity or to nobody. The player at the top of the chain
    /// sees it, is sent its owner-only fields, and alone may drive it or write to it.
    ///
    /// When the entity that owns it is despawned or torn away, it is hidden from everyone until this is
    /// called for it again, even with [`Owner::Nobody`].
    pub fn set_owner(&mut self, entity: NetId, owner: impl Into<Owner>) -> Result<(), EntityError> {
        let owner_link = match owner.into() {
            Owner::Nobody => OwnerLink::Nobody,
            Owner::Client(client) => OwnerLink::Client(self.slot_of(client)?),
            Owner::Entity(above) => OwnerLink::Entity(above),
            Owner::Within { entity, client } => {
                OwnerLink::Within(entity, client.map(|client| self.slot_of(client)).transpose()?)
            }
        };
        self.world.set_owner(entity, owner_link)
    }

    /// The player at the top of the entity's chain of ownership.
    pub fn owner(&self, entity: NetId) -> Option<ClientId> {
        self.world.owner(entity).map(|slot| self.peers[slot].id)
    }

    /// Says who sees an entity. To a client, entering its view is a spawn and leaving it a despawn.
    pub fn set_visibility(&mut self, entity: NetId, visibility: Visibility) -> Result<(), EntityError> {
        if let Visibility::Within { range } = visibility {
            check((1e-6..=1e15).contains(&range), "a range is from 1e-6 to 1e15")?;
        }
        self.world.set_visibility(entity, visibility)
    }

    /// Whether a player saw the entity at the end of the last tick.
    pub fn is_seen_by(&self, entity: NetId, client: ClientId) -> bool {
        self.slot_of(client).is_ok_and(|slot| self.world.is_seen_by(entity, slot))
    }

    /// The players who saw the entity at the end of the last tick.
    pub fn seen_by(&self, entity: NetId) -> impl Iterator<Item = ClientId> {
        self.world.watchers(entity).map(|slot| self.peers[slot].id)
    }

    /// Makes a player a viewer of the entity and of all that it owns, as when it opens a chest.
    pub fn add_viewer(&mut self, entity: NetId, client: ClientId) -> Result<(), EntityError> {
        self.world.set_viewer(entity, self.slot_of(client)?, true)
    }

    /// Undoes [`add_viewer`](Self::add_viewer).
    pub fn remove_viewer(&mut self, entity: NetId, client: ClientId) -> Result<(), EntityError> {
        self.world.set_viewer(entity, self.slot_of(client)?, false)
    }

    /// Removes all of the entity's own viewers.
    pub fn clear_viewers(&mut self, entity: NetId) -> Result<(), EntityError> {
        self.world.clear_viewers(entity)
    }

    /// Says where an entity is, for ranges and priorities. This is not sent to anyone. An entity that
    /// is not placed is wherever the nearest one above it in its chain is. One that is
    /// [attached](crate::AttachedTo) is wherever its parent is, whatever is said here.
    #[inline]
    pub fn place(&mut self, entity: NetId, position: impl Into<Position>) -> Result<(), EntityError> {
        let position = position.into();
        check(position.is_finite(), "a position is finite")?;
        self.world.place(entity, Some(position))
    }

    /// Undoes [`place`](Self::place), as when an item is picked up.
    pub fn unplace(&mut self, entity: NetId) -> Result<(), EntityError> {
        self.world.place(entity, None)
    }

    /// Says where a player sees from. With none, it is in range of nothing.
    pub fn set_viewpoints(&mut self, client: ClientId, viewpoints: &[Viewpoint]) -> Result<(), EntityError> {
        check(viewpoints.len() <= MAX_VIEWPOINTS, "a player has at most 16 viewpoints")?;
        check(
            viewpoints.iter().all(|viewpoint| !matches!(viewpoint, Viewpoint::At(point) if !point.is_finite())),
            "a position is finite",
        )?;
        self.slot_of(client).map(|slot| viewpoints.clone_into(&mut self.peers[slot].interest.viewpoints))
    }

    /// Hides an entity from every player who is not in `room`, even its owner. With `None` it is in the
    /// room of the nearest entity above it that has one, or else in none and so hidden from nobody.
    pub fn set_room(&mut self, entity: NetId, room: impl Into<Option<Room>>) -> Result<(), EntityError> {
        self.world.set_room(entity, room.into())
    }

    /// Puts a player in these rooms and no others. Its client drops all that it loses by this at once,
    /// and only then starts to show what it gains.
    pub fn set_rooms(&mut self, client: ClientId, rooms: impl IntoIterator<Item = Room>) -> Result<(), EntityError> {
        self.slot_of(client).map(|slot| self.peers[slot].interest.set_rooms(rooms.into_iter().collect()))
    }

    /// Lets the game forbid what would otherwise be seen, even by its owner. What is forbidden of an
    /// entity is forbidden of all that it owns. Filters add up, so that one part of a game cannot reveal what another hides.
    ///
    /// The filter is asked when an entity's audience is worked out, not on every tick. When its answers
    /// may have changed, call [`refilter_entity`](Self::refilter_entity) or [`refilter_client`](Self::refilter_client).
    pub fn set_filter(&mut self, filter: impl Fn(&Sighting) -> bool + Send + Sync + 'static) {
        self.change_filters().push(Box::new(filter));
    }

    /// Removes every [filter](Self::set_filter).
    pub fn clear_filters(&mut self) {
        self.change_filters().clear();
    }

    /// Asks the filter again about an entity, and all that it owns.
    pub fn refilter_entity(&mut self, entity: NetId) -> Result<(), EntityError> {
        self.world.recheck(entity)
    }

    /// Asks the filter again about all that a player might see. This visits every entity.
    pub fn refilter_client(&mut self, client: ClientId) -> Result<(), EntityError> {
        self.slot_of(client).map(|slot| self.peers[slot].interest.needs_full_check = true)
    }

    /// Sends an entity's changes to others than its owner at most this often. With `None`, at every send.
    pub fn set_send_rate(&mut self, entity: NetId, rate: impl Into<Option<Hertz>>) -> Result<(), EntityError> {
        self.world.live_mut(entity).map(|entity| entity.send_rate = rate.into())
    }

    /// When not every change fits in a client's budget, an entity of importance 2 is sent about twice as
    /// often as one of 1, the default, at the same distance.
    #[doc(alias("priority accumulator"))]
    pub fn set_importance(&mut self, entity: NetId, importance: f32) -> Result<(), EntityError> {
        check((0.001..=1000.0).contains(&importance), "an importance is from 0.001 to 1000")?;
        self.world.live_mut(entity).map(|entity| entity.importance = importance)
    }

    /// The filters. Every player is checked against them again at the end of the tick.
    fn change_filters(&mut self) -> &mut Vec<Filter> {
        self.peers.players_mut().for_each(|peer| peer.interest.needs_full_check = true);
        &mut self.interest.filters
    }

    fn slot_of(&self, client: ClientId) -> Result<ClientSlot, EntityError> {
        self.peers.players.get(&client).copied().ok_or(EntityError::NoSuchClient(client))
    }
}
