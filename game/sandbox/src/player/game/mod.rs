//! A [`Session`] on the real clock, with its sockets, its keys and any server that it hosts.

#[cfg_attr(target_family = "wasm", path = "on_timer.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "on_thread.rs")]
mod worker;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use tradelane::{Disconnect, Refusal, Status, Time, Transport};
use tradelane_host::{Dialer, Profile, ServerAddress, recording};
use tradelane_voxel::ViewDistance;
use web_time::Instant;
use worker::Worker;

use super::{Controls, Deed, Frame, Session, Stage};

/// The longest time between polls of the connection. There are a few polls to a tick, so that inputs leave on time.
const KEEP_UP_EVERY: Duration = Duration::from_millis(5);

/// Where to play.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// On a server in this process.
    #[cfg(not(target_family = "wasm"))]
    Host(crate::serve::Hosting),
    /// On a remote server.
    Join(ServerAddress),
}

impl Destination {
    /// The remote server's address, unless the game is hosted here.
    pub fn address(&self) -> Option<&ServerAddress> {
        match self {
            #[cfg(not(target_family = "wasm"))]
            Self::Host(_) => None,
            Self::Join(address) => Some(address),
        }
    }
}

/// What a game's frames and its worker both use.
struct Shared {
    started_at: Instant,
    profile: Profile,
    name: String,
    view: ViewDistance,
    recording: Option<PathBuf>,
    session: Mutex<Option<Session>>,
    is_leaving: AtomicBool,
    invitation: OnceLock<String>,
    new_key: OnceLock<ServerAddress>,
}

impl Shared {
    fn session(&self) -> MutexGuard<'_, Option<Session>> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts the session. With a dialer, it resumes.
    fn open(&self, transport: impl Transport, dialer: Option<Dialer>) -> Result<()> {
        let (login, started_at) = (self.profile.login(&self.name)?, self.started_at);
        let clock = move || Time::from(started_at.elapsed());
        let recording = self.recording.as_deref().map(recording::create).transpose()?;
        let mut session = Session::recorded(login.clone(), self.view, transport, clock, recording)?;
        dialer.into_iter().for_each(|dialer| session.resume_by(login.clone(), dialer, clock));
        *self.session() = Some(session);
        Ok(())
    }

    /// Keeps the connection going between frames. Returns how it ended, once it has.
    fn keep_up(&self) -> Option<Status> {
        let mut session = self.session();
        let (session, now) = (session.as_mut()?, Time::from(self.started_at.elapsed()));
        if self.is_leaving.load(Ordering::Relaxed) {
            let is_unanswered = *session.client.status() == Status::Joining && session.client.link().bytes_in == 0;
            if is_unanswered || session.client.interruption().is_some() {
                return Some(Status::Disconnected(Disconnect::Left));
            }
            session.leave();
        }
        if now.since(session.now) >= KEEP_UP_EVERY / 2 {
            session.keep_up(now);
        }
        (session.client.is_drained() && session.client.interruption().is_none())
            .then(|| session.client.status().clone())
    }
}

/// A game that a person plays. A thread, or in a browser a timer, keeps the connection going between frames, so the game plays the same at any
/// frame rate.
///
/// Dropping a `Game` disconnects, and waits until any hosted world is saved.
pub struct Game {
    shared: Arc<Shared>,
    /// `None` once the game has ended.
    worker: Option<Worker>,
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
        let (started_at, name, (session, is_leaving, invitation, new_key)) =
            (Instant::now(), name.into(), Default::default());
        let shared =
            Arc::new(Shared { started_at, profile, name, view, recording, session, is_leaving, invitation, new_key });
        let worker = Worker::start(shared.clone(), destination);
        Self { shared, reason: worker.as_ref().err().map(|error| format!("{error:#}")), worker: worker.ok() }
    }

    /// As [`Session::frame`]. The stage is [`Stage::Over`] only once a hosted world can be opened again.
    pub fn frame(&mut self, controls: Controls, deeds: impl IntoIterator<Item = Deed>) -> Frame {
        if let Some(worker) = self.worker.take_if(|worker| worker.is_finished()) {
            self.reason = worker.outcome().err().map(|error| format!("{error:#}"));
        }
        if self.worker.is_none() {
            return Stage::Over(self.reason.clone()).into();
        }
        let is_leaving = self.shared.is_leaving.load(Ordering::Relaxed);
        let play = |session: &mut Session| session.frame(self.shared.started_at.elapsed().into(), controls, deeds);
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
        if let Some(Err(error)) = self.worker.take().map(Worker::outcome) {
            eprintln!("error: {error:#}");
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
