//! Deterministic record and replay. A recording holds all that a server or a client is fed, so that a replay goes
//! through the same states, and a bug report can be one file. The crate starts no thread.
//!
//! A recording is a *setup* and then *steps*. A step is one input of the game's own, such as the time of a frame or a
//! typed line, with every event that the tapped transports gave while the game handled that input. A step ends with a
//! [`Digest`](tradelane::Digest) of the state and a digest of the datagrams that were sent. A replay must match both.
//!
//! ```
//! use std::fs::File;
//! use std::time::Duration;
//! use tradelane::{MemoryTransport, Protocol, Server, ServerConfig};
//! use tradelane_record::{Recorder, Replay};
//!
//! fn frame(server: &mut Server, now: Duration) {
//!     server.receive(now);
//!     while server.next_tick().is_some() {}
//!     server.send();
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("bug.rec");
//! let recorder = Recorder::start(File::create(&path)?, "my-game", &"the desert map")?;
//! let mut server = Server::new(Protocol::new(), ServerConfig::default())?;
//! server.add_transport(recorder.tap(MemoryTransport::listen().0));
//! for now in (0..1000).step_by(16).map(Duration::from_millis) {
//!     recorder.begin(&now);
//!     frame(&mut server, now);
//!     recorder.end(server.digest())?;
//! }
//!
//! let (mut replay, map): (_, String) = Replay::open(File::open(&path)?, "my-game")?;
//! let mut again = Server::new(Protocol::new(), ServerConfig::default())?;
//! again.add_transport(replay.transports().take()?);
//! while let Some(now) = replay.next_input()? {
//!     frame(&mut again, now);
//!     replay.check(again.digest())?;
//! }
//! assert_eq!((map.as_str(), again.tick()), ("the desert map", server.tick()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A game replays only if all else that it depends on is in its setup or its inputs: seeds, files, and the order in which
//! other threads finish their jobs. A replay is exact on the build that made the recording.
//!
//! A recording holds all that the peers sent, unencrypted: chat, addresses and login credentials.

mod block;
mod error;
mod playback;
mod recorder;
mod replay;
mod step;

pub use error::RecordingError;
pub use playback::{Playback, Transports};
pub use recorder::{Recorder, Tap};
pub use replay::{Replay, ReplayStats};
