//! Writing saves on a thread of their own.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tradelane_kit::Caller;
use tradelane_store::{Save, Snapshot, StoreError};

pub struct Saver {
    snapshots: Sender<Snapshot>,
    outcomes: Receiver<Result<(), StoreError>>,
    every: Duration,
    began_at: Instant,
    /// While one is being written, those who asked for it.
    writing_for: Option<Vec<Caller>>,
}

impl Saver {
    pub fn start(mut save: Save, every: Duration) -> Result<Self> {
        let ((snapshots, queue), (done, outcomes)) = (channel(), channel());
        let work = move || _ = queue.iter().try_for_each(|snapshot| done.send(save.write(snapshot)));
        std::thread::Builder::new().name("save".into()).spawn(work)?;
        Ok(Self { snapshots, outcomes, every, began_at: Instant::now(), writing_for: None })
    }

    /// Whether it is time for a save, or it `is_asked` for, and none is being written.
    pub fn is_due(&self, is_asked: bool) -> bool {
        self.writing_for.is_none() && (is_asked || self.began_at.elapsed() >= self.every)
    }

    pub fn begin(&mut self, snapshot: Snapshot, askers: Vec<Caller>) {
        (self.began_at, self.writing_for) = (Instant::now(), Some(askers));
        // If the thread is gone, `poll` says so.
        self.snapshots.send(snapshot).ok();
    }

    /// How the last save went, once it is over, and who asked for it.
    pub fn poll(&mut self) -> Option<(Result<(), StoreError>, Vec<Caller>)> {
        let outcome = match self.outcomes.try_recv() {
            Err(std::sync::mpsc::TryRecvError::Empty) => return None,
            outcome => outcome.unwrap_or(Err(StoreError::Io("the thread that saves has panicked".into()))),
        };
        Some((outcome, self.writing_for.take()?))
    }

    /// Writes a last save, and waits for it.
    pub fn finish(self, snapshot: Snapshot) -> Result<()> {
        let sent = self.snapshots.send(snapshot).ok();
        let outcome = sent.and_then(|()| self.outcomes.iter().nth(self.writing_for.is_some().into()));
        Ok(outcome.context("the thread that saves has panicked")??)
    }
}
