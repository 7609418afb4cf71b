//! A listen server, which runs within a player's process. It has its own thread, so a slow window does not slow the
//! game.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, ensure};
use bevy_ecs::world::World;
use tradelane::{MemoryConnector, MemoryTransport};
use tradelane_host::{Host, Logs, Settings};
use tradelane_kit::{Gate, Identity, Permission, Roster, RosterError};
use tradelane_quic::{Fingerprint, ServerAddress};
use tradelane_voxel::ViewDistance;

use super::own_bots::OwnBots;
use super::world::{FORMAT, Rules, Sandbox};
use crate::cli::{PlayArgs, Script};

type WorldTask = Box<dyn FnOnce(&mut World) + Send>;

/// Who can join a hosted game besides its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guests {
    /// Single player.
    Nobody,
    /// Anyone who can reach the address in the world's `config.toml`. The default is localhost, on the default port.
    AsConfigured,
    /// Anyone who can reach this address.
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

/// How to connect to a hosted game: in memory for the host, and by any public endpoint for guests.
struct ConnectInfo {
    connector: MemoryConnector,
    endpoint: Option<(SocketAddr, ServerAddress, Fingerprint)>,
}

/// A running server. Dropping it makes the server save and stop, and [`stop`](Self::stop) also waits for the save.
pub struct ListenServer {
    connect_info: ConnectInfo,
    tasks: Sender<WorldTask>,
    thread: JoinHandle<Result<()>>,
}

impl ListenServer {
    /// Opens the world, and returns once players can join.
    pub fn start(hosting: Hosting) -> Result<Self> {
        let ((tasks, queue), (ready, readiness)) = (channel(), channel());
        let thread = thread::Builder::new().name("server".into()).spawn(move || run(&hosting, &ready, &queue))?;
        match readiness.recv() {
            Ok(connect_info) => Ok(Self { connect_info, tasks, thread }),
            Err(_) => Err(outcome_of(thread).err().unwrap_or(anyhow!("the server did not start"))),
        }
    }

    /// Opens the host's own connection, and makes that player an operator whom no ban or allow list keeps out.
    pub fn connect_as(&self, identity: Identity, name: &str) -> Result<MemoryTransport> {
        let name = name.to_owned();
        self.with_world(move |world| make_operator(&mut world.resource::<Gate>().roster(), &identity, &name))
            .context("the server has stopped")??;
        Ok(self.connect_info.connector.connect())
    }

    /// The address that a guest on this machine joins.
    pub fn address(&self) -> Option<&ServerAddress> {
        self.connect_info.endpoint.as_ref().map(|(_, address, _)| address)
    }

    /// The address to give to guests.
    pub fn invitation(&self) -> Option<String> {
        let (bound, address, key) = self.connect_info.endpoint.as_ref()?;
        Some(if bound.ip().is_unspecified() {
            format!("YOUR-ADDRESS:{}#{key}", bound.port())
        } else {
            address.to_string()
        })
    }

    /// Runs a function on the server's world between two ticks, and waits for it. `None` if the server has stopped.
    pub fn with_world<R: Send + 'static>(&self, task: impl FnOnce(&mut World) -> R + Send + 'static) -> Option<R> {
        let (done, result) = channel();
        self.tasks.send(Box::new(move |world| _ = done.send(task(world)))).ok()?;
        result.recv().ok()
    }

    /// Saves, and tells the players that the server has shut down.
    pub fn stop(self) -> Result<()> {
        drop(self.tasks);
        outcome_of(self.thread)
    }
}

fn outcome_of(thread: JoinHandle<Result<()>>) -> Result<()> {
    thread.join().map_err(|_| anyhow!("the server's thread panicked"))?
}

fn run(hosting: &Hosting, ready: &Sender<ConnectInfo>, tasks: &Receiver<WorldTask>) -> Result<()> {
    let (folder, bots) = (Some(hosting.folder.as_path()), hosting.bots);
    let mut settings = Settings::<Rules>::of_world(FORMAT.game, &hosting.folder)?;
    ensure!(bots < settings.host.max_players, "this world's max_players leaves no room for {bots} bots and its host");
    settings.game.seed = hosting.seed.or(settings.game.seed);
    let logs = Logs::new(&settings.host);
    let _logging = logs.take_this_threads_events();
    let listen = match hosting.guests {
        // Bots join as any guest does.
        Guests::Nobody => (bots > 0).then_some(Some((Ipv4Addr::LOCALHOST, 0).into())),
        Guests::AsConfigured => Some(settings.host.listen),
        Guests::At(address) => Some(Some(address)),
    };
    let (mut host, (own, connector)) = (Host::<Sandbox>::open(&settings, folder, None)?, MemoryTransport::listen());
    host.game.add_transport(own);
    let endpoint = listen.map(|address| host.listen(address)).transpose()?;
    let play = PlayArgs { script: Script::Mixed, view: ViewDistance::new(2), ..Default::default() };
    let bots = endpoint.as_ref().map(|endpoint| OwnBots::start(endpoint, (bots, play), folder)).transpose()?;
    let public = endpoint.as_ref().filter(|_| hosting.guests != Guests::Nobody);
    public.inspect(|endpoint| tracing::info!("Listening on {}. Join {}", endpoint.bound, endpoint.address()));
    ready
        .send(ConnectInfo {
            connector,
            endpoint: public.map(|endpoint| (endpoint.bound, endpoint.address(), endpoint.key)),
        })
        .ok();

    let mut outcome = Ok(());
    while outcome.is_ok() && !host.game.is_stop_requested() {
        outcome = host.frame();
        match tasks.try_recv() {
            Ok(task) => task(host.game.world_mut()),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => break,
        }
    }
    // A hosting player has no console and is shown only why the game ended, so a save's warning becomes an error.
    let outcome = host.close(false).and_then(|warning| warning.map_or(outcome, |warning| Err(anyhow!(warning))));
    bots.map_or(Ok(()), OwnBots::wait).and(outcome)
}

fn make_operator(roster: &mut Roster, identity: &Identity, name: &str) -> Result<(), RosterError> {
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
        assert!(matches!(make_operator(&mut roster, &bob, "Ada"), Err(RosterError::NameTaken(_))));
        for (identity, name) in [(ada, "Ada"), (bob, "Bob")] {
            assert!(roster.admit(&identity, name).is_err());
            make_operator(&mut roster, &identity, name).unwrap();
            assert!(roster.admit(&identity, name).is_ok() && roster.has_allow_list);
        }
    }
}
