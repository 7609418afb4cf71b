//! When to stop: at Ctrl-C or SIGTERM, when the terminal closes, or after a set time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The condition on which a program stops. The default never stops.
#[derive(Default)]
pub struct Stop {
    is_requested: Arc<AtomicBool>,
    at: Option<Instant>,
}

impl Stop {
    /// Stops at Ctrl-C or SIGTERM, when the terminal closes, or after `duration` if one is given.
    pub fn on_signal_or_after(duration: Option<Duration>) -> Result<Self> {
        let stop = Self::default().or_after(duration);
        for signal in [SIGINT, SIGTERM] {
            flag::register(signal, Arc::clone(&stop.is_requested)).context("cannot handle Ctrl-C")?;
        }
        // A process whose output is redirected, as under `nohup`, is meant to outlive the terminal.
        #[cfg(unix)]
        {
            let is_on_terminal = std::io::IsTerminal::is_terminal(&std::io::stdout());
            let on_hangup = if is_on_terminal { Arc::clone(&stop.is_requested) } else { Arc::default() };
            flag::register(signal_hook::consts::SIGHUP, on_hangup).context("cannot handle a hangup")?;
        }
        Ok(stop)
    }

    /// Sets the time from now after which it stops, if any.
    pub(crate) fn or_after(self, duration: Option<Duration>) -> Self {
        Self { at: duration.and_then(|duration| Instant::now().checked_add(duration)), ..self }
    }

    /// Whether the program should stop now.
    pub fn is_due(&self) -> bool {
        self.is_requested.load(Ordering::Relaxed) || self.at.is_some_and(|at| Instant::now() >= at)
    }
}
