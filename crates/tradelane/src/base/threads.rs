//! The threads that a caller lends a server, and sharing work among them.

use std::sync::{Mutex, PoisonError};

/// A pool of threads that a server may [spread its work over](crate::Server::lend_threads). The engine starts none itself.
///
/// ```
/// /// Starting threads takes longer than waking them, so a real game lends a pool, such as rayon's.
/// struct Scoped;
///
/// impl tradelane::Threads for Scoped {
///     fn count(&self) -> usize {
///         2
///     }
///
///     fn run(&self, copies: usize, job: &(dyn Fn() + Sync)) {
///         std::thread::scope(|scope| {
///             (1..copies).for_each(|_| _ = scope.spawn(job));
///             job();
///         });
///     }
/// }
/// ```
#[doc(alias("parallel", "thread pool", "multithreading"))]
pub trait Threads: Send + Sync + 'static {
    /// How many jobs can run at once, counting the calling thread if it runs one.
    fn count(&self) -> usize;

    /// Calls `job` `copies` times, as many at once as it can, and returns when all the calls have. The first call does whatever
    /// the others do not get to, so it is best made on the calling thread, which need not be woken.
    fn run(&self, copies: usize, job: &(dyn Fn() + Sync));
}

/// A thread is worth waking for about this many nanoseconds of work. The engine's own tests are too small for that.
const MIN_NANOS_PER_THREAD: usize = if cfg!(test) { 1 } else { 150_000 };

/// The threads that have been lent, if any.
#[derive(Default)]
pub(crate) struct Workers(pub Option<Box<dyn Threads>>);

impl Workers {
    /// How many threads to use for work that would take one thread about `nanos`.
    pub fn count_for(&self, nanos: usize) -> usize {
        match (&self.0, nanos / MIN_NANOS_PER_THREAD) {
            (Some(threads), worthwhile @ 2..) => worthwhile.min(threads.count()).max(1),
            _ => 1,
        }
    }

    /// Calls `work` once for each item, on up to `threads` threads. Each thread has one of `states`, which must have that many.
    ///
    /// Threads take the items from alternate ends, so that two of them each meet mostly the same data in every phase.
    pub fn spread<S, T>(
        &self,
        threads: usize,
        states: impl Iterator<Item = S> + Send,
        items: impl DoubleEndedIterator<Item = T> + Send,
        work: impl Fn(&mut S, T) + Sync,
    ) {
        let queue = Mutex::new((states.take(threads).enumerate(), items));
        let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let job = || {
            let Some((number, mut state)) = lock().0.next() else { return };
            let next = || if number % 2 == 0 { lock().1.next() } else { lock().1.next_back() };
            std::iter::from_fn(next).for_each(|item| work(&mut state, item));
        };
        if let Some(lent) = self.0.as_ref().filter(|_| threads > 1) {
            lent.run(threads, &job);
        }
        // All of the work if no thread is lent, or if a pool has run nothing.
        job();
    }
}
