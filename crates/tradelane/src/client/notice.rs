//! What a client tells its game.

use crate::ids::{ClientId, NetId};
use crate::inbox::Event;
use crate::link::{Disconnect, Refusal};
use crate::schema::ComponentKind;

/// Where a client stands with its server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// Not in the game yet.
    Joining,
    /// In the game, under this id.
    Joined(ClientId),
    /// It never got in.
    Refused(Refusal),
    /// It was in the game. Its entities stay as they were last seen.
    Disconnected(Disconnect),
}

/// Something that a client's game may want to know.
///
/// By the time a notice is polled, later ones may have been applied too, so the entity that it names
/// can be gone already.
#[derive(Debug)]
#[non_exhaustive]
pub enum ClientNotice {
    /// The client is in the game, and holds the server's settings.
    Joined(ClientId),
    /// It could not join.
    Refused(Refusal),
    /// It is out of the game.
    Disconnected(Disconnect),
    /// An entity was spawned or came into view. `Added` follows for each of its components.
    Spawned(NetId),
    /// An entity was despawned or went out of view.
    Despawned(NetId),
    /// An entity became this client's, or stopped being that.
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
    /// A component has a new value.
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
    /// The server sent an event.
    Event(Event),
    /// The server changed its settings in mid-game.
    SettingsChanged,
}
