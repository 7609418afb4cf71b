//! A client that resumes after a lost link or a restart of its server.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use anyhow::Result;
use tradelane::{Client, ClientConfig, Printable, Protocol, Rejoin, Status, Time};

use super::Dialer;

/// Long enough for a server's machine to restart.
const PATIENCE: Duration = Duration::from_secs(300);

/// A [`Client`] that is replaced by a new one when its link is lost or its server restarts, for up to five minutes, and when it is sent to another server. It displays as its status,
/// in words for the player. One that is made [`from`](From::from) a client does not resume.
#[doc(alias = "reconnect")]
pub struct Connection {
    client: Client,
    rejoin: Option<Rejoin>,
    interruption: Option<String>,
}

impl Connection {
    /// Starts joining a server.
    pub fn join(protocol: Protocol, login: ClientConfig, dialer: Dialer) -> Result<Self> {
        let connect = move || anyhow::Ok(Client::new(protocol.clone(), login.clone(), dialer.connect()?)?);
        let mut connection = Self::from(connect()?);
        connection.resume_by(connect);
        Ok(connection)
    }

    /// Says how to make the clients that take this one's place.
    pub fn resume_by(&mut self, mut connect: impl FnMut() -> Result<Client> + Send + Sync + 'static) {
        self.rejoin.insert(Rejoin::new(move || connect().ok())).patience = PATIENCE;
    }

    /// Call this at the end of each frame. Returns whether the client was replaced: drop all state that came from the old one then.
    pub fn resume(&mut self, now: impl Into<Time>) -> bool {
        let Some(rejoin) = &mut self.rejoin else { return false };
        let was_referred = rejoin.destination().is_some();
        let new = rejoin.follow(&self.client, now);
        // Why a handover's next server failed says more than that there was a handover.
        self.interruption.take_if(|_| was_referred && matches!(self.client.status(), Status::Refused(_)));
        let reason = || {
            self.interruption.take().unwrap_or_else(|| match self.client.status() {
                Status::Disconnected(reason) => reason.to_string(),
                other => other.to_string(),
            })
        };
        self.interruption = rejoin.is_trying().then(reason);
        new.map(|new| self.client = new).is_some()
    }

    /// While it is resuming, why the last connection ended.
    pub fn interruption(&self) -> Option<&str> {
        self.interruption.as_deref()
    }

    /// While it follows its player to another server, that server's world.
    pub fn destination(&self) -> Option<&str> {
        self.rejoin.as_ref()?.destination()
    }

    /// Disconnects, and does not resume.
    pub fn leave(&mut self) {
        (self.rejoin, self.interruption) = (None, None);
        self.client.disconnect();
    }
}

impl From<Client> for Connection {
    fn from(client: Client) -> Self {
        Self { client, rejoin: None, interruption: None }
    }
}

impl fmt::Display for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.destination(), &self.interruption) {
            (Some(world), _) => write!(f, "going to {}", Printable(world)),
            (None, Some(reason)) => write!(f, "reconnecting, as {reason}"),
            (None, None) => self.client.status().fmt(f),
        }
    }
}

impl Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Connection {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}
