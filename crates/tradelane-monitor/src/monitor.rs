//! The handle that a game holds.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};
use tradelane::Server;

use crate::exposition::MetricType;
use crate::health::SharedHealth;
use crate::http;
use crate::sample::{History, SampleKind, ServerSample};

/// After a sample, no other is taken for this many times as long as the sample took. So no flood of requests takes more
/// than a twentieth of the game's time.
const COOLDOWN_FACTOR: u32 = 19;

pub(crate) type SampleRequest = (SampleKind, oneshot::Sender<ServerSample>);

/// An HTTP server on a thread of its own. Dropping it closes its socket.
///
/// The monitor holds 32 connections, each for one request and at most 5 s. Further connections wait their turn.
#[doc(alias = "Prometheus", alias = "metrics", alias = "dashboard", alias = "health check", alias = "telemetry")]
pub struct Monitor {
    local_address: SocketAddr,
    cooldown_until: Instant,
    history: History,
    health: SharedHealth,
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
        let (local_address, health) = (listener.local_addr()?, SharedHealth::default());
        let (sample_requests, requests) = mpsc::channel(http::MAX_CONNECTIONS);
        let http_server =
            http::HttpServer { sample_requests, health: health.clone(), is_loopback: address.ip().is_loopback() };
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
        Ok(Self { local_address, cooldown_until: Instant::now(), history: History::start(), health, requests, thread })
    }

    /// The address that the monitor's socket is bound to.
    pub fn local_address(&self) -> SocketAddr {
        self.local_address
    }

    /// Call after each frame, with how long the frame `took` without its sleep. The server's figures are copied only if
    /// a request is waiting.
    pub fn observe(&mut self, server: &Server, took: Duration) {
        self.history.ticks.add_frame(server, took);
        self.history.players.add_frame(server);
        let now = Instant::now();
        self.health.lock().last_frame = Some(now);
        let mut waiting = std::iter::from_fn(|| (now >= self.cooldown_until).then(|| self.requests.try_recv().ok())?);
        if let Some((kind, answer)) = waiting.find(|(_, answer)| !answer.is_closed()) {
            let saves = self.health.lock().saves.clone();
            answer.send(ServerSample::take(server, kind, &self.history, saves)).ok();
            self.cooldown_until = Instant::now() + now.elapsed() * COOLDOWN_FACTOR;
        }
    }

    /// Call when a save has ended, with how long it took or why it failed. From a failure until the next success,
    /// `/health` is 503 and the page shows the cause. `/alive` is not affected.
    pub fn report_save(&mut self, outcome: Result<Duration, &str>) {
        self.health.lock().saves.report(outcome, Instant::now());
    }

    /// Sets one of the game's own gauges. `/metrics` shows it under exactly this `name`, so start that with your game's
    /// name. After the first call this is one map lookup, and can be called in every frame.
    ///
    /// # Panics
    /// If `name` is not a valid Prometheus name, is that of a built-in metric, or has been set as a counter.
    #[track_caller]
    pub fn set_gauge(&mut self, name: &'static str, help: &'static str, value: f64) {
        self.history.game_metrics.set(MetricType::Gauge, name, help, value);
    }

    /// Like [`set_gauge`](Self::set_gauge), for a counter. The `value` is the total so far, not an increment. By
    /// convention the name ends in `_total`.
    ///
    /// # Panics
    /// If `name` is not a valid Prometheus name, is that of a built-in metric, or has been set as a gauge.
    #[track_caller]
    pub fn set_counter(&mut self, name: &'static str, help: &'static str, value: f64) {
        self.history.game_metrics.set(MetricType::Counter, name, help, value);
    }

    /// For a game whose frames keep a pace of their own, instead of waiting for [`Server::next_tick_at`]: gives each
    /// tick this much longer before it counts as late. Without it, a game that runs two ticks in each frame by design
    /// sees at least half of its ticks as late.
    pub fn set_frame_interval(&mut self, interval: Duration) {
        self.history.ticks.frame_interval = interval;
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.requests.close();
        self.thread.take().map(JoinHandle::join);
    }
}
