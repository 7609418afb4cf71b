//! Who players are, who may join, and who is still in the world.

mod address_limits;
mod admission;
#[cfg(feature = "identity")]
mod key;
mod roster;
#[cfg(feature = "store")]
mod roster_records;
#[cfg(feature = "store")]
mod shared_roster;

use std::fmt;

pub use address_limits::AddressLimits;
pub use admission::Gate;
#[cfg(feature = "commands")]
pub(crate) use admission::lock;
#[cfg(feature = "identity")]
pub use key::{KeyError, KeyLogin, PlayerKey};
pub use roster::{Member, Permission, Roster, RosterError};
#[cfg(feature = "store")]
pub use shared_roster::{RosterChange, SharedRoster};
pub use tradelane::{Departure, Rejoin};
use tradelane::{Login, Printable};

/// Which character each [`Identity`] has in the world. `K` is the game's name for an entity.
pub type Presence<K> = tradelane::Presence<K, Identity>;

/// What a player is known by from one visit to the next, such as a public key or an account's id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Identity(pub String);

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printable(&self.0).fmt(f)
    }
}

/// A way of logging in. The kit's own is `KeyLogin`, and a closure is one too.
pub trait Authenticator: Send + Sync + 'static {
    /// Who a login is from, or the reason to show for refusing it. It runs on the tick thread, so it must not wait.
    ///
    /// To ask a backend, add a hook that [defers](Login::defer) its answer. A login that a hook has given an account is not identified again.
    fn identify(&self, login: &Login) -> Result<Identity, String>;
}

impl<F: Fn(&Login) -> Result<Identity, String> + Send + Sync + 'static> Authenticator for F {
    fn identify(&self, login: &Login) -> Result<Identity, String> {
        self(login)
    }
}
