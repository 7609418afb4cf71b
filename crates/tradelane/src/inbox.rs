//! The queue of notices that a game polls, and the events that it carries.

use std::any::Any;
use std::collections::VecDeque;
use std::fmt;

use crate::limits::MAX_UNPOLLED_BYTES;

/// One of the game's events, of any registered type.
pub struct Event(pub(crate) Box<dyn Any + Send + Sync>);

impl Event {
    /// The event, if it is an `E`.
    pub fn get<E: 'static>(&self) -> Option<&E> {
        self.0.downcast_ref()
    }

    /// Takes the event out if it is an `E`, and otherwise gives it back.
    pub fn take<E: 'static>(self) -> Result<E, Self> {
        self.0.downcast().map(|event| *event).map_err(Self)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Event(..)")
    }
}

pub(crate) struct Inbox<T> {
    /// Each with a rough figure for the memory that it holds.
    notices: VecDeque<(T, usize)>,
    bytes: usize,
    pub dropped: u64,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self { notices: VecDeque::new(), bytes: 0, dropped: 0 }
    }
}

impl<T> Inbox<T> {
    pub fn push(&mut self, notice: T) {
        self.push_holding(notice, 0);
    }

    pub fn push_holding(&mut self, notice: T, heap_bytes: usize) {
        let bytes = size_of::<(T, usize)>() + heap_bytes;
        self.bytes += bytes;
        self.notices.push_back((notice, bytes));
    }

    pub fn pop(&mut self) -> Option<T> {
        let (notice, bytes) = self.notices.pop_front()?;
        self.bytes -= bytes;
        Some(notice)
    }

    /// Runs before new notices come, so that a game which polls every frame never loses one.
    pub fn trim(&mut self) {
        while self.bytes > MAX_UNPOLLED_BYTES {
            self.pop();
            self.dropped += 1;
        }
    }
}
