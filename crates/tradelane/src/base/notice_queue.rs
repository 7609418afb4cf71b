//! The queue of notices that a game polls.

use std::collections::VecDeque;

use super::limits::{MAX_UNPOLLED_BULK_BYTES, MAX_UNPOLLED_BYTES};

/// A notice, of which one kind may be so frequent that it is worth queueing in less space than the largest.
pub(crate) trait Notice: Sized {
    type Frequent: Copy;

    fn as_frequent(&self) -> Option<Self::Frequent>;

    fn from_frequent(frequent: Self::Frequent) -> Self;
}

/// An estimate of the heap memory that notices hold.
#[derive(Clone, Copy, Default)]
struct Held {
    bulk_bytes: usize,
    other_bytes: usize,
}

pub(crate) struct NoticeQueue<T: Notice> {
    /// Every notice in order. `None` stands for the next of `others`.
    order: VecDeque<Option<T::Frequent>>,
    others: VecDeque<(T, Held)>,
    held: Held,
    pub dropped: u64,
}

impl<T: Notice> Default for NoticeQueue<T> {
    fn default() -> Self {
        Self { order: VecDeque::new(), others: VecDeque::new(), held: Held::default(), dropped: 0 }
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
        self.push_other(notice, Held { bulk_bytes: 0, other_bytes: heap_bytes });
    }

    pub fn push_bulk(&mut self, notice: T, bulk_bytes: usize) {
        self.push_other(notice, Held { bulk_bytes, other_bytes: 0 });
    }

    fn push_other(&mut self, notice: T, held: Held) {
        self.held.bulk_bytes += held.bulk_bytes;
        self.held.other_bytes += held.other_bytes;
        self.others.push_back((notice, held));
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
            let (notice, held) = self.others.pop_front()?;
            self.held.bulk_bytes -= held.bulk_bytes;
            self.held.other_bytes -= held.other_bytes;
            Some(notice)
        })
    }

    /// The next notice, if it is of the frequent kind and `is_wanted`.
    #[inline]
    pub fn pop_frequent_if(&mut self, is_wanted: impl FnOnce(T::Frequent) -> bool) -> Option<T::Frequent> {
        self.order.pop_front_if(|next| next.is_some_and(is_wanted)).flatten()
    }

    /// Drops the oldest notices beyond the limits. Call it before adding a frame's notices, so that a game which polls
    /// every frame never loses one. Every notice counts at its full size.
    pub fn trim(&mut self) {
        while self.held.other_bytes + self.order.len() * size_of::<(T, Held)>() > MAX_UNPOLLED_BYTES
            || self.held.bulk_bytes > MAX_UNPOLLED_BULK_BYTES
        {
            self.pop();
            self.dropped += 1;
        }
    }
}
