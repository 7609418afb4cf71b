//! The server's methods for events.

use std::collections::BTreeSet;

use crate::base::{ClientId, NetId};
use crate::error::SendError;
use crate::messages::ValueHead;
use crate::schema::{Role, To};
use crate::server::Server;
use crate::value::{Replicate, View};

impl Server {
    /// Sends an event with the next state. A reliable one arrives once, and in order with the others.
    ///
    /// If the one player that it is for has no room in its backlog, that is an error. If it is for
    /// many, a player without room is disconnected. The event also comes back as [`Sent`](crate::ServerNotice::Sent).
    pub fn send_event<E: Replicate>(&mut self, to: impl Into<To>, event: &E) -> Result<(), SendError> {
        self.queue_event(None, to.into(), event)
    }

    /// Like [`send_event`](Self::send_event), but aimed at an entity. It arrives after the entity's spawn
    /// and before its despawn, even if both are in this tick. A player that is named in `to`, but does
    /// not see the entity, gets nothing, and that counts in [`ServerStats`](crate::ServerStats).
    pub fn send_event_at<E: Replicate>(
        &mut self,
        target: NetId,
        to: impl Into<To>,
        event: &E,
    ) -> Result<(), SendError> {
        if !self.contains(target) {
            return Err(SendError::NoSuchTarget(target));
        }
        self.queue_event(Some(target), to.into(), event)
    }

    /// Like [`send_event`](Self::send_event) to all, for some players only. It is coded once. Any who have left are
    /// passed over.
    pub fn send_event_among<E: Replicate>(
        &mut self,
        players: impl IntoIterator<Item = ClientId>,
        event: &E,
    ) -> Result<(), SendError> {
        self.queue_event(None, To::All, event)?;
        let among = BTreeSet::from_iter(players).into_iter().collect();
        self.events.pending.last_mut().expect("it has just been queued").among = Some(among);
        Ok(())
    }

    fn queue_event<E: Replicate>(&mut self, target: Option<NetId>, to: To, event: &E) -> Result<(), SendError> {
        let to = match to {
            To::Owner => To::Client(target.and_then(|target| self.owner(target)).ok_or(SendError::NoOwner)?),
            other => other,
        };
        let index = self.schema.require::<E>(Role::ServerEvent)?;
        self.capture(event, View::Others)?;
        self.queue_captured(ValueHead::new(index, target, self.ticker.write_tick()), to)
    }
}
