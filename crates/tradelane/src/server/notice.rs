//! What a server tells its game.

use core::net::SocketAddr;

use crate::base::ClientId;
use crate::link::{BulkId, BulkTag};
use crate::messages::{Disconnect, FieldWrite, Refusal};
use crate::schema::Event;

/// Something that a server's game should know.
#[derive(Debug)]
#[non_exhaustive]
pub enum ServerNotice {
    /// A player is in the game. It may have left again by the time this is polled.
    Joined(ClientId),
    /// A player is out of the game. Its entities stay, with no owner.
    Left {
        /// The player.
        client: ClientId,
        /// Why.
        reason: Disconnect,
    },
    /// A player left, or was removed by a kick or a shutdown, and its connection closed before it had acked all that it
    /// was sent.
    Undelivered {
        /// The player, who has [left](Self::Left).
        client: ClientId,
        /// How many of its last reliable events, commands and settings may not have arrived.
        messages: usize,
    },
    /// A connection ended before it joined.
    Refused {
        /// Where it was from.
        address: Option<SocketAddr>,
        /// Why.
        reason: Refusal,
    },
    /// A player sent an event.
    Event {
        /// The sender.
        client: ClientId,
        /// What it sent.
        event: Event,
    },
    /// The server sent this event, which fires here too.
    Sent(Event),
    /// A player proposes new values for fields of its own. Pass it to [`Server::apply`](crate::Server::apply).
    Write(FieldWrite),
    /// A player's bulk payload has arrived.
    Bulk {
        /// The sender.
        client: ClientId,
        /// What it labelled the payload.
        tag: BulkTag,
        /// The whole payload.
        bytes: Vec<u8>,
    },
    /// A player cancelled a payload that had started to arrive.
    BulkCancelled {
        /// The sender.
        client: ClientId,
        /// What it labelled the payload.
        tag: BulkTag,
    },
    /// A bulk payload of the server's has arrived whole.
    BulkDelivered {
        /// The recipient.
        client: ClientId,
        /// The payload.
        id: BulkId,
        /// Its label.
        tag: BulkTag,
    },
}

/// A function that is shown each notice, with the server `S`.
pub(crate) type NoticeWatcher<S> = Box<dyn FnMut(&S, &ServerNotice) + Send + Sync>;

impl crate::base::Notice for ServerNotice {
    type Frequent = std::convert::Infallible;

    fn as_frequent(&self) -> Option<Self::Frequent> {
        None
    }

    fn from_frequent(never: Self::Frequent) -> Self {
        match never {}
    }
}
