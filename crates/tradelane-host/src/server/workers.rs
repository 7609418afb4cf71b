//! The thread pool that runs a game's jobs.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use anyhow::{Result, ensure};
use thread_priority::{ThreadPriority, set_current_thread_priority};

use super::game::{Finished, Job};

const MAX_THREADS: usize = 8;
/// The workers' priority, out of 99. This is below the default on each system, so that jobs do not delay a tick.
const PRIORITY: u8 = 25;

/// The threads end when this is dropped.
pub(super) struct Workers<G> {
    jobs: Sender<Job<G>>,
    results: Receiver<Finished<G>>,
    threads: Vec<JoinHandle<()>>,
}

impl<G: 'static> Workers<G> {
    /// Starts a thread for each core but one, which is left for the game.
    pub fn start() -> Result<Self> {
        let ((jobs, queue), (done, results)) = (channel::<Job<G>>(), channel());
        let queue = Arc::new(Mutex::new(queue));
        let start = |_| {
            let (queue, done) = (queue.clone(), done.clone());
            let next = move || queue.lock().ok()?.recv().ok();
            let work = move || {
                // The system may refuse the priority, which does no harm.
                _ = PRIORITY.try_into().map(ThreadPriority::Crossplatform).map(set_current_thread_priority);
                std::iter::from_fn(next).try_for_each(|job| done.send(job.run()).ok());
            };
            thread::Builder::new().name("job".into()).spawn(work)
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let threads = (0..(cores - 1).clamp(1, MAX_THREADS)).map(start).collect::<Result<_, _>>()?;
        Ok(Self { jobs, results, threads })
    }

    pub fn take_results(&self) -> Vec<Finished<G>> {
        self.results.try_iter().collect()
    }

    pub fn submit(&self, jobs: Vec<Job<G>>) -> Result<()> {
        let are_sent = jobs.into_iter().all(|job| self.jobs.send(job).is_ok());
        ensure!(are_sent && !self.threads.iter().any(JoinHandle::is_finished), "a job of the game has panicked");
        Ok(())
    }
}
