//! The handle that a game holds.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};
use tradelane::Server;

use crate::http;
use crate::survey::{Question, Survey};
use crate::ticks::TickTimes;

/// After a survey the game is left alone for this many times as long, so that no flood of requests takes more than a
/// twentieth of its time.
const REST: u32 = 19;

pub(crate) type Request = (Question, oneshot::Sender<Survey>);

/// When the game last finished a frame.
#[derive(Clone, Default)]
pub(crate) struct Pulse(Arc<Mutex<Option<Instant>>>);

impl Pulse {
    pub fn last(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An HTTP server on a thread of its own. Dropping it closes its socket.
///
/// It holds 32 connections, each for one request and at most 5 s, and more wait their turn.
pub struct Monitor {
    local_address: SocketAddr,
    started: Instant,
    rests_until: Instant,
    ticks: TickTimes,
    pulse: Pulse,
    requests: mpsc::Receiver<Request>,
    thread: Option<JoinHandle<()>>,
}

impl std::fmt::Debug for Monitor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Monitor").field("local_address", &self.local_address).finish_non_exhaustive()
    }
}

impl Monitor {
    /// With port 0 the system picks one. On a loopback address, it answers only requests that name it by an IP address
    /// or as `localhost`, so that no other web page can read it through a name of its own.
    pub fn listen(address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let (local_address, now, pulse) = (listener.local_addr()?, Instant::now(), Pulse::default());
        let (game, requests) = mpsc::channel(http::MAX_CONNECTIONS);
        let site = http::Site { game, pulse: pulse.clone(), is_private: address.ip().is_loopback() };
        // The runtime is made on its own thread, as the caller's may be within another.
        let (report, started) = std::sync::mpsc::channel();
        let serve = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let outcome = runtime.and_then(|runtime| {
                runtime.block_on(async {
                    tokio::spawn(site.clone().serve(tokio::net::TcpListener::from_std(listener)?));
                    report.send(Ok(())).ok();
                    site.game.closed().await;
                    Ok(())
                })
            });
            report.send(outcome).ok();
        };
        let thread = Some(thread::Builder::new().name("tradelane-monitor".into()).spawn(serve)?);
        started.recv().map_err(io::Error::other)??;
        Ok(Self { local_address, started: now, rests_until: now, ticks: TickTimes::default(), pulse, requests, thread })
    }

    /// The address that its socket is bound to.
    pub fn local_address(&self) -> SocketAddr {
        self.local_address
    }

    /// Call it after each frame, with how long that `took` without its sleep. It reads the server only if a request waits.
    pub fn observe(&mut self, server: &Server, took: Duration) {
        let now = Instant::now();
        *self.pulse.last() = Some(now);
        self.ticks.add_frame(server, took);
        let mut waiting = std::iter::from_fn(|| (now >= self.rests_until).then(|| self.requests.try_recv().ok())?);
        if let Some((question, answer)) = waiting.find(|(_, answer)| !answer.is_closed()) {
            answer.send(Survey::take(server, question, &self.ticks, now - self.started)).ok();
            self.rests_until = Instant::now() + now.elapsed() * REST;
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.requests.close();
        self.thread.take().map(JoinHandle::join);
    }
}
