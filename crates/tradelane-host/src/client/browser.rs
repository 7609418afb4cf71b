//! What a player's program has in a browser: local storage, its page's server and address, and a timer. `desktop` has the same names.

use std::fmt;
use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail, ensure};
use tradelane::Transport;
use tradelane_kit::PlayerKey;
use tradelane_web::{BrowserTransport, page};

use super::{Launch, Profile};

const GUEST_NAME_KEY: &str = "tradelane-guest-name";

/// The web address of a server, such as `https://game.example`. With no scheme it has the page's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerAddress(String);

impl ServerAddress {
    /// The address without its scheme, for showing.
    pub fn host_and_port(&self) -> &str {
        self.0.split("://").last().unwrap_or_default().trim_end_matches('/')
    }
}

impl FromStr for ServerAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "write the server's web address, such as https://game.example");
        Ok(Self(text.trim().into()))
    }
}

impl fmt::Display for ServerAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Makes transports to one server. Get one from [`Profile::dialer`]. No key is pinned, as a browser knows a server by HTTPS.
#[derive(Clone)]
pub struct Dialer(ServerAddress);

impl Dialer {
    pub(super) fn new(_: &Profile, address: &ServerAddress) -> Result<Self> {
        Ok(Self(address.clone()))
    }

    /// Starts a connection.
    pub fn connect(&self) -> Result<impl Transport + use<>> {
        Ok(BrowserTransport::connect(&self.0.0))
    }

    /// Never fails in a browser.
    pub fn check_pinned(&self) -> Result<()> {
        Ok(())
    }
}

fn load_or_store(key: &str, fresh: String) -> std::io::Result<String> {
    page::load(key)?.map_or_else(|| page::store(key, &fresh).map(|()| fresh), Ok)
}

pub(super) fn read_or_make_key(path: &Path, purpose: &str, fresh: &[u8]) -> Result<Vec<u8>> {
    let name = path.to_string_lossy();
    let text = load_or_store(&name, hex::encode(fresh)).with_context(|| format!("cannot keep the {purpose}'s key"))?;
    hex::decode(text).with_context(|| format!("the key {name} in the browser's storage is damaged"))
}

pub(super) fn listen(_: SocketAddr, _: &Path) -> Result<BrowserTransport> {
    bail!("a browser cannot host a game: run a dedicated server with --web")
}

pub(super) fn launch() -> Result<Launch> {
    page::show_panics();
    // Everyone who follows a link gets another name, as a server keeps each name for one key.
    let guest = || {
        let name = format!("Guest-{:.6}", PlayerKey::generate()?.identity().0);
        load_or_store(GUEST_NAME_KEY, name).context("cannot keep the player's name")
    };
    let name = page::parameter("name").filter(|name| !name.is_empty()).map_or_else(guest, Ok)?;
    Ok(Launch { server: Some(page::server().parse()?), name })
}

pub(super) fn repeat(interval: Duration, mut run: impl FnMut() -> Result<ControlFlow<()>> + 'static) -> Result<()> {
    page::every(interval, move || run().inspect_err(show_error).unwrap_or(ControlFlow::Break(())));
    Ok(())
}

pub(super) fn show_error(error: &Error) {
    page::show_error(&format!("{error:#}"));
}
