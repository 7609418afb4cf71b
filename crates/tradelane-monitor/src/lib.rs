//! Lets a host look inside a running server over HTTP. Nothing here can change the game.
//!
//! | Route | Gives |
//! |---|---|
//! | `/health` | 200 while the game's loop runs, and 503 once it has stood still for 5 s |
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
//!     monitor.observe(&server, frame.elapsed());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! There is no authentication, and the page shows every player's name and position. Listen on loopback, or behind a
//! proxy that authenticates.

mod http;
mod metrics;
mod monitor;
mod sample;
mod state;
mod ticks;

pub use monitor::Monitor;
