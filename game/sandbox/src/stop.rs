//! When to stop: at Ctrl-C or SIGTERM, after a set time, or when told to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// Clones share their state.
#[derive(Clone, Default)]
pub struct Stop {
    is_requested: Arc<AtomicBool>,
    at: Option<Instant>,
}

impl Stop {
    pub fn on_signal_or_after(duration: Option<Duration>) -> Result<Self> {
        let stop = Self { at: duration.and_then(|duration| Instant::now().checked_add(duration)), ..Self::default() };
        let for_handler = stop.clone();
        ctrlc::set_handler(move || for_handler.request()).context("cannot handle Ctrl-C")?;
        Ok(stop)
    }

    pub fn request(&self) {
        self.is_requested.store(true, Ordering::Relaxed);
    }

    pub fn is_due(&self) -> bool {
        self.is_requested.load(Ordering::Relaxed) || self.at.is_some_and(|at| Instant::now() >= at)
    }
}
