//! The client's methods for changing things: events, its own fields, and entities of its own.

use crate::base::{Bandwidth, MAX_CLIENT_MESSAGE_BYTES, NetId, Tick};
use crate::client::{Client, ClientNotice, Connection, Session, Status};
use crate::error::{SendError, SetError};
use crate::link::OrderedSender;
use crate::messages::{ValueHead, ValueMessage};
use crate::schema::{Event, Role};
use crate::value::{Replicate, View};

pub(super) fn check_room(message: &[u8], channel: &OrderedSender) -> Result<(), SendError> {
    if message.len() > MAX_CLIENT_MESSAGE_BYTES {
        return Err(SendError::TooLarge);
    }
    if channel.has_room_for(message) { Ok(()) } else { Err(SendError::Backlog) }
}

impl Client {
    /// Sends an event to the server. A reliable one arrives once, and in order with the others. It also
    /// comes back as [`ClientNotice::Sent`], for the game to predict what it does.
    pub fn send_event<E: Replicate>(&mut self, event: &E) -> Result<(), SendError> {
        self.queue_event(None, event)
    }

    /// Like [`send_event`](Self::send_event), but aimed at an entity. If by the time it arrives the entity
    /// is gone, or is not this player's to aim at, the server ignores it and counts that.
    pub fn send_event_at<E: Replicate>(&mut self, target: NetId, event: &E) -> Result<(), SendError> {
        if self.session.replicas.get(target).is_none_or(|shown| shown.is_local) {
            return Err(SendError::NoSuchTarget(target));
        }
        self.queue_event(Some(target), event)
    }

    fn queue_event<E: Replicate>(&mut self, target: Option<NetId>, event: &E) -> Result<(), SendError> {
        let Session { schema, notices, adjustments, connection, .. } = &mut self.session;
        let Connection { link, status: Status::Joined(_), .. } = connection else {
            return Err(SendError::NotJoined);
        };
        let (index, mut words) = (schema.require::<E>(Role::ClientEvent)?, Vec::new());
        schema.capture(&mut words, View::Others).counting(adjustments).run(event)?;
        let head = ValueHead::new(index, target, Tick(0));
        let message = ValueMessage::with_wire_ids(head, &words, schema, &mut Default::default())?;
        if !message.is_unreliable {
            check_room(&message.bytes, &link.ordered_out)?;
        }
        message.queue(link);
        notices.push_event(Event::new(index, target, words), ClientNotice::Sent);
        Ok(())
    }

    /// On a local entity, adds or changes a component.
    ///
    /// On one that this client owns, proposes the `from = owner` fields of `value` to the server, and ignores
    /// the others. They read back at once, until the server's answer replaces them. Equal values send nothing.
    pub fn set<T: Replicate>(&mut self, entity: NetId, value: &T) -> Result<(), SetError> {
        let Session { schema, replicas, adjustments, connection: Connection { link, status, .. }, .. } =
            &mut self.session;
        let (component, mut words) = (schema.require::<T>(Role::Component).map_err(SendError::from)?, Vec::new());
        let view = replicas.local_view(entity, component, schema).unwrap_or(View::Owner);
        schema.capture(&mut words, view).counting(adjustments).run(value).map_err(SendError::from)?;
        if replicas.set_local(entity, component, Some(&words), schema) {
            return Ok(());
        }
        if schema[component].from_owner.is_empty() {
            return Err(SetError::NothingToWrite(T::name()));
        }
        replicas.write((entity, component), &words, schema, |message| {
            matches!(status, Status::Joined(_)).then_some(()).ok_or(SendError::NotJoined)?;
            check_room(&message, &link.ordered_out)?;
            link.ordered_out.push_for_game(message);
            Ok(())
        })
    }

    /// Whether `T` has any `from = owner` field.
    pub fn can_write<T: Replicate>(&self) -> bool {
        let schema = &self.session.schema;
        schema.find::<T>(Role::Component).is_some_and(|component| !schema[component].from_owner.is_empty())
    }

    /// Makes an entity that exists on this client alone, and that is read like any other. It can have
    /// the components of the server's protocol, once the client has joined.
    pub fn spawn_local(&mut self) -> NetId {
        self.session.replicas.spawn_local()
    }

    /// Takes a component off a local entity. Returns false if the entity is not local.
    pub fn remove<T: Replicate>(&mut self, entity: NetId) -> bool {
        let Session { schema, replicas, .. } = &mut self.session;
        schema.find::<T>(Role::Component).is_some_and(|component| replicas.set_local(entity, component, None, schema))
    }

    /// Ends an entity that this client made, or that was torn away. Returns false for any other.
    pub fn despawn_local(&mut self, entity: NetId) -> bool {
        let Session { schema, replicas, notices, .. } = &mut self.session;
        replicas.despawn_local(entity, schema, notices)
    }

    /// Changes [`ClientConfig::downstream`](crate::ClientConfig::downstream).
    pub fn set_downstream(&mut self, downstream: impl Into<Option<Bandwidth>>) {
        self.session.connection.config.downstream = downstream.into();
    }
}
