//! The timer that runs a game's connection in a browser.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tradelane::Status;

use super::{Destination, KEEP_UP_EVERY, Shared, result_of};

/// How the connection ended, once it has.
pub(super) struct Worker(Arc<OnceLock<Status>>);

impl Worker {
    pub fn start(shared: Arc<Shared>, Destination::Join(address): Destination) -> Result<Self> {
        let (dialer, ending) = (shared.profile.dialer(&address)?, Arc::<OnceLock<_>>::default());
        shared.open(dialer.connect()?, Some(dialer))?;
        let worker = Self(ending.clone());
        tradelane_host::run_frames(KEEP_UP_EVERY, move |_| {
            Ok(shared.keep_up().map_or(ControlFlow::Continue(()), |status| ControlFlow::Break(_ = ending.set(status))))
        })?;
        Ok(worker)
    }

    pub fn is_finished(&self) -> bool {
        self.0.get().is_some()
    }

    /// An error says why the game ended. A page cannot wait, so a connection that is still closing does that by itself.
    pub fn outcome(self) -> Result<()> {
        self.0.get().cloned().map_or(Ok(()), result_of)
    }
}
