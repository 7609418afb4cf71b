//! The queue of notices that a game polls.

use std::collections::VecDeque;

use super::limits::MAX_UNPOLLED_BYTES;

pub(crate) struct NoticeQueue<T> {
    /// Each notice, with an estimate of the bytes that it holds.
    notices: VecDeque<(T, usize)>,
    bytes: usize,
    pub dropped: u64,
}

impl<T> Default for NoticeQueue<T> {
    fn default() -> Self {
        Self { notices: VecDeque::new(), bytes: 0, dropped: 0 }
    }
}

impl<T> NoticeQueue<T> {
    pub fn push(&mut self, notice: T) {
        self.push_holding(notice, 0);
    }

    pub fn push_holding(&mut self, notice: T, heap_bytes: usize) {
        let bytes = size_of::<(T, usize)>() + heap_bytes;
        self.bytes += bytes;
        self.notices.push_back((notice, bytes));
    }

    pub fn extend(&mut self, notices: impl IntoIterator<Item = T>) {
        notices.into_iter().for_each(|notice| self.push(notice));
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.notices.iter().map(|(notice, _)| notice)
    }

    pub fn pop(&mut self) -> Option<T> {
        let (notice, bytes) = self.notices.pop_front()?;
        self.bytes -= bytes;
        Some(notice)
    }

    /// Drops the oldest notices beyond the limit. Call it before adding a frame's notices, so that a game which polls
    /// every frame never loses one.
    pub fn trim(&mut self) {
        while self.bytes > MAX_UNPOLLED_BYTES {
            self.pop();
            self.dropped += 1;
        }
    }
}
