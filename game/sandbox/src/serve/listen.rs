//! A server within a player's process. It has a thread of its own, so a slow window does not slow the game.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, ensure};
use bevy_ecs::world::World;
use tradelane::{MemoryConnector, MemoryTransport};
use tradelane_kit::{Gate, Identity, Permission, Roster, RosterError};
use tradelane_quic::{Fingerprint, ServerAddress};
use tradelane_voxel::ViewDistance;

use super::config::Config;
use super::door::Door;
use super::host::Host;
use crate::cli::{PlayArgs, Script};

type Errand = Box<dyn FnOnce(&mut World) + Send>;

/// Who can join a hosted game besides its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guests {
    /// It is single player.
    Nobody,
    /// Those who reach the address in the world's `config.toml`, or else this machine's own on the usual port.
    AsConfigured,
    /// Those who reach this address.
    At(SocketAddr),
}

/// A game to host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hosting {
    /// The world's folder, which is made if need be.
    pub folder: PathBuf,
    /// Decides the land of a new world.
    pub seed: Option<u64>,
    /// Who else can join.
    pub guests: Guests,
    /// How many bots play along.
    pub bots: u16,
}

/// The ways into a hosted game.
struct Opened {
    connector: MemoryConnector,
    door: Option<(SocketAddr, ServerAddress, Fingerprint)>,
}

/// A running server. Dropping it has it save and stop, and [`stop`](Self::stop) also waits for that.
pub struct ListenServer {
    opened: Opened,
    errands: Sender<Errand>,
    thread: JoinHandle<Result<()>>,
}

impl ListenServer {
    /// Opens the world, and returns once players can join.
    pub fn start(hosting: Hosting) -> Result<Self> {
        let ((errands, queue), (ready, readiness)) = (channel(), channel());
        let thread = thread::Builder::new().name("server".into()).spawn(move || run(&hosting, &ready, &queue))?;
        match readiness.recv() {
            Ok(opened) => Ok(Self { opened, errands, thread }),
            Err(_) => Err(outcome_of(thread).err().unwrap_or(anyhow!("the server did not start"))),
        }
    }

    /// The host's own connection. It makes that player an operator, whom no ban or allow list keeps out.
    pub fn connect_as(&self, identity: Identity, name: &str) -> Result<MemoryTransport> {
        let name = name.to_owned();
        self.with_world(move |world| appoint(&mut world.resource::<Gate>().roster(), &identity, &name))
            .context("the server has stopped")??;
        Ok(self.opened.connector.connect())
    }

    /// For a guest on this machine.
    pub fn address(&self) -> Option<&ServerAddress> {
        self.opened.door.as_ref().map(|(_, address, _)| address)
    }

    /// What to tell guests to join.
    pub fn invitation(&self) -> Option<String> {
        let (bound, address, key) = self.opened.door.as_ref()?;
        Some(if bound.ip().is_unspecified() {
            format!("YOUR-ADDRESS:{}#{key}", bound.port())
        } else {
            address.to_string()
        })
    }

    /// Runs a function on the server's world between two ticks, and waits for it. `None` if the server has stopped.
    pub fn with_world<R: Send + 'static>(&self, errand: impl FnOnce(&mut World) -> R + Send + 'static) -> Option<R> {
        let (done, result) = channel();
        self.errands.send(Box::new(move |world| _ = done.send(errand(world)))).ok()?;
        result.recv().ok()
    }

    /// Saves, and tells the players that the server has shut down.
    pub fn stop(self) -> Result<()> {
        drop(self.errands);
        outcome_of(self.thread)
    }
}

fn outcome_of(thread: JoinHandle<Result<()>>) -> Result<()> {
    thread.join().map_err(|_| anyhow!("the server's thread panicked"))?
}

fn run(hosting: &Hosting, ready: &Sender<Opened>, errands: &Receiver<Errand>) -> Result<()> {
    let (folder, bots) = (Some(hosting.folder.as_path()), hosting.bots);
    let mut config = Config::of_world(folder)?;
    ensure!(bots < config.max_players, "this world's max_players leaves no room for {bots} bots and its host");
    config.seed = hosting.seed.or(config.seed);
    let listen = match hosting.guests {
        // Bots join as any guest does.
        Guests::Nobody => (bots > 0).then_some(Some((Ipv4Addr::LOCALHOST, 0).into())),
        Guests::AsConfigured => Some(config.listen),
        Guests::At(address) => Some(Some(address)),
    };
    let (mut host, (own, connector)) = (Host::open(&config, folder, None)?, MemoryTransport::listen());
    host.game.add_transport(own);
    let mut door = listen.map(|address| Door::open(&mut host, address)).transpose()?;
    if let Some(door) = &mut door {
        door.let_bots_in(
            (bots, PlayArgs { script: Script::Mixed, view: ViewDistance::new(2), ..Default::default() }),
            folder,
        )?;
    }
    let public = door.as_ref().filter(|_| hosting.guests != Guests::Nobody);
    public.inspect(|door| host.console.line(format_args!("Listening on {}. Join {}", door.bound, door.address())));
    ready.send(Opened { connector, door: public.map(|door| (door.bound, door.address(), door.key)) }).ok();

    let mut outcome = Ok(());
    while outcome.is_ok() && !host.is_told_to_stop() {
        outcome = host.frame();
        host.attend();
        match errands.try_recv() {
            Ok(errand) => errand(host.game.app.world_mut()),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => break,
        }
    }
    // A player has no console, and is shown only why a game ended.
    let outcome = host.close().and_then(|warning| warning.map_or(outcome, |warning| Err(anyhow!(warning))));
    door.map_or(Ok(()), Door::see_bots_off).and(outcome)
}

fn appoint(roster: &mut Roster, identity: &Identity, name: &str) -> Result<(), RosterError> {
    if let Some(known_as) = roster.get(identity).map(|member| member.name().to_owned()) {
        roster.named(&known_as)?.ban = None;
    }
    let has_allow_list = std::mem::take(&mut roster.has_allow_list);
    let admitted = roster.admit(identity, name);
    roster.has_allow_list = has_allow_list;
    admitted?;
    roster.named(name)?.permissions.insert(Permission::OPERATOR.0.into());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_gets_into_its_own_world_past_a_ban_and_an_allow_list_but_takes_nobodys_name() {
        let ([ada, bob], mut roster) = (["a", "b"].map(|key| Identity(key.into())), Roster::default());
        roster.admit(&ada, "Ada").unwrap();
        (roster.named("Ada").unwrap().ban, roster.has_allow_list) = (Some("no".into()), true);
        assert!(matches!(appoint(&mut roster, &bob, "Ada"), Err(RosterError::NameTaken(_))));
        for (identity, name) in [(ada, "Ada"), (bob, "Bob")] {
            assert!(roster.admit(&identity, name).is_err());
            appoint(&mut roster, &identity, name).unwrap();
            assert!(roster.admit(&identity, name).is_ok() && roster.has_allow_list);
        }
    }
}
