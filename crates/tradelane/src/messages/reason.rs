//! Why a player could not join, or is no longer in the game. Each displays as a sentence for that
//! player, with the peer's own words made safe to print.

use super::referral::Referral;
use crate::base::{CloseCause, Printable, clip};
use crate::codec::Malformed;
use crate::schema::Mismatch;
use crate::value::Replicate;

/// Each text in a reason is cut to this on the wire, so that three fit in a datagram.
const MAX_TEXT_BYTES: usize = 320;
/// All of one reason's texts, which leaves room for the rest in the shortest datagram.
const MAX_TOTAL_TEXT_BYTES: usize = crate::base::limits::MIN_DATAGRAM_BYTES - 80;
const _: () = assert!(3 * Referral::MAX_TEXT_BYTES == MAX_TOTAL_TEXT_BYTES);

/// Why a player could not join.
#[derive(Replicate, Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The server has as many players as it takes.
    #[error("the server is full")]
    Full,
    /// The client and the server are not the same game.
    #[error("the game differs from the server's: {0}")]
    Mismatch(Mismatch),
    /// Joining took longer than the timeout.
    #[error("joining timed out: check the address, and that the server is running")]
    TimedOut,
    /// The server is not the one that the client trusts.
    #[error(
        "the server's key is {}, not {}: it has a new key, or someone is posing as it",
        Printable(found),
        Printable(expected)
    )]
    WrongServerKey {
        /// The fingerprint that the client trusts.
        expected: String,
        /// The fingerprint of the key that the server showed.
        found: String,
    },
    /// The server's login hook said no, in these words.
    #[error("the server refused the login: {}", Printable(.0))]
    Login(String),
    /// The connection ended part of the way through.
    #[error("could not join: {0}")]
    Interrupted(Disconnect),
    /// The server dropped a [`PendingLogin`](crate::PendingLogin) with no answer, as when its backend is down.
    #[error("the server cannot check logins just now: try again later")]
    Unavailable,
    /// The server cannot take the player yet, for this reason.
    #[error("{}: try again later", Printable(.0))]
    Later(String),
    /// Another server has the player's character. [`Rejoin`](crate::Rejoin) goes there.
    #[error("your character is in {}", Printable(&.0.world))]
    Elsewhere(Referral),
}

/// Why a player is no longer in the game.
#[derive(Replicate, Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Disconnect {
    /// The client chose to go.
    #[error("left the game")]
    Left,
    /// The server stopped on purpose.
    #[error("the server shut down")]
    Shutdown,
    /// Nothing got through for the length of the timeout, or the transport lost the peer.
    #[error("the connection was lost")]
    Lost,
    /// The game removed the player, in these words.
    #[error("removed from the server: {}", Printable(.0))]
    Kicked(String),
    /// Reliable data piled up faster than the connection took it, or never got through while other packets did.
    #[error("the connection is too slow for this game")]
    TooSlow,
    /// The client's packets came for the length of the timeout, and acked nothing.
    #[error("nothing from the server was acknowledged, so the connection seems to work one way only")]
    NoAcks,
    /// The client did something that no honest client does.
    #[error("cut off for {0}")]
    Misbehaved(Offence),
    /// The server took on a module or a type in mid-game that the client does not match.
    #[error("the game now differs from the server's: {0}")]
    Mismatch(Mismatch),
    /// One side could not decode what the other sent.
    #[error("the connection carried bad data: {}", Printable(.0))]
    BadData(String),
    /// The transport failed, in these words.
    #[error("the network failed: {}", Printable(.0))]
    Network(String),
    /// The server stopped on purpose, and its players should [wait for it](crate::Rejoin).
    #[error("the server shut down, and may be back soon")]
    Restarting,
    /// The server has [handed the player over](crate::Server::begin_handover) to another. [`Rejoin`](crate::Rejoin) goes there.
    #[error("the game goes on in {}", Printable(&.0.world))]
    HandedOver(Referral),
}

impl Disconnect {
    /// Whether the server has chosen it, and so first delivers the player's last events.
    pub(crate) fn is_orderly(&self) -> bool {
        matches!(self, Self::Kicked(_) | Self::Shutdown | Self::Restarting | Self::HandedOver(_))
    }
}

/// What a client was cut off for.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Offence {
    /// It went beyond [`MAX_DATAGRAMS_PER_SEND`](crate::limits::MAX_DATAGRAMS_PER_SEND).
    #[error("sending too many packets")]
    PacketFlood,
    /// It went beyond [`max_client_messages_per_s`](crate::ServerConfig::max_client_messages_per_s).
    #[error("sending too many events, writes and actions")]
    MessageFlood,
    /// It went beyond [`LIE_BURST`](crate::limits::LIE_BURST).
    #[error("sending again and again what is not its to send")]
    Lies,
}

/// Why a connection ended, before or after joining.
#[derive(Replicate, Clone, Debug, PartialEq)]
pub(crate) enum Ending {
    Refused(Refusal),
    Disconnected(Disconnect),
}

impl Ending {
    /// The reason to report to a client that had not joined.
    pub fn into_refusal(self) -> Refusal {
        match self {
            Self::Refused(refusal) => refusal,
            Self::Disconnected(Disconnect::Mismatch(mismatch)) => Refusal::Mismatch(mismatch),
            Self::Disconnected(reason) => Refusal::Interrupted(reason),
        }
    }

    /// The reason to report to a client that had joined.
    pub fn into_disconnect(self) -> Disconnect {
        match self {
            Self::Disconnected(reason) | Self::Refused(Refusal::Interrupted(reason)) => reason,
            Self::Refused(Refusal::Mismatch(mismatch)) => Disconnect::Mismatch(mismatch),
            Self::Refused(_) => Disconnect::Lost,
        }
    }

    pub(super) fn clipped(mut self) -> Self {
        let texts = match &mut self {
            Self::Refused(Refusal::Mismatch(mismatch)) => mismatch.texts(),
            Self::Refused(Refusal::WrongServerKey { expected, found }) => vec![expected, found],
            Self::Refused(Refusal::Login(text) | Refusal::Later(text)) => vec![text],
            Self::Refused(Refusal::Elsewhere(referral)) => referral.texts(),
            Self::Refused(Refusal::Full | Refusal::TimedOut | Refusal::Unavailable) => Vec::new(),
            Self::Refused(Refusal::Interrupted(reason)) | Self::Disconnected(reason) => match reason {
                Disconnect::Mismatch(mismatch) => mismatch.texts(),
                Disconnect::HandedOver(referral) => referral.texts(),
                Disconnect::Kicked(text) | Disconnect::BadData(text) | Disconnect::Network(text) => vec![text],
                Disconnect::Left
                | Disconnect::Shutdown
                | Disconnect::Restarting
                | Disconnect::Lost
                | Disconnect::TooSlow => Vec::new(),
                Disconnect::NoAcks | Disconnect::Misbehaved(_) => Vec::new(),
            },
        };
        let most_bytes = MAX_TEXT_BYTES.min(MAX_TOTAL_TEXT_BYTES / texts.len().max(1));
        texts.into_iter().for_each(|text| clip(text, most_bytes));
        self
    }
}

impl From<Refusal> for Ending {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Disconnect> for Ending {
    fn from(reason: Disconnect) -> Self {
        Self::Disconnected(reason)
    }
}

impl From<Malformed> for Ending {
    fn from(cause: Malformed) -> Self {
        Disconnect::BadData(cause.to_string()).into()
    }
}

impl From<CloseCause> for Ending {
    fn from(cause: CloseCause) -> Self {
        match cause {
            CloseCause::Gone => Disconnect::Lost.into(),
            CloseCause::TimedOut => Refusal::TimedOut.into(),
            CloseCause::Full => Refusal::Full.into(),
            CloseCause::WrongServerKey { expected, found } => Refusal::WrongServerKey { expected, found }.into(),
            CloseCause::Failed(text) => Disconnect::Network(text).into(),
        }
    }
}
