//! All that a dedicated server and a reconnecting client need besides a game's rules.
//!
//! A game implements [`Game`], and [`run`] is then its whole program: settings, keys, the tick loop, autosave, a console with
//! moderation and chat, backups, metrics, logs, recordings and a clean stop.
//!
//! ```no_run
//! use tradelane::{Protocol, Server};
//! use tradelane_host::{Format, Game, NoSettings, Result, Snapshot, Start};
//!
//! /// A world that counts its ticks.
//! struct Counter(Server, u64);
//!
//! impl Game for Counter {
//!     const FORMAT: Format = Format { game: "counter", migrations: &[] };
//!     type Settings = NoSettings;
//!
//!     fn start(start: Start<NoSettings>) -> Result<Self> {
//!         Ok(Self(Server::new(Protocol::new(), start.config)?, start.records.get("count", "")?.unwrap_or(0)))
//!     }
//!
//!     fn server(&mut self) -> &mut Server {
//!         &mut self.0
//!     }
//!
//!     fn tick(&mut self) -> Result<()> {
//!         while self.0.poll().is_some() {}
//!         self.1 += 1;
//!         Ok(())
//!     }
//!
//!     fn save(&mut self, snapshot: &mut Snapshot) {
//!         snapshot.put("count", "", self.1);
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     tradelane_host::run::<Counter>()
//! }
//! ```
//!
//! A program that wants less takes a lower layer.
//!
//! | Layer | Adds |
//! |---|---|
//! | [`Runner`] | Logins, commands and recording, with no clock, thread or file. Tests drive it in virtual time. |
//! | [`Host`] | The clock, threads and socket. A world's folder and a monitor are optional. A listen server uses this. |
//! | [`Dedicated`] | Signals, standard input and logs. |
//! | [`run`] | The command line. |
//!
//! A player's program keeps its keys in a [`Profile`], and joins with a [`Connection`], which resumes by itself. In Bevy, give a
//! [`Dialer`] to `join`. That half is the same in a browser, as are [`Launch`], [`run_frames`] and [`exit_code`].

#[cfg(all(feature = "bevy", not(target_family = "wasm")))]
pub mod bevy;
mod client;
#[cfg(not(target_family = "wasm"))]
mod output;
pub mod parse;
pub mod recording;
#[cfg(all(feature = "server", not(target_family = "wasm")))]
mod server;
#[cfg(not(target_family = "wasm"))]
mod stop;
#[cfg(all(feature = "tokens", not(target_family = "wasm")))]
mod tokens;

pub use anyhow::Result;
pub use client::{
    Connection, Dialer, Launch, Profile, ServerAddress, exit_code, login_with_token, player_key, run_frames,
};
#[cfg(all(feature = "server", not(target_family = "wasm")))]
pub use server::*;
#[cfg(all(feature = "tokens", not(target_family = "wasm")))]
pub use tokens::Tokens;
#[cfg(not(target_family = "wasm"))]
pub use {output::Output, stop::Stop, tradelane_store::Format, tradelane_store::Reader, tradelane_store::Snapshot};
