//! The threads that a hosted server is lent.

use std::num::NonZero;

use tradelane::{Server, Threads};

/// Rayon's global pool, which starts only when a server first has enough work for it.
struct SharedPool {
    cores: usize,
}

impl Threads for SharedPool {
    fn count(&self) -> usize {
        self.cores
    }

    fn run(&self, copies: usize, job: &(dyn Fn() + Sync)) {
        rayon_core::in_place_scope(|scope| {
            (1..copies).for_each(|_| scope.spawn(|_| job()));
            job();
        });
    }
}

/// Lets a server use every core, unless its game has lent it threads of its own.
pub(crate) fn lend_cores(server: &mut Server) {
    if !server.has_threads() {
        server.lend_threads(SharedPool { cores: std::thread::available_parallelism().map_or(1, NonZero::get) });
    }
}
