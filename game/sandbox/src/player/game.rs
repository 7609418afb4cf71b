//! A [`Session`] on the real clock, with its sockets, its keys and any server that it hosts.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use tradelane::{Disconnect, Refusal, Status, Time, Transport};
use tradelane_host::{Dialer, Profile, recording};
use tradelane_quic::{ServerAddress, Trust};
use tradelane_voxel::ViewDistance;

use super::{Controls, Deed, Frame, Session, Stage};
use crate::serve::{Hosting, ListenServer};

/// The longest time between polls of the connection. There are a few polls to a tick, so that inputs leave on time.
const KEEP_UP_EVERY: Duration = Duration::from_millis(5);

/// Where to play.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// On a server in this process.
    Host(Hosting),
    /// On a remote server.
    Join(ServerAddress),
}

#[derive(Default)]
struct Shared {
    session: Mutex<Option<Session>>,
    is_leaving: AtomicBool,
    invitation: OnceLock<String>,
    new_key: OnceLock<ServerAddress>,
}

impl Shared {
    fn session(&self) -> MutexGuard<'_, Option<Session>> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A game that a person plays. A thread keeps the connection going between frames, so the game plays the same at any
/// frame rate.
///
/// Dropping a `Game` disconnects, and waits until any hosted world is saved.
pub struct Game {
    shared: Arc<Shared>,
    started_at: Instant,
    /// The connection's thread. An error from it says why the game ended.
    worker: Option<JoinHandle<Result<()>>>,
    reason: Option<String>,
}

impl Game {
    /// Starts a game, and returns at once. Any failure is reported as [`Stage::Over`]. `recording` names a new file for
    /// all of the client's inputs, which `tradelane-sandbox replay` reads.
    pub fn start(
        profile: Profile,
        name: &str,
        destination: Destination,
        view: ViewDistance,
        recording: Option<PathBuf>,
    ) -> Self {
        let (shared, started_at) = (Arc::<Shared>::default(), Instant::now());
        let worker =
            ConnectionWorker { shared: shared.clone(), started_at, profile, name: name.into(), view, recording };
        let worker = thread::Builder::new().name("connection".into()).spawn(move || worker.run(destination));
        Self { shared, started_at, reason: worker.as_ref().err().map(ToString::to_string), worker: worker.ok() }
    }

    /// As [`Session::frame`]. The stage is [`Stage::Over`] only once a hosted world can be opened again.
    pub fn frame(&mut self, controls: Controls, deeds: impl IntoIterator<Item = Deed>) -> Frame {
        if let Some(worker) = self.worker.take_if(|worker| worker.is_finished()) {
            self.reason = outcome_of(worker).err().map(|error| format!("{error:#}"));
        }
        if self.worker.is_none() {
            return Stage::Over(self.reason.clone()).into();
        }
        let is_leaving = self.shared.is_leaving.load(Ordering::Relaxed);
        let play = |session: &mut Session| session.frame(self.started_at.elapsed().into(), controls, deeds);
        match self.shared.session().as_mut().map(play) {
            Some(frame) if !is_leaving && !matches!(frame.stage, Stage::Over(_)) => frame,
            None if !is_leaving => Stage::Opening.into(),
            _ => Stage::Closing.into(),
        }
    }

    /// As [`Session::complete`].
    pub fn complete(&self, line: &str) -> Vec<String> {
        self.shared.session().as_ref().map(|session| session.complete(line)).unwrap_or_default()
    }

    /// While hosting for guests, the address that they join.
    pub fn invitation(&self) -> Option<&str> {
        self.shared.invitation.get().map(String::as_str)
    }

    /// If the game is over because the server's key is not the pinned one, the address that trusts and pins the new one.
    pub fn address_with_new_key(&self) -> Option<&ServerAddress> {
        self.shared.new_key.get()
    }

    /// Starts leaving. Frames go on until [`Stage::Over`].
    pub fn leave(&self) {
        self.shared.is_leaving.store(true, Ordering::Relaxed);
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        self.leave();
        if let Some(Err(error)) = self.worker.take().map(outcome_of) {
            eprintln!("error: {error:#}");
        }
    }
}

fn outcome_of(worker: JoinHandle<Result<()>>) -> Result<()> {
    worker.join().map_err(|_| anyhow!("the connection's thread panicked"))?
}

struct ConnectionWorker {
    shared: Arc<Shared>,
    started_at: Instant,
    profile: Profile,
    name: String,
    view: ViewDistance,
    recording: Option<PathBuf>,
}

impl ConnectionWorker {
    fn run(&self, destination: Destination) -> Result<()> {
        match destination {
            Destination::Host(hosting) => {
                let server = ListenServer::start(hosting)?;
                server.invitation().map(|invitation| self.shared.invitation.set(invitation));
                let own = self.profile.key(&self.name).and_then(|key| server.connect_as(key.identity(), &self.name));
                let played = own.and_then(|transport| self.play(transport, None)).and_then(result_of);
                // A save that failed matters more than why the game ended.
                server.stop().and(played)
            }
            Destination::Join(address) => self.join(&address),
        }
    }

    fn join(&self, address: &ServerAddress) -> Result<()> {
        let dialer = self.profile.dialer(address)?;
        match self.play(dialer.connect()?, Some(dialer))? {
            Status::Refused(Refusal::WrongServerKey { expected, found }) if address.trust() == Trust::AnyKey => {
                self.shared.new_key.set(format!("{}#{found}", address.host_and_port()).parse()?).ok();
                bail!(
                    "the server's key starts with {found:.12}, and last time with {expected:.12}. Another world has another \
                     key, but so does someone who poses as this server. Ask its host which key is right"
                )
            }
            status => result_of(status),
        }
    }

    /// Returns how the connection ended. With a dialer, it resumes.
    fn play(&self, transport: impl Transport, dialer: Option<Dialer>) -> Result<Status> {
        let (login, started_at) = (self.profile.login(&self.name)?, self.started_at);
        let clock = move || Time::from(started_at.elapsed());
        let recording = self.recording.as_deref().map(recording::create).transpose()?;
        let mut session = Session::recorded(login.clone(), self.view, transport, clock, recording)?;
        dialer.clone().into_iter().for_each(|dialer| session.resume_by(login.clone(), dialer, clock));
        *self.shared.session() = Some(session);
        loop {
            thread::sleep(KEEP_UP_EVERY);
            dialer.iter().try_for_each(Dialer::check_pinned)?;
            let mut session = self.shared.session();
            let session = session.as_mut().expect("it was just put there");
            if self.shared.is_leaving.load(Ordering::Relaxed) {
                let is_unanswered = *session.client.status() == Status::Joining && session.client.link().bytes_in == 0;
                if is_unanswered || session.client.interruption().is_some() {
                    return Ok(Status::Disconnected(Disconnect::Left));
                }
                session.leave();
            }
            if clock().since(session.now) >= KEEP_UP_EVERY {
                session.keep_up(clock());
            }
            if session.client.is_drained() && session.client.interruption().is_none() {
                return Ok(session.client.status().clone());
            }
        }
    }
}

fn result_of(status: Status) -> Result<()> {
    match status {
        Status::Disconnected(Disconnect::Left) | Status::Refused(Refusal::Interrupted(Disconnect::Left)) => Ok(()),
        Status::Disconnected(reason) => bail!(reason),
        Status::Refused(refusal) => bail!(refusal),
        Status::Joining | Status::Joined(_) => Ok(()),
    }
}
