//! A server's log: tracing events with their times, on standard output.

use std::time::{Duration, Instant};

use tracing::Dispatch;
use tracing::dispatcher::DefaultGuard;

use super::log_entry::LogEntry;
use super::settings::HostSettings;
use crate::output::Output;

/// Anybody can be refused again and again, so only this many refusals are logged in a minute.
const REFUSALS_PER_MINUTE: u32 = 60;

/// How a log's events are written.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    /// The time, the level and the message
    Text,
    /// One object a line, with fields to search by
    Json,
}

/// Writes tracing events to standard output. Dropping it waits until they are written.
pub struct Logs {
    pub(super) output: Output,
    dispatch: Dispatch,
}

impl Logs {
    /// A log with the format and level of some settings.
    pub fn new(settings: &HostSettings) -> Self {
        let output = Output::default();
        let queue = output.queue.clone();
        let log = tracing_subscriber::fmt().with_max_level(settings.log_level).with_writer(move || queue.clone());
        let dispatch = match settings.log_format {
            LogFormat::Text => log.with_target(false).with_ansi(false).fmt_fields(message_only()).finish().into(),
            LogFormat::Json => log.json().flatten_event(true).finish().into(),
        };
        Self { output, dispatch }
    }

    /// Takes the events of the whole process, unless the program has a subscriber of its own.
    pub fn take_all_events(&self) {
        tracing::dispatcher::set_global_default(self.dispatch.clone()).ok();
    }

    /// Takes the events of this thread, until the guard is dropped. This is for a listen server.
    pub fn take_this_threads_events(&self) -> DefaultGuard {
        tracing::dispatcher::set_default(&self.dispatch)
    }
}

/// The host's own fields, whose names start with `host.`, only repeat its messages, for programs that read JSON, so text leaves them out.
fn message_only() -> impl for<'w> tracing_subscriber::fmt::FormatFields<'w> + Send + Sync {
    tracing_subscriber::fmt::format::debug_fn(|writer, field, value| match field.name() {
        "message" => write!(writer, "{value:?}"),
        name if name.starts_with("host.") => Ok(()),
        name => write!(writer, " {name}={value:?}"),
    })
}

/// Logs a game's entries, with a limit on refusals.
pub(super) struct EntryLog {
    minute_began: Instant,
    refusals: u32,
}

impl Default for EntryLog {
    fn default() -> Self {
        Self { minute_began: Instant::now(), refusals: 0 }
    }
}

impl EntryLog {
    pub fn write(&mut self, entries: Vec<LogEntry>) {
        if self.minute_began.elapsed() >= Duration::from_secs(60) {
            let unlogged = std::mem::take(self).refusals.saturating_sub(REFUSALS_PER_MINUTE);
            if unlogged > 0 {
                tracing::warn!("{unlogged} more players did not get in during the last minute");
            }
        }
        for entry in entries {
            let is_refusal = matches!(entry, LogEntry::Refused(..));
            self.refusals += u32::from(is_refusal);
            if !is_refusal || self.refusals <= REFUSALS_PER_MINUTE {
                entry.emit();
            }
        }
    }
}
