//! Sharing the page's one thread between frames and background tasks. On a desktop, tasks have threads of their own.

use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;

use bevy::platform::time::Instant;
use bevy::prelude::*;

/// Tasks get a third of a frame's time, within these bounds. With a fixed time, land would hardly appear where frames are slow.
const SLICE_BOUNDS: [Duration; 2] = [Duration::from_millis(5), Duration::from_millis(30)];

struct Slice {
    length: Duration,
    /// When a task first ran since the last frame.
    began: Option<Instant>,
    waiting: Vec<Waker>,
}

fn slice() -> MutexGuard<'static, Slice> {
    static SLICE: Mutex<Slice> = Mutex::new(Slice { length: SLICE_BOUNDS[0], began: None, waiting: Vec::new() });
    SLICE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A task awaits this before each few milliseconds of work. In a browser it waits for the next frame if this one's slice is used up.
pub async fn turn() {
    let take_turn = poll_fn(|context| {
        let mut slice = slice();
        if slice.began.get_or_insert_with(Instant::now).elapsed() < slice.length {
            return Poll::Ready(());
        }
        slice.waiting.push(context.waker().clone());
        Poll::Pending
    });
    if cfg!(target_family = "wasm") {
        take_turn.await;
    }
}

pub fn renew(time: Res<Time<Real>>) {
    let length = (time.delta() / 3).clamp(SLICE_BOUNDS[0], SLICE_BOUNDS[1]);
    let last = std::mem::replace(&mut *slice(), Slice { length, began: None, waiting: Vec::new() });
    last.waiting.into_iter().for_each(Waker::wake);
}
