//! The thread that runs a game's connection on a desktop, and any server that it hosts.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow, bail};
use tradelane::{Refusal, Status, Transport};
use tradelane_host::{Dialer, ServerAddress};
use tradelane_quic::Trust;

use super::{Destination, KEEP_UP_EVERY, Shared, result_of};
use crate::serve::ListenServer;

pub(super) struct Worker(JoinHandle<Result<()>>);

impl Worker {
    pub fn start(shared: Arc<Shared>, destination: Destination) -> Result<Self> {
        Ok(Self(thread::Builder::new().name("connection".into()).spawn(move || run(&shared, destination))?))
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// Waits for the end. An error says why the game ended.
    pub fn outcome(self) -> Result<()> {
        self.0.join().map_err(|_| anyhow!("the connection's thread panicked"))?
    }
}

fn run(shared: &Shared, destination: Destination) -> Result<()> {
    match destination {
        Destination::Host(hosting) => {
            let server = ListenServer::start(hosting)?;
            server.invitation().map(|invitation| shared.invitation.set(invitation));
            let own = shared.profile.key(&shared.name).and_then(|key| server.connect_as(key.identity(), &shared.name));
            let played = own.and_then(|transport| play(shared, transport, None)).and_then(result_of);
            // A save that failed matters more than why the game ended.
            server.stop().and(played)
        }
        Destination::Join(address) => join(shared, &address),
    }
}

fn join(shared: &Shared, address: &ServerAddress) -> Result<()> {
    let dialer = shared.profile.dialer(address)?;
    match play(shared, dialer.connect()?, Some(dialer))? {
        Status::Refused(Refusal::WrongServerKey { expected, found }) if address.trust() == Trust::AnyKey => {
            shared.new_key.set(format!("{}#{found}", address.host_and_port()).parse()?).ok();
            bail!(
                "the server's key starts with {found:.12}, and last time with {expected:.12}. Another world has another \
                 key, but so does someone who poses as this server. Ask its host which key is right"
            )
        }
        status => result_of(status),
    }
}

/// Returns how the connection ended.
fn play(shared: &Shared, transport: impl Transport, dialer: Option<Dialer>) -> Result<Status> {
    shared.open(transport, dialer.clone())?;
    loop {
        thread::sleep(KEEP_UP_EVERY);
        dialer.iter().try_for_each(Dialer::check_pinned)?;
        if let Some(status) = shared.keep_up() {
            return Ok(status);
        }
    }
}
