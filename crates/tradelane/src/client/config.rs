//! What a client is made with.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::base::{Bandwidth, ChannelBinding, Hertz, is_valid_player_name};
use crate::error::{SetupError, check_timeout};

/// A client's settings. Write `..Default::default()` for the rest, as more may be added.
#[derive(Clone, Debug)]
pub struct ClientConfig {
    /// What the player asks to be called. `"player"` by default.
    pub name: String,
    /// What the server's login hook is shown. Nothing by default.
    pub credentials: Credentials,
    /// How long joining may take, and how long the server may go unheard. 20 s by default.
    pub timeout: Duration,
    /// Asks the server to send no more than this, as on a metered connection. No limit by default.
    pub downstream: Option<Bandwidth>,
    /// Sends inputs no more often than this, even if the server would take more. No limit by default.
    pub max_send_rate: Option<Hertz>,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self::named("player")
    }
}

impl From<&str> for ClientConfig {
    fn from(name: &str) -> Self {
        Self::named(name)
    }
}

impl From<String> for ClientConfig {
    fn from(name: String) -> Self {
        Self::named(name)
    }
}

impl ClientConfig {
    /// The default settings, with a name.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            credentials: Credentials::new(|_| Vec::new()),
            timeout: Duration::from_secs(20),
            downstream: None,
            max_send_rate: None,
        }
    }

    pub(super) fn check(&self) -> Result<(), SetupError> {
        if !is_valid_player_name(&self.name) {
            return Err(SetupError::PlayerName(self.name.clone()));
        }
        check_timeout(self.timeout)
    }
}

/// Makes the bytes that prove who a player is, once the connection that they are for exists.
#[derive(Clone)]
pub struct Credentials(Arc<dyn Fn(ChannelBinding) -> Vec<u8> + Send + Sync>);

impl Credentials {
    /// Credentials that `make` computes, say by signing the binding.
    pub fn new(make: impl Fn(ChannelBinding) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self(Arc::new(make))
    }

    /// The bytes for one connection.
    pub fn make(&self, binding: ChannelBinding) -> Vec<u8> {
        self.0(binding)
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credentials(..)")
    }
}
