//! The real program, in a window of an X server of its own. docs/play.md lists what these need installed.
#![cfg(target_os = "linux")]

mod desk;
mod guest;
mod host;
mod resuming;
mod starting;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long anything may take, with software rendering on a busy machine.
const PATIENCE: Duration = Duration::from_secs(90);

/// One software renderer is all that a small machine can run.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[track_caller]
fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "this did not happen: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
