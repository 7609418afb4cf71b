//! A mock of Agones' sidecar, written from its published REST interface: the SDK's guide, `sdk.proto` and `beta.proto`.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Request, Response, Server};

/// What the mock has made of its requests.
#[derive(Clone, Debug, Default)]
pub struct GameServer {
    /// Each state that was asked for, in order.
    pub states: Vec<&'static str>,
    /// The health pings.
    pub pings: u32,
    /// The count of the counter `players`.
    pub players: i64,
    /// That counter's capacity. With `None` there is no such counter.
    pub capacity: Option<i64>,
    /// While this is set, every request fails with status 503.
    pub is_down: bool,
    /// The requests that the interface does not have.
    pub unknown: Vec<String>,
}

/// The sidecar of one `GameServer`, on loopback. Agones has given that [`Sidecar::ADDRESS`].
pub struct Sidecar(Arc<Server>, Arc<Mutex<GameServer>>);

fn answer(request: &mut Request, game_server: &mut GameServer) -> (u16, Value) {
    let body = serde_json::from_reader::<_, Value>(request.as_reader()).ok().filter(Value::is_object);
    let mut enter = |state| (game_server.states.push(state), (200, json!({}))).1;
    match (request.method().as_str(), request.url(), body) {
        _ if game_server.is_down => (503, json!({ "code": 14 })),
        ("POST", "/ready", Some(_)) => enter("Ready"),
        ("POST", "/allocate", Some(_)) => enter("Allocated"),
        ("POST", "/shutdown", Some(_)) => enter("Shutdown"),
        ("POST", "/health", Some(_)) => {
            game_server.pings += 1;
            (200, json!({}))
        }
        ("GET", "/gameserver", _) => {
            let (ports, state) = (
                json!([{ "name": "metrics", "port": 7001 }, { "name": "game", "port": 7777 }]),
                game_server.states.last(),
            );
            (
                200,
                json!({ "object_meta": { "name": "local" }, "status": { "state": state, "address": "192.0.2.7", "ports": ports } }),
            )
        }
        ("PATCH", "/v1beta1/counters/players", Some(body)) => {
            match (
                body["count"].as_str().and_then(|count| count.parse().ok()).or(body["count"].as_i64()),
                game_server.capacity,
            ) {
                (_, None) => (404, json!({ "code": 5 })),
                (Some(count), Some(capacity)) if (0..=capacity).contains(&count) => {
                    game_server.players = count;
                    (200, json!({ "name": "players", "count": count.to_string(), "capacity": capacity.to_string() }))
                }
                _ => (400, json!({ "code": 11 })),
            }
        }
        (method, path, _) => {
            game_server.unknown.push(format!("{method} {path}"));
            (404, json!({ "code": 5 }))
        }
    }
}

impl Sidecar {
    /// The address and the port for players. Nothing is there: it is of a range that is kept for documentation.
    pub const ADDRESS: &str = "192.0.2.7:7777";

    /// Starts on a free port.
    pub fn start(game_server: GameServer) -> Self {
        let (server, shared) = (Arc::new(Server::http("127.0.0.1:0").unwrap()), Arc::new(Mutex::new(game_server)));
        let this = Self(server.clone(), shared.clone());
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let (status, body) = answer(&mut request, &mut shared.lock().unwrap());
                request.respond(Response::from_string(body.to_string()).with_status_code(status)).ok();
            }
        });
        this
    }

    /// The value for `AGONES_SDK_HTTP_PORT`.
    pub fn port(&self) -> u16 {
        self.0.server_addr().to_ip().unwrap().port()
    }

    /// Reads or changes the `GameServer`.
    pub fn with<R>(&self, act: impl FnOnce(&mut GameServer) -> R) -> R {
        act(&mut self.1.lock().unwrap())
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        self.0.unblock();
    }
}
