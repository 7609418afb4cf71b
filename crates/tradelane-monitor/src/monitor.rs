//! The handle that a game holds.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};
use tradelane::Server;

use crate::http;
use crate::sample::{SampleKind, ServerSample};
use crate::ticks::TickTimes;

/// After a sample, no other is taken for this many times as long as the sample took. So no flood of requests takes more
/// than a twentieth of the game's time.
const COOLDOWN_FACTOR: u32 = 19;

pub(crate) type SampleRequest = (SampleKind, oneshot::Sender<ServerSample>);

/// When the game last finished a frame.
#[derive(Clone, Default)]
pub(crate) struct Heartbeat(Arc<Mutex<Option<Instant>>>);

impl Heartbeat {
    pub fn last(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An HTTP server on a thread of its own. Dropping it closes its socket.
///
/// The monitor holds 32 connections, each for one request and at most 5 s. Further connections wait their turn.
#[doc(alias = "Prometheus", alias = "metrics", alias = "dashboard", alias = "health check", alias = "telemetry")]
pub struct Monitor {
    local_address: SocketAddr,
    started: Instant,
    cooldown_until: Instant,
    ticks: TickTimes,
    heartbeat: Heartbeat,
    requests: mpsc::Receiver<SampleRequest>,
    thread: Option<JoinHandle<()>>,
}

impl std::fmt::Debug for Monitor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Monitor").field("local_address", &self.local_address).finish_non_exhaustive()
    }
}

impl Monitor {
    /// Starts the HTTP server. With port 0 the system picks a port. On a loopback address, the monitor answers only
    /// requests whose `Host` is an IP address or `localhost`, so that no other web page can read it by DNS rebinding.
    pub fn listen(address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let (local_address, now, heartbeat) = (listener.local_addr()?, Instant::now(), Heartbeat::default());
        let (sample_requests, requests) = mpsc::channel(http::MAX_CONNECTIONS);
        let http_server =
            http::HttpServer { sample_requests, heartbeat: heartbeat.clone(), is_loopback: address.ip().is_loopback() };
        // The runtime is made on the monitor's thread, as the caller's thread may be within another runtime.
        let (report, started) = std::sync::mpsc::channel();
        let serve = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let outcome = runtime.and_then(|runtime| {
                runtime.block_on(async {
                    tokio::spawn(http_server.clone().serve(tokio::net::TcpListener::from_std(listener)?));
                    report.send(Ok(())).ok();
                    http_server.sample_requests.closed().await;
                    Ok(())
                })
            });
            report.send(outcome).ok();
        };
        let thread = Some(thread::Builder::new().name("tradelane-monitor".into()).spawn(serve)?);
        started.recv().map_err(io::Error::other)??;
        Ok(Self {
            local_address,
            started: now,
            cooldown_until: now,
            ticks: TickTimes::default(),
            heartbeat,
            requests,
            thread,
        })
    }

    /// The address that the monitor's socket is bound to.
    pub fn local_address(&self) -> SocketAddr {
        self.local_address
    }

    /// Call after each frame, with how long the frame `took` without its sleep. The server's figures are copied only if
    /// a request is waiting.
    pub fn observe(&mut self, server: &Server, took: Duration) {
        let now = Instant::now();
        *self.heartbeat.last() = Some(now);
        self.ticks.add_frame(server, took);
        let mut waiting = std::iter::from_fn(|| (now >= self.cooldown_until).then(|| self.requests.try_recv().ok())?);
        if let Some((kind, answer)) = waiting.find(|(_, answer)| !answer.is_closed()) {
            answer.send(ServerSample::take(server, kind, &self.ticks, now - self.started)).ok();
            self.cooldown_until = Instant::now() + now.elapsed() * COOLDOWN_FACTOR;
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.requests.close();
        self.thread.take().map(JoinHandle::join);
    }
}
