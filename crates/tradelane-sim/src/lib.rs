//! A network simulator. It runs a Tradelane server and any number of clients in virtual time, over links that lose,
//! delay, reorder and throttle packets. One seed drives every fault, so a failure can be run again.
//!
//! ```
//! use std::time::Duration;
//! use tradelane::{Protocol, Replicate, ServerConfig};
//! use tradelane_sim::Sim;
//!
//! #[derive(Replicate, Default, Debug, PartialEq)]
//! struct Score(u32);
//!
//! let mut sim = Sim::new(Protocol::new().component::<Score>(), ServerConfig::default(), 7)?;
//! let ada = sim.join("delay 100ms 20ms loss 50%".parse()?)?;
//!
//! let board = sim.server.spawn()?;
//! sim.server.set(board, &Score(3))?;
//! sim.run(Duration::from_secs(5), &mut ());
//! assert_eq!(sim[ada].get(board), Some(Score(3)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Link`] can also police, hold packets back or be shared with TCP. A [`Bottleneck`] is one queue for several clients, or
//! follows a recorded [`Trace`], and [`Cable::schedule`] changes a link at set times.
//!
//! [`Sim`] runs the main loops for you. [`Apps`] runs programs that have their own, such as Bevy apps, which take their
//! transports from a [`Network`].

mod apps;
mod bottleneck;
mod delays;
mod impaired;
mod link;
mod network;
mod parse;
mod pipe;
mod queue;
mod seeds;
mod sim;
mod tcp;
mod trace;

pub use apps::{AppId, Apps, Program};
pub use bottleneck::Bottleneck;
pub use delays::Delays;
pub use impaired::{Impaired, LinkSwitch};
pub use link::{Chance, Distribution, Link, Policer};
pub use network::{Cable, Direction, Network, SimTransport};
pub use parse::LinkError;
pub use pipe::{Pipe, PipeStats, WIRE_OVERHEAD_BYTES};
pub use seeds::seeds;
pub use sim::{Game, Guest, Sim};
pub use trace::{Trace, TraceError};
