//! What a player's program has on a desktop: files, sockets, arguments and a terminal. `browser.rs` has the same names.

mod dialer;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
pub use dialer::Dialer;
use tradelane_quic::KnownServers;
pub use tradelane_quic::ServerAddress;
pub(super) use tradelane_store::read_or_make_key;

use super::{Launch, Profile};

impl Profile {
    /// Where servers' keys are pinned.
    pub fn known_servers(&self) -> KnownServers {
        KnownServers(self.0.join("known_servers"))
    }
}

pub(super) fn launch() -> Result<Launch> {
    let mut arguments = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    let server = arguments.next().map(|text| crate::parse::server_address(&text)).transpose().map_err(Error::msg)?;
    Ok(Launch { server, name: arguments.next().unwrap_or("guest".into()) })
}

pub(super) fn repeat(interval: Duration, mut run: impl FnMut() -> Result<ControlFlow<()>>) -> Result<()> {
    let mut due = Instant::now();
    while run()?.is_continue() {
        due = (due + interval).max(Instant::now());
        std::thread::sleep(due - Instant::now());
    }
    Ok(())
}

pub(super) fn show_error(error: &Error) {
    eprintln!("error: {error:#}");
}
