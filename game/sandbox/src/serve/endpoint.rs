//! The server's QUIC endpoint, and the in-process bots that connect to it.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use tradelane_quic::{Fingerprint, QuicError, QuicTransport, ServerAddress, SocketMeter, Trust};

use super::host::Host;
use crate::bots::BotGroup;
use crate::cli::{DEFAULT_PORT, PlayArgs};
use crate::stop::Stop;

pub struct Endpoint {
    pub bound: SocketAddr,
    pub key: Fingerprint,
    pub meter: SocketMeter,
    bots: Option<JoinHandle<Result<()>>>,
}

impl Endpoint {
    pub fn open(host: &mut Host, chosen: Option<SocketAddr>) -> Result<Self> {
        let transport =
            match QuicTransport::listen(chosen.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()), &host.key) {
                Err(QuicError::Socket { cause, .. }) if chosen.is_none() && cause.kind() == ErrorKind::AddrInUse => {
                    host.console.line(format_args!("Port {DEFAULT_PORT} is taken, so another is used"));
                    QuicTransport::listen((Ipv4Addr::LOCALHOST, 0).into(), &host.key)
                }
                outcome => outcome,
            }?;
        let (bound, meter) = (transport.local_address(), transport.meter());
        host.game.add_transport(transport);
        Ok(Self { bound, key: host.key.fingerprint(), meter, bots: None })
    }

    fn local_address(&self) -> SocketAddr {
        match self.bound {
            bound if !bound.ip().is_unspecified() => bound,
            SocketAddr::V4(bound) => (Ipv4Addr::LOCALHOST, bound.port()).into(),
            SocketAddr::V6(bound) => (Ipv6Addr::LOCALHOST, bound.port()).into(),
        }
    }

    /// The address that a player on this machine joins.
    pub fn address(&self) -> ServerAddress {
        ServerAddress::new(self.local_address(), self.key)
    }

    /// Starts bots on their own thread. They play until the server tells them that it has shut down.
    pub fn spawn_bots(&mut self, bots: (u16, PlayArgs), world: Option<&Path>) -> Result<()> {
        let profile = world.map(|folder| folder.join("bots"));
        let mut group =
            BotGroup::connect(&[self.local_address()], Trust::Key(self.key), bots, profile.as_deref(), None)?;
        self.bots = Some(thread::spawn(move || group.play(&Stop::default(), |_| Ok(()))));
        Ok(())
    }

    pub fn wait_for_bots(self) -> Result<()> {
        self.bots.map_or(Ok(()), |bots| bots.join().map_err(|_| anyhow!("the bots' thread panicked"))?)
    }
}
