//! Lets a host look inside a running server over HTTP. Nothing here can change the game.
//!
//! | Route | Gives |
//! |---|---|
//! | `/alive` | 200 while the game's loop runs, and 503 once it has stood still for 5 s |
//! | `/health` | As `/alive`, and also 503 while [saves fail](Monitor::report_save) |
//! | `/metrics` | Prometheus's text format |
//! | `/` | A live page that needs no internet: a map, tick time, and each player's link and bytes |
//! | `/state`, `/state?player=ID` | The JSON that the page draws |
//!
//! ```
//! use std::time::Instant;
//! use tradelane::{Protocol, Server, ServerConfig};
//! use tradelane_monitor::Monitor;
//!
//! let mut server = Server::new(Protocol::new(), ServerConfig::default())?;
//! let mut monitor = Monitor::listen("127.0.0.1:0".parse()?)?;
//! println!("See http://{}", monitor.local_address());
//!
//! let start = Instant::now();
//! for _ in 0..3 {
//!     let frame = Instant::now();
//!     server.receive(start.elapsed());
//!     while server.next_tick().is_some() {}
//!     server.send();
//!     monitor.set_gauge("mygame_open_chests", "Chests that are open.", 3.0);
//!     monitor.observe(&server, frame.elapsed());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! There is no authentication, and the page shows every player's name and position. Listen on loopback, or behind a
//! proxy that authenticates.

mod exposition;
mod game_metrics;
mod health;
mod histogram;
mod http;
mod lag;
mod metrics;
mod monitor;
mod player_totals;
mod sample;
mod state;
mod ticks;
mod traffic;

pub use monitor::Monitor;
