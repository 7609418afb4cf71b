//! Whether the game's loop runs and its saves succeed. The HTTP thread reads this without the game's help.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const STALLED_AFTER: Duration = Duration::from_secs(5);

/// An unbroken run of failed saves.
#[derive(Clone)]
pub(crate) struct SaveFailure {
    /// When the first of them ended.
    pub since: Instant,
    /// Why the last of them failed.
    pub cause: String,
}

#[derive(Clone, Default)]
pub(crate) struct Saves {
    pub succeeded: u64,
    pub failed: u64,
    /// When the last successful save ended.
    pub last_ended: Option<Instant>,
    /// How long the last successful save took.
    pub last_took: Duration,
    pub failure: Option<SaveFailure>,
}

impl Saves {
    pub fn report(&mut self, outcome: Result<Duration, &str>, now: Instant) {
        let failing_since = self.failure.take().map(|failure| failure.since);
        match outcome {
            Ok(took) => (self.succeeded, self.last_ended, self.last_took) = (self.succeeded + 1, Some(now), took),
            Err(cause) => {
                self.failed += 1;
                self.failure = Some(SaveFailure { since: failing_since.unwrap_or(now), cause: cause.into() });
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Health {
    /// When the game last finished a frame.
    pub last_frame: Option<Instant>,
    pub saves: Saves,
}

impl Health {
    /// What is wrong with the game's loop, if it has run no frame for longer than `patience`.
    pub fn stall(&self, patience: Duration, now: Instant) -> Option<String> {
        let Some(last_frame) = self.last_frame else { return Some("the game has not started yet".into()) };
        let silence = now - last_frame;
        (silence > patience).then(|| format!("the game is frozen: it has run no frame for {} s", silence.as_secs()))
    }

    pub fn check_alive(&self, now: Instant) -> Result<(), String> {
        self.stall(STALLED_AFTER, now).map_or(Ok(()), Err)
    }

    /// The error has a line for each thing that is wrong.
    pub fn check_healthy(&self, now: Instant) -> Result<(), String> {
        let failing = |SaveFailure { since, cause }: &SaveFailure| {
            format!("saves have been failing for {} s: {cause}", (now - *since).as_secs())
        };
        let faults = [self.check_alive(now).err(), self.saves.failure.as_ref().map(failing)];
        let faults: Vec<_> = faults.into_iter().flatten().collect();
        if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
    }
}

#[derive(Clone, Default)]
pub(crate) struct SharedHealth(Arc<Mutex<Health>>);

impl SharedHealth {
    pub fn lock(&self) -> MutexGuard<'_, Health> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn health_names_a_stall_and_dates_a_failure_from_the_first_of_its_run() {
        let (start, mut health) = (Instant::now(), Health::default());
        let at = |seconds| start + Duration::from_secs(seconds);
        assert_eq!(health.check_alive(at(0)), Err("the game has not started yet".into()));

        health.last_frame = Some(at(60));
        health.saves.report(Err("an earlier run"), at(0));
        health.saves.report(Ok(Duration::ZERO), at(10));
        health.saves.report(Err("no permission"), at(20));
        health.saves.report(Err("disk full"), at(50));
        assert_eq!(health.check_alive(at(65)), Ok(()));
        assert_eq!(health.check_healthy(at(65)), Err("saves have been failing for 45 s: disk full".into()));

        let frozen = "the game is frozen: it has run no frame for 6 s";
        assert_eq!(health.check_alive(at(66)), Err(frozen.into()));
        assert_eq!(health.check_healthy(at(66)), Err(format!("{frozen}\nsaves have been failing for 46 s: disk full")));
    }
}
