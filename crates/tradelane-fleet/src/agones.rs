//! Telling Agones how a server is doing, by the REST interface of its sidecar.

use std::io;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
/// Agones' default is a health ping in each 5 s.
const REPORT_EVERY: Duration = Duration::from_secs(1);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// The sidecar may start after the game.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// The name of the port for players, if the `GameServer` has several.
const PORT_NAME: &str = "game";
const COUNTER_PATH: &str = "/v1beta1/counters/players";

struct Sidecar {
    url: String,
    agent: ureq::Agent,
}

/// The players after the last frame, if one has run since the last report.
type Progress = Arc<Mutex<Option<u32>>>;

/// A server's link to Agones. Dropping it says that the server has shut down, after which its pod is deleted: so save first.
///
/// | Agones is told | When |
/// |---|---|
/// | Ready | The first frame has run, and again when the last player has left. |
/// | Allocate | There are players, so that scaling down and updates spare the server. |
/// | Health | Each second in which a frame has run. |
/// | The counter `players` | It changes. |
pub struct Agones {
    address: String,
    progress: Progress,
    thread: Option<(Sender<()>, JoinHandle<()>)>,
}

/// `HOST:PORT`, once Agones has given them.
fn address_of(game_server: &Value) -> Option<String> {
    let (host, ports) = (
        game_server["status"]["address"].as_str().filter(|host| !host.is_empty())?,
        game_server["status"]["ports"].as_array()?,
    );
    let port = ports.iter().find(|port| port["name"] == PORT_NAME).or(ports.first())?["port"].as_u64()?;
    Some(if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") })
}

impl Sidecar {
    fn post(&self, path: &str) -> Result<(), ureq::Error> {
        self.agent.post(format!("{}{path}", self.url)).content_type("application/json").send("{}").map(drop)
    }

    fn address(&self) -> Result<String, String> {
        let text = self
            .agent
            .get(format!("{}/gameserver", self.url))
            .call()
            .and_then(|mut response| response.body_mut().read_to_string());
        let game_server =
            serde_json::from_str(&text.map_err(|cause| cause.to_string())?).map_err(|cause| cause.to_string())?;
        address_of(&game_server).ok_or("its GameServer has no address or no port".into())
    }

    fn count(&self, players: u32) -> Result<(), ureq::Error> {
        // Protocol Buffers' JSON has 64-bit numbers as strings.
        let body = json!({ "count": players.to_string() }).to_string();
        self.agent.patch(format!("{}{COUNTER_PATH}", self.url)).content_type("application/json").send(body).map(drop)
    }
}

/// What Agones is known to have been told.
#[derive(Default)]
struct Told {
    has_players: Option<bool>,
    players: Option<u32>,
}

impl Told {
    /// What fails is tried again at the next report.
    fn report(&mut self, sidecar: &Sidecar, players: u32) -> Result<(), String> {
        let post = |path| sidecar.post(path).map_err(|cause| format!("{path}: {cause}"));
        post("/health")?;
        // An empty server says that it is ready only once, or it would undo an allocation by a matchmaker.
        if self.has_players.is_none_or(|had_players| had_players && players == 0) {
            self.has_players = post("/ready").map(|()| Some(false))?;
        } else if self.has_players == Some(false) && players > 0 {
            self.has_players = post("/allocate").map(|()| Some(true))?;
        }
        if self.players != Some(players) {
            let advice =
                |cause| format!("{COUNTER_PATH}: {cause}. The GameServer needs a counter `players` with room for all");
            self.players = sidecar.count(players).map(|()| Some(players)).map_err(advice)?;
        }
        Ok(())
    }
}

impl Agones {
    /// Connects to the sidecar if Agones has set its variables, and waits up to a minute for it to tell the server's address.
    pub fn from_env() -> io::Result<Option<Self>> {
        let Some(port) = std::env::var_os(PORT_VARIABLE).filter(|port| !port.is_empty()) else { return Ok(None) };
        let port = port.to_str().and_then(|port| port.trim().parse().ok());
        Self::connect(port.ok_or_else(|| io::Error::other(format!("{PORT_VARIABLE} is not a port")))?).map(Some)
    }

    /// As [`from_env`](Self::from_env), with the sidecar's port on this machine.
    pub fn connect(port: u16) -> io::Result<Self> {
        let agent = ureq::Agent::config_builder().proxy(None).timeout_global(Some(REQUEST_TIMEOUT)).build().into();
        let (sidecar, started) = (Sidecar { url: format!("http://localhost:{port}"), agent }, Instant::now());
        let address = loop {
            match sidecar.address() {
                Ok(address) => break address,
                Err(_) if started.elapsed() < START_TIMEOUT => thread::sleep(REPORT_EVERY / 4),
                Err(cause) => {
                    return Err(io::Error::other(format!(
                        "Agones on port {port} has not told the server's address: {cause}"
                    )));
                }
            }
        };
        let (progress, (stop, stopped)) = (Progress::default(), channel());
        let shared = progress.clone();
        let thread = thread::Builder::new().name("agones".into()).spawn(move || {
            let (mut told, mut last_error) = (Told::default(), None);
            while stopped.recv_timeout(REPORT_EVERY) == Err(RecvTimeoutError::Timeout) {
                let Some(players) = shared.lock().unwrap_or_else(PoisonError::into_inner).take() else { continue };
                let error = told.report(&sidecar, players).err();
                error
                    .iter()
                    .filter(|_| error != last_error)
                    .for_each(|cause| tracing::warn!("Agones did not take {cause}"));
                last_error = error;
            }
            sidecar.post("/shutdown").unwrap_or_else(|cause| tracing::warn!("Agones did not take /shutdown: {cause}"));
        })?;
        Ok(Self { address, progress, thread: Some((stop, thread)) })
    }

    /// Where players reach the server, as `HOST:PORT`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Call this after each frame, once the server takes players.
    pub fn on_frame(&self, players: u32) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = Some(players);
    }
}

impl Drop for Agones {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}
