//! The queue of notices that a game polls.

use std::collections::VecDeque;

use super::limits::MAX_UNPOLLED_BYTES;

/// A notice, of which one kind may be so frequent that it is worth queueing in less space than the largest.
pub(crate) trait Notice: Sized {
    type Frequent: Copy;

    fn as_frequent(&self) -> Option<Self::Frequent>;

    fn from_frequent(frequent: Self::Frequent) -> Self;
}

pub(crate) struct NoticeQueue<T: Notice> {
    /// Every notice in order. `None` stands for the next of `others`.
    order: VecDeque<Option<T::Frequent>>,
    /// Each with an estimate of the heap memory that it holds.
    others: VecDeque<(T, usize)>,
    heap_bytes: usize,
    pub dropped: u64,
}

impl<T: Notice> Default for NoticeQueue<T> {
    fn default() -> Self {
        Self { order: VecDeque::new(), others: VecDeque::new(), heap_bytes: 0, dropped: 0 }
    }
}

impl<T: Notice> NoticeQueue<T> {
    #[inline]
    pub fn push(&mut self, notice: T) {
        match notice.as_frequent() {
            Some(frequent) => self.push_frequent(frequent),
            None => self.push_holding(notice, 0),
        }
    }

    #[inline]
    pub fn push_frequent(&mut self, notice: T::Frequent) {
        self.order.push_back(Some(notice));
    }

    pub fn push_holding(&mut self, notice: T, heap_bytes: usize) {
        self.heap_bytes += heap_bytes;
        self.others.push_back((notice, heap_bytes));
        self.order.push_back(None);
    }

    pub fn extend(&mut self, notices: impl IntoIterator<Item = T>) {
        notices.into_iter().for_each(|notice| self.push(notice));
    }

    /// The notices that are not of the frequent kind.
    pub fn others(&self) -> impl Iterator<Item = &T> + Clone {
        self.others.iter().map(|(notice, _)| notice)
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.order.pop_front()?.map(T::from_frequent).or_else(|| {
            let (notice, bytes) = self.others.pop_front()?;
            self.heap_bytes -= bytes;
            Some(notice)
        })
    }

    /// The next notice, if it is of the frequent kind and `is_wanted`.
    #[inline]
    pub fn pop_frequent_if(&mut self, is_wanted: impl FnOnce(T::Frequent) -> bool) -> Option<T::Frequent> {
        self.order.pop_front_if(|next| next.is_some_and(is_wanted)).flatten()
    }

    /// Drops the oldest notices beyond the limit. Call it before adding a frame's notices, so that a game which polls
    /// every frame never loses one. Every notice counts at its full size.
    pub fn trim(&mut self) {
        while self.heap_bytes + self.order.len() * size_of::<(T, usize)>() > MAX_UNPOLLED_BYTES {
            self.pop();
            self.dropped += 1;
        }
    }
}
