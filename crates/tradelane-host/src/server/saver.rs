//! Writing saves on a thread of their own, and when to.

use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use tradelane_kit::Reply;
use tradelane_store::{Save, Snapshot};

/// While saves fail, they are tried at least this often.
const RETRY_EVERY: Duration = Duration::from_secs(10);
/// And this often, if the fleet waits for one.
const RETRY_FOR_FLEET_EVERY: Duration = Duration::from_secs(2);

/// How a save ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SaveOutcome {
    /// The world is on disk.
    Saved {
        /// Anything that the operator must know, such as that the world is in another folder now.
        warning: Option<String>,
    },
    /// The save failed, for this reason.
    Failed(String),
    /// The server has no world folder.
    NoFolder,
}

impl SaveOutcome {
    /// The reply to a command that waited for the save, with the words that confirm any change.
    pub(super) fn reply(&self, change: Option<&str>) -> Reply {
        match (self, change) {
            (Self::Saved { warning: None }, _) | (Self::NoFolder, Some(_)) => Ok(change.unwrap_or("Saved").into()),
            (Self::Saved { warning: Some(warning) }, _) => {
                Ok(format!("{}. Warning: {warning}", change.unwrap_or("Saved")))
            }
            (Self::Failed(cause), None) => Err(format!("Saving failed, and the last save stands: {cause}")),
            (Self::Failed(cause), Some(change)) => {
                Err(format!("Saving failed ({cause}), so a restart would undo this: {change}"))
            }
            (Self::NoFolder, None) => Err("this server saves nothing: start it with --world DIR".into()),
        }
    }
}

/// A save's outcome, and how long its write took.
pub(super) type Written = (SaveOutcome, Duration);

/// Dropping it waits until the save is closed.
pub(super) struct Saver {
    snapshots: Option<Sender<Snapshot>>,
    outcomes: Receiver<Written>,
    thread: Option<JoinHandle<()>>,
    interval: Duration,
    began_at: Duration,
    is_writing: bool,
    failing_since: Option<Instant>,
}

fn thread_is_gone() -> Written {
    (SaveOutcome::Failed("the thread that saves has panicked".into()), Duration::ZERO)
}

impl Saver {
    /// `warnings` receives the warnings that the save's store sends as it commits.
    pub fn start(mut save: Save, warnings: Receiver<String>, interval: Duration) -> Result<Self> {
        let ((snapshots, queue), (done, outcomes)) = (channel(), channel());
        let mut write = move |snapshot| {
            let began = Instant::now();
            let outcome = match save.write(snapshot) {
                Ok(()) => {
                    SaveOutcome::Saved { warning: warnings.try_iter().reduce(|all, next| format!("{all}. {next}")) }
                }
                Err(cause) => SaveOutcome::Failed(cause.to_string()),
            };
            (outcome, began.elapsed())
        };
        let work = move || _ = queue.iter().try_for_each(|snapshot| done.send(write(snapshot)));
        let (snapshots, thread) = (Some(snapshots), Some(std::thread::Builder::new().name("save".into()).spawn(work)?));
        Ok(Self {
            snapshots,
            outcomes,
            thread,
            interval,
            began_at: Duration::ZERO,
            is_writing: false,
            failing_since: None,
        })
    }

    /// Whether to begin a save: none is being written, and one is requested or awaited, or the autosave interval has passed.
    pub fn is_due(&self, is_requested: bool, is_fleet_waiting: bool, now: Duration) -> bool {
        let interval = match (self.failing_since, is_fleet_waiting) {
            (None, false) => self.interval,
            (None, true) => Duration::ZERO,
            (Some(_), false) => self.interval.min(RETRY_EVERY),
            (Some(_), true) => self.interval.min(RETRY_FOR_FLEET_EVERY),
        };
        !self.is_writing && (is_requested || now.saturating_sub(self.began_at) >= interval)
    }

    #[cfg(feature = "fleet")]
    pub fn is_writing(&self) -> bool {
        self.is_writing
    }

    pub fn begin(&mut self, snapshot: Snapshot, now: Duration) {
        (self.began_at, self.is_writing) = (now, true);
        // If the thread is gone, `poll` and `wait` say so.
        self.snapshots.as_ref().map(|snapshots| snapshots.send(snapshot).ok());
    }

    /// The save in progress, once it has finished.
    pub fn poll(&mut self) -> Option<Written> {
        let written = match self.outcomes.try_recv() {
            Err(TryRecvError::Empty) => return None,
            written => written.unwrap_or_else(|_| thread_is_gone()),
        };
        std::mem::take(&mut self.is_writing).then_some(written).inspect(|(outcome, _)| self.log(outcome))
    }

    /// Waits for the save that is being written, if one is.
    pub fn wait(&mut self) -> Option<Written> {
        let written =
            std::mem::take(&mut self.is_writing).then(|| self.outcomes.recv().unwrap_or_else(|_| thread_is_gone()));
        written.inspect(|(outcome, _)| self.log(outcome))
    }

    fn log(&mut self, outcome: &SaveOutcome) {
        if let SaveOutcome::Failed(cause) = outcome {
            let failing_s = self.failing_since.get_or_insert_with(Instant::now).elapsed().as_secs();
            return tracing::error!(
                host.event = "save_failed",
                host.failing_s = failing_s,
                "Saves have been failing for {failing_s} s: {cause}"
            );
        }
        if let Some(failing_s) = self.failing_since.take().map(|since| since.elapsed().as_secs()) {
            tracing::info!(
                host.event = "save_recovered",
                host.failing_s = failing_s,
                "Saves work again, after failing for {failing_s} s"
            );
        }
        if let SaveOutcome::Saved { warning: Some(warning) } = outcome {
            tracing::warn!("{warning}");
        }
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        self.snapshots = None;
        self.thread.take().map(JoinHandle::join);
    }
}
