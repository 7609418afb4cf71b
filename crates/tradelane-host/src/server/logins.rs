//! The host's part in a login, after the game's hooks: who the player is, and whether it must wait.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tradelane::{Login, PendingLogin, Server};
use tradelane_kit::{AddressLimits, Gate, Identity};

use super::handle::Handle;

#[derive(Default)]
struct Waiting {
    /// While a save is being written, the logins that wait for it to end.
    for_save: Option<Vec<PendingLogin>>,
    /// The logins that wait for an older connection of their identity to end, oldest first.
    for_older: Vec<(Identity, PendingLogin)>,
    /// The identities whose logins have stopped waiting, and go on in the next frame.
    released: BTreeSet<Identity>,
}

/// The logins that wait for the host.
#[derive(Clone, Default)]
pub(super) struct Logins(Arc<Mutex<Waiting>>);

impl Logins {
    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds the hooks. Every player has an account after the first.
    pub fn attach(
        server: &mut Server,
        host: &Handle,
        identify: fn(&Login) -> Result<Identity, String>,
        limits: AddressLimits,
    ) -> Self {
        let this = Self::default();
        let (for_older, gate) = (this.clone(), host.gate().clone());
        server.on_login(move |login| {
            if login.account.is_none() {
                let Identity(account) = identify(login)?;
                login.defer().admit(account, login.name);
            }
            Ok(())
        });
        if let Some(fleet) = host.membership() {
            this.wait_for_saves(server);
            fleet.claim_logins(server, limits);
        }
        this.wait_for_saves(server);
        // A game that holds the player's seat hands its character over to the new connection itself. Any other must see the old one leave first.
        server.on_login(move |login| {
            let (identity, mut waiting) = (Identity(login.account.unwrap_or_default().into()), for_older.waiting());
            let is_here = waiting.released.contains(&identity) || !gate.connections(&identity).is_empty();
            if is_here && !gate.is_seat_held(&identity) {
                waiting.for_older.push((identity, login.defer()));
            }
            Ok(())
        });
        host.membership().inspect(|fleet| fleet.check_passes(server));
        host.gate().guard(server, identify, limits);
        this
    }

    /// The hooks after this one read the save, and would stall the tick until the disk had synced.
    fn wait_for_saves(&self, server: &mut Server) {
        let this = self.clone();
        server.on_login(move |login| {
            if let Some(waiting) = &mut this.waiting().for_save {
                waiting.retain(PendingLogin::is_awaited);
                waiting.push(login.defer());
            }
            Ok(())
        });
    }

    pub fn begin_save(&self) {
        self.waiting().for_save.get_or_insert_default();
    }

    pub fn end_save(&self) {
        self.waiting().for_save.take().into_iter().flatten().for_each(PendingLogin::proceed);
    }

    /// After a frame, ends the connections that newer ones wait for, and lets one login of each identity go on once the game has seen that.
    pub fn replace_older(&self, server: &mut Server, gate: &Gate) {
        let Waiting { for_older, released, .. } = &mut *self.waiting();
        released.clear();
        for (identity, login) in std::mem::take(for_older).into_iter().filter(|(_, login)| login.is_awaited()) {
            let older = gate.connections(&identity);
            if gate.is_seat_held(&identity) || (older.is_empty() && released.insert(identity.clone())) {
                login.proceed();
            } else {
                older.into_iter().for_each(|client| _ = server.kick(client, "you have joined again from elsewhere"));
                for_older.push((identity, login));
            }
        }
    }
}
