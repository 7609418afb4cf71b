//! The server's half, from a game's rules up to its command line.

mod absentees;
mod backup;
mod cli;
mod commands;
#[cfg_attr(not(unix), path = "no_control.rs")]
mod control;
#[cfg(feature = "fleet")]
mod database;
mod dedicated;
mod endpoint;
#[cfg(feature = "fleet")]
mod fleet_link;
mod folder;
mod folder_store;
mod game;
mod handle;
mod host;
mod keyboard;
mod log_entry;
mod logins;
mod logs;
mod membership;
mod playback;
mod requests;
mod runner;
mod saver;
mod settings;
mod status;
mod storage;
pub(crate) mod threads;
mod workers;

pub use backup::{BackupSummary, backup};
pub use cli::{BackupArgs, CheckArgs, ConsoleArgs, ServeArgs, run};
pub use commands::{Commands, Hosted};
#[cfg(feature = "fleet")]
pub use database::{ImportArgs, WorldsArgs};
pub use dedicated::Dedicated;
pub use endpoint::Endpoint;
pub use folder::read_world;
pub use game::{Finished, Game, Job, NoSettings, Start};
pub use handle::Handle;
pub use host::{Host, Summary};
pub use log_entry::LogEntry;
pub use logs::{LogFormat, Logs};
pub use membership::HandoverError;
pub use playback::Playback;
pub use runner::{Feed, Origin, Runner, Setup};
pub use saver::SaveOutcome;
pub use settings::{Flags, HostSettings, OrNone, Settings, defaults};
pub use tradelane_fleet::{Arrival, Claim, Claimed, Destination, Directory, News};
pub use tradelane_monitor::Monitor;
