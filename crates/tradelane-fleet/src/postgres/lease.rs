//! A server's lease on its world, and the thread that renews it and reads the fleet's news.
//!
//! The lease only decides when another server may take the world. What keeps the records whole is the epoch, which needs no clock.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio_postgres::types::Type;
use tradelane_store::StoreError;

use super::connection::Connection;
use super::roster;
use super::url::Target;
use crate::messages::{Destination, Directory, News};

/// How long a lease lasts from its last renewal, by the database's clock.
pub(crate) const LEASE: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// A renewal that takes longer has failed.
const RENEWAL_PATIENCE: Duration = Duration::from_secs(3);
/// No player is sent to a server that has not renewed its lease for this long.
const SILENT_AFTER: Duration = Duration::from_secs(3);
/// A game that has run no frame for this long is frozen, and its lease is left to run out.
const FROZEN_AFTER: Duration = Duration::from_secs(15);

/// What the directory says of a world's server.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Where players join it, with its key.
    pub address: Option<String>,
    /// Where browsers join it.
    pub url: Option<String>,
    /// How many are playing.
    pub players: u32,
    /// How many it takes.
    pub max_players: u32,
}

/// Whether a server still has its world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It does, and at least half of the lease is left.
    Held,
    /// It cannot tell, for this reason. It may play on, but should take no more players.
    Unsure(String),
    /// It never will again, for this reason. No commit can succeed.
    Lost(String),
}

struct State {
    standing: Standing,
    /// When the last renewal that worked was sent.
    renewed_at: Instant,
    listing: Listing,
    last_frame: Option<Instant>,
    /// It is replaced only when it differs.
    directory: Arc<Directory>,
    /// The changes that the game has not taken, and the serial of the last that was read.
    roster: (Vec<roster::Entry>, i64),
}

/// A world, the epoch at which this server took it, and what the server knows of its standing. Clones share that.
#[derive(Clone)]
pub(crate) struct Fence {
    pub world: String,
    pub epoch: i64,
    state: Arc<Mutex<State>>,
}

impl Fence {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn standing(&self) -> Standing {
        match &*self.state() {
            State { standing: Standing::Held, renewed_at, .. } if renewed_at.elapsed() > LEASE / 2 => {
                Standing::Unsure(format!("the lease has not been renewed for {} s", renewed_at.elapsed().as_secs()))
            }
            state => state.standing.clone(),
        }
    }

    /// Fails at once while the database is known to be away, so that nobody waits for a timeout.
    pub fn check_standing(&self) -> Result<(), StoreError> {
        match self.standing() {
            Standing::Held => Ok(()),
            Standing::Unsure(cause) | Standing::Lost(cause) => Err(StoreError::Io(cause)),
        }
    }

    pub fn set_standing(&self, new: Standing) {
        let standing = &mut self.state().standing;
        match (&*standing, &new) {
            (Standing::Lost(_), _) => return,
            (Standing::Held, Standing::Unsure(cause)) => tracing::error!(
                host.event = "database_lost",
                "The game plays on, but takes no more players and is not being saved: {cause}"
            ),
            (Standing::Unsure(_), Standing::Held) => {
                tracing::info!(host.event = "database_recovered", "The database answers again")
            }
            _ => {}
        }
        *standing = new;
    }

    /// Notes that the database no longer has the world as this server left it.
    pub fn lose(&self) -> StoreError {
        self.lose_for(format!(
            "another server has taken over {}, or the database has gone back to an earlier state",
            self.world
        ))
    }

    /// Notes that this server must never write again.
    pub fn lose_for(&self, cause: String) -> StoreError {
        self.set_standing(Standing::Lost(cause.clone()));
        StoreError::Io(cause)
    }

    /// Has the lease run out after a time from now. Returns false if it is no longer this server's.
    fn extend(&self, connection: &mut Connection, time: Duration) -> Result<bool, StoreError> {
        let statement = "
            UPDATE tradelane.lease SET expires = now() + make_interval(secs => $3), address = $4, url = CASE WHEN $4 IS NULL THEN url ELSE $5 END,
                players = $6, max_players = $7
            WHERE world = $1 AND epoch = $2 RETURNING world";
        let Listing { address, url, players, max_players } = self.state().listing.clone();
        let (seconds, [players, max_players]) = (time.as_secs_f64(), [players, max_players].map(|count| count as i32));
        let whose = [(&self.world as _, Type::TEXT), (&self.epoch as _, Type::INT8), (&seconds as _, Type::FLOAT8)];
        let listing = [
            (&address as _, Type::TEXT),
            (&url as _, Type::TEXT),
            (&players as _, Type::INT4),
            (&max_players as _, Type::INT4),
        ];
        Ok(!connection.query(statement, &[&whose[..], &listing].concat())?.is_empty())
    }

    fn read_news(&self, connection: &mut Connection) -> Result<(), StoreError> {
        let statement = "
            SELECT world, CASE WHEN expires > now() + make_interval(secs => $1) THEN address END, url, players >= max_players
            FROM tradelane.lease";
        let rows = connection.query(statement, &[(&(LEASE - SILENT_AFTER).as_secs_f64(), Type::FLOAT8)])?;
        let worlds = rows
            .iter()
            .map(|row| (row.get(0), Destination { address: row.get(1), url: row.get(2), is_full: row.get(3) }));
        let (directory, mut serial) = (Directory::from_iter(worlds), self.state().roster.1);
        let changes = roster::read_after(connection, &mut serial)?;
        let mut state = self.state();
        state.roster.0.extend(changes);
        state.roster.1 = serial;
        if *state.directory != directory {
            state.directory = directory.into();
        }
        Ok(())
    }

    fn renew(&self, connection: &mut Connection) {
        let sent_at = Instant::now();
        match self.extend(connection, LEASE).and_then(|is_ours| self.read_news(connection).map(|()| is_ours)) {
            Ok(true) => {
                self.state().renewed_at = sent_at;
                self.set_standing(Standing::Held);
            }
            Ok(false) => _ = self.lose(),
            Err(cause) => self.set_standing(Standing::Unsure(cause.to_string())),
        }
    }
}

/// A server's hold on its world. A thread renews it each second, and it runs out after ten. Dropping it gives it up.
pub struct Lease {
    fence: Fence,
    thread: Option<(Sender<()>, JoinHandle<()>)>,
    /// The directory that the game was last told of.
    told: Option<Arc<Directory>>,
}

impl Lease {
    pub(crate) fn start(target: &Target, world: &str, epoch: i64, renewed_at: Instant) -> Result<Self, StoreError> {
        let (listing, last_frame, directory, roster) = Default::default();
        let state = State { standing: Standing::Held, renewed_at, listing, last_frame, directory, roster };
        let (fence, (stop, stopped)) = (Fence { world: world.into(), epoch, state: Arc::new(state.into()) }, channel());
        let (own, mut connection) = (fence.clone(), Connection::new(target, RENEWAL_PATIENCE));
        // The bans must be known before anybody joins.
        fence.read_news(&mut connection)?;
        let thread = thread::Builder::new().name("lease".into()).spawn(move || {
            while stopped.recv_timeout(RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
                let is_frozen = own.state().last_frame.is_some_and(|at| at.elapsed() > FROZEN_AFTER);
                if !is_frozen {
                    own.renew(&mut connection);
                }
            }
            // If this fails, the lease runs out by itself.
            own.extend(&mut connection, Duration::ZERO).ok();
        })?;
        Ok(Self { fence, thread: Some((stop, thread)), told: None })
    }

    pub(crate) fn fence(&self) -> Fence {
        self.fence.clone()
    }

    /// Call this after each frame. Once it has been called, the lease is renewed only while the calls go on.
    pub fn on_frame(&self, update: impl FnOnce(&mut Listing)) {
        let mut state = self.fence.state();
        state.last_frame = Some(Instant::now());
        update(&mut state.listing);
    }

    /// Whether the server still has its world.
    pub fn standing(&self) -> Standing {
        self.fence.standing()
    }

    /// What has changed in the directory and the roster since the last call.
    pub fn take_news(&mut self) -> Vec<News> {
        let (is_held, mut state) = (self.standing() == Standing::Held, self.fence.state());
        let (directory, changes) = (is_held.then(|| state.directory.clone()), std::mem::take(&mut state.roster.0));
        let is_new = directory.as_ref().map(Arc::as_ptr) != self.told.as_ref().map(Arc::as_ptr);
        self.told = directory;
        let directory = is_new.then(|| News::Directory(self.told.as_deref().cloned()));
        directory.into_iter().chain((!changes.is_empty()).then_some(News::Roster(changes))).collect()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}
