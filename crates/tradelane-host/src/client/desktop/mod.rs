//! What a player's program has on a desktop: files, sockets, arguments and a terminal. `browser.rs` has the same names.

mod dialer;

use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result};
pub use dialer::Dialer;
pub use tradelane_quic::ServerAddress;
use tradelane_quic::{KnownServers, QuicTransport, ServerKey};
pub(super) use tradelane_store::read_or_make_key;

use super::{Launch, Profile};

impl Profile {
    /// Where servers' keys are pinned.
    pub fn known_servers(&self) -> KnownServers {
        KnownServers(self.0.join("known_servers"))
    }
}

/// The server's key in a file, which is made if there is none.
pub(crate) fn server_key(path: &Path) -> Result<ServerKey> {
    let secret = read_or_make_key(path, "server", &ServerKey::generate()?.to_pkcs8())?;
    ServerKey::from_pkcs8(&secret).with_context(|| format!("cannot use {}", path.display()))
}

pub(super) fn listen(address: SocketAddr, key_path: &Path) -> Result<QuicTransport> {
    Ok(QuicTransport::listen(address, &server_key(key_path)?)?)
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
