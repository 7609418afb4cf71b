//! A client's methods, grouped by topic. This file has the main loop.

mod actions;
mod bulk;
mod predicting;
mod reading;
mod rollback;
mod simulation;
mod ticking;
mod writing;

use crate::api::protocol::Protocol;
use crate::base::{Time, Transport};
use crate::client::{Client, ClientConfig, ClientNotice, Session, Status};
use crate::error::SetupError;
use crate::link::{LinkStats, Traffic};
use crate::messages::Disconnect;
use crate::schema::ProtocolError;
use crate::value::Adjusted;

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("status", &self.status()).field("tick", &self.tick()).finish_non_exhaustive()
    }
}

impl Client {
    /// A client that starts joining the server at the other end of `transport`.
    pub fn new(protocol: Protocol, config: ClientConfig, transport: impl Transport) -> Result<Self, SetupError> {
        let session = Session::new(protocol.declarations, config, transport.overhead_bytes().is_some())?;
        Ok(Self { transport: Box::new(transport), session })
    }

    /// What the transport has declared about the way to the server, or the defaults until it has connected. In a browser,
    /// [`PathKind::Reliable`](crate::PathKind::Reliable) means that the client has fallen back to a WebSocket.
    pub fn path(&self) -> crate::base::PathProperties {
        self.session.connection.link.path
    }

    /// Sets the time, and reads all that the transport has. Time that goes backwards stands still.
    pub fn receive(&mut self, now: impl Into<Time>) {
        self.session.receive(now.into(), self.transport.as_mut());
    }

    /// The next notice, oldest first.
    pub fn poll(&mut self) -> Option<ClientNotice> {
        self.session.poll()
    }

    /// Ends the frame, and sends whatever is due.
    pub fn send(&mut self) {
        self.session.send(self.transport.as_mut());
        self.transport.flush();
    }

    /// Leaves the game. Keep the main loop going until [`is_drained`](Self::is_drained), so that the server gets the
    /// last events and does not wait for a timeout. That takes a round trip or two, and longer while a slow link
    /// [makes progress](crate::limits::MAX_FLUSH_STALL) with them. If it stops, [`ClientNotice::Undelivered`] says so.
    pub fn disconnect(&mut self) {
        self.session.end(Disconnect::Left.into());
    }

    /// Whether the connection has ended and there is nothing more to send.
    pub fn is_drained(&self) -> bool {
        self.session.connection.is_closed()
    }

    /// Adds modules and types, ahead of a server that takes them on in mid-game. A type that is in use can be tuned, but any
    /// other change to it is an error.
    pub fn extend_protocol(&mut self, more: Protocol) -> Result<(), ProtocolError> {
        self.session.tables.extend(&mut self.session.schema, more.declarations)
    }

    /// Whether the client is in the game, or why not.
    pub fn status(&self) -> &Status {
        &self.session.connection.status
    }

    /// The round trip, loss and byte totals, as the client sees them.
    pub fn link(&self) -> LinkStats {
        self.session.connection.link.stats()
    }

    /// The bytes in each direction by lane, type and field.
    pub fn traffic(&self) -> Traffic {
        self.session.connection.link.traffic(&self.session.schema)
    }

    /// The fields of inputs, events and writes, as `Type.field`, whose values were clamped or not numbers.
    pub fn adjusted(&self) -> impl Iterator<Item = (&'static str, Adjusted)> {
        self.session.adjustments.iter()
    }

    /// Unreliable events that were dropped because their target, type or asset names were not here.
    pub fn events_without_target(&self) -> u64 {
        self.session.events_without_target
    }

    /// Notices lost to [`MAX_UNPOLLED_BYTES`](crate::limits::MAX_UNPOLLED_BYTES).
    pub fn notices_dropped(&self) -> u64 {
        self.session.notices.dropped
    }
}
