//! Lending the server Bevy's compute threads.

use bevy_tasks::ComputeTaskPool;
use tradelane::Threads;

/// Bevy's pool, which has several threads if Bevy's feature `multi_threaded` is on.
pub(crate) struct ComputeThreads;

impl Threads for ComputeThreads {
    fn count(&self) -> usize {
        ComputeTaskPool::try_get().map_or(1, |pool| pool.thread_num())
    }

    fn run(&self, copies: usize, job: &(dyn Fn() + Sync)) {
        ComputeTaskPool::get().scope(|scope| {
            (1..copies).for_each(|_| scope.spawn(async move { job() }));
            job();
        });
    }
}
