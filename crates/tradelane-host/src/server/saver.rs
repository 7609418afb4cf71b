//! Writing saves on a thread of their own.

use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::{Duration, Instant};

use anyhow::Result;
use tradelane_store::{Save, Snapshot};

use super::world::SaveOutcome;

pub struct Saver {
    snapshots: Sender<Snapshot>,
    outcomes: Receiver<SaveOutcome>,
    interval: Duration,
    began_at: Instant,
    is_writing: bool,
}

fn thread_is_gone() -> SaveOutcome {
    SaveOutcome::Failed("the thread that saves has panicked".into())
}

impl Saver {
    /// `warnings` receives the warnings that the save's store sends as it commits.
    pub fn start(mut save: Save, warnings: Receiver<String>, interval: Duration) -> Result<Self> {
        let ((snapshots, queue), (done, outcomes)) = (channel(), channel());
        let mut write = move |snapshot| match save.write(snapshot) {
            Ok(()) => SaveOutcome::Saved { warning: warnings.try_iter().reduce(|all, next| format!("{all}. {next}")) },
            Err(cause) => SaveOutcome::Failed(cause.to_string()),
        };
        let work = move || _ = queue.iter().try_for_each(|snapshot| done.send(write(snapshot)));
        std::thread::Builder::new().name("save".into()).spawn(work)?;
        Ok(Self { snapshots, outcomes, interval, began_at: Instant::now(), is_writing: false })
    }

    /// Whether to begin a save: none is being written, and one is requested or the autosave interval has passed.
    pub fn is_due(&self, is_requested: bool) -> bool {
        !self.is_writing && (is_requested || self.began_at.elapsed() >= self.interval)
    }

    pub fn begin(&mut self, snapshot: Snapshot) {
        (self.began_at, self.is_writing) = (Instant::now(), true);
        // If the thread is gone, `poll` and `wait` say so.
        self.snapshots.send(snapshot).ok();
    }

    /// The outcome of the save in progress, once that save has finished.
    pub fn poll(&mut self) -> Option<SaveOutcome> {
        let outcome = match self.outcomes.try_recv() {
            Err(TryRecvError::Empty) => return None,
            outcome => outcome.unwrap_or_else(|_| thread_is_gone()),
        };
        std::mem::take(&mut self.is_writing).then_some(outcome)
    }

    /// Waits for the save that is being written, if one is.
    pub fn wait(&mut self) -> Option<SaveOutcome> {
        std::mem::take(&mut self.is_writing).then(|| self.outcomes.recv().unwrap_or_else(|_| thread_is_gone()))
    }
}
