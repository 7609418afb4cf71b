//! What a client tells its game.

use std::fmt;

use crate::base::{ClientId, NetId, Tick};
use crate::link::{BulkId, BulkTag};
use crate::messages::{Disconnect, Refusal, Verdict};
use crate::schema::{ComponentKind, Event};

/// Where a client stands with its server. It displays as words for the player.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// Not in the game yet.
    Joining,
    /// In the game, under this id.
    Joined(ClientId),
    /// The client never joined.
    Refused(Refusal),
    /// The client was in the game. Its entities stay as they were last seen.
    Disconnected(Disconnect),
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Joining => f.write_str("joining"),
            Self::Joined(_) => f.write_str("in the game"),
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Disconnected(reason) => reason.fmt(f),
        }
    }
}

/// Something that a client's game may want to know.
///
/// While notices are being polled, an entity can be read until its `Despawned` is reached. Its
/// components are the newest that came, which may be newer than the notice.
#[derive(Debug)]
#[non_exhaustive]
pub enum ClientNotice {
    /// The client is in the game, and holds the server's settings.
    Joined(ClientId),
    /// The client could not join.
    Refused(Refusal),
    /// The client is out of the game.
    Disconnected(Disconnect),
    /// The client left, or was removed by a kick or a shutdown, and the connection closed before the server had acked
    /// all that was sent.
    Undelivered {
        /// How many of the last reliable events, writes, actions and bulk payloads may not have arrived.
        messages: usize,
    },
    /// An entity was spawned or came into view. `Added` follows for each of its components.
    Spawned(NetId),
    /// An entity was despawned or went out of view.
    Despawned(NetId),
    /// The server has let go of an entity, which stays as a local one for the game to despawn.
    TornAway(NetId),
    /// An entity with an interpolated component is [drawn](crate::Client::drawn) from now on. Provisional and
    /// local ones are drawn for as long as they are here, with no such notice.
    Appeared(NetId),
    /// An entity is no longer drawn. This comes a little after `Despawned`, or just before it if the entity was predicted.
    Vanished(NetId),
    /// The server's entity replaces one that an action spawned. In the same frame, `Spawned` follows for `real` and
    /// `Despawned` for `provisional`. A game that moves its own record of the entity here can ignore both.
    Replaced {
        /// What the action spawned on this client.
        provisional: NetId,
        /// What it spawned on the server.
        real: NetId,
    },
    /// The server has answered an action, and all that it changed is in place.
    Verdict(Verdict),
    /// A prediction was wrong, and is about to be replayed.
    Corrected(Correction),
    /// This client gained or lost ownership of an entity.
    Ownership {
        /// The entity.
        entity: NetId,
        /// Whether it is this client's now.
        owned: bool,
    },
    /// An entity gained a component.
    Added {
        /// The entity.
        entity: NetId,
        /// The component.
        component: ComponentKind,
    },
    /// A component has a new value, or an entity that it points at has come or gone.
    Changed {
        /// The entity.
        entity: NetId,
        /// The component.
        component: ComponentKind,
    },
    /// An entity lost a component.
    Removed {
        /// The entity.
        entity: NetId,
        /// The component.
        component: ComponentKind,
    },
    /// The server sent an event, or a predicted step [emitted](crate::Step::emit) one.
    Event(Event),
    /// This client sent an event, which fires here too.
    Sent(Event),
    /// A bulk payload has arrived.
    Bulk {
        /// What the server labelled it.
        tag: BulkTag,
        /// The whole payload.
        bytes: Vec<u8>,
    },
    /// The server cancelled a payload that had started to arrive.
    BulkCancelled(BulkTag),
    /// A bulk payload of this client's has arrived whole.
    BulkDelivered {
        /// The payload.
        id: BulkId,
        /// Its label.
        tag: BulkTag,
    },
    /// The server changed its settings in mid-game.
    SettingsChanged,
}

/// A prediction that was wrong. Each is also logged, at the debug level.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias("misprediction", "reconciliation"))]
pub struct Correction {
    /// The entity.
    pub entity: NetId,
    /// The component.
    pub component: ComponentKind,
    /// The tick that the server's state was for.
    pub tick: Tick,
    /// The first field that was beyond its threshold. It is empty if the component has no fields.
    pub field: &'static str,
    /// How far off its position was.
    pub position_error_m: f64,
    /// The angle that its orientation was off by, from 0 to 180.
    pub orientation_error_deg: f64,
}

impl crate::base::Notice for ClientNotice {
    type Frequent = (NetId, ComponentKind);

    #[inline]
    fn as_frequent(&self) -> Option<Self::Frequent> {
        if let Self::Changed { entity, component } = *self { Some((entity, component)) } else { None }
    }

    #[inline]
    fn from_frequent((entity, component): Self::Frequent) -> Self {
        Self::Changed { entity, component }
    }
}
