//! Asking for memory before it is read. A tick's data is rarely still in the processor's caches at the next tick.
//!
//! These are hints: they change no result, and any place may be named.

use std::collections::VecDeque;

use prefetch_index::prefetch_index;

const LINE_BYTES: usize = 64;
/// Longer lists of places tend to be in sequence, which a processor foresees by itself.
pub(crate) const MOST_AT_ONCE: usize = 128;

/// Where `items[index]` starts, or would.
#[inline(always)]
pub(crate) fn item<T>(items: &[T], index: usize) {
    prefetch_index(items, index);
}

/// Up to `LINES` cache lines of small items.
#[inline(always)]
pub(crate) fn lines<const LINES: usize, T>(items: &[T]) {
    let per_line = LINE_BYTES / size_of::<T>();
    for line in 0..LINES {
        item(items, (line * per_line).min(items.len().saturating_sub(1)));
    }
}

/// Where a queue is next popped and pushed.
#[inline(always)]
pub(crate) fn ends<T>(queue: &VecDeque<T>) {
    let (front, back) = queue.as_slices();
    item(front, 0);
    end(if back.is_empty() { front } else { back });
}

/// Where the next item will be pushed.
#[inline(always)]
pub(crate) fn end<T>(items: &[T]) {
    item(items, items.len());
}

/// The start of a value.
#[inline(always)]
pub(crate) fn one<T>(value: &T) {
    item(std::slice::from_ref(value), 0);
}
