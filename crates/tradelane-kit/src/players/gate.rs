//! Checking logins against the roster.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tradelane::{ClientId, Server};

use super::{Authenticator, Identity, Roster};

/// A server's [`Roster`], and who each of its players is. A clone is another handle to the same.
#[derive(Clone)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::resource::Resource))]
pub struct Gate {
    roster: Arc<Mutex<Roster>>,
    admitted: Arc<Mutex<BTreeMap<ClientId, Identity>>>,
}

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Gate {
    /// Has a server admit only logins that the authenticator and the roster both take.
    pub fn install(server: &mut Server, roster: Roster, authenticator: impl Authenticator) -> Self {
        let gate = Self { roster: Arc::new(Mutex::new(roster)), admitted: Arc::default() };
        let own = gate.clone();
        server.on_login(move |login| {
            let identity = authenticator.identify(login)?;
            own.roster().admit(&identity, login.name)?;
            lock(&own.admitted).insert(login.client, identity);
            Ok(())
        });
        gate
    }

    /// The roster, locked. Let go of it before the server next receives.
    pub fn roster(&self) -> MutexGuard<'_, Roster> {
        lock(&self.roster)
    }

    /// Who a player is.
    pub fn identity(&self, player: ClientId) -> Option<Identity> {
        lock(&self.admitted).get(&player).cloned()
    }

    /// Call it when a player has left.
    pub fn forget(&self, player: ClientId) {
        lock(&self.admitted).remove(&player);
    }
}
