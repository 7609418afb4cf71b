//! Cache prefetching. On a shared host, a tick's data is rarely still cached at the next tick, or even at the tick's next phase.
//! So each phase asks for its data just ahead of its use.
//!
//! A prefetch is only a hint: it changes no result, and its address may be out of bounds.

use std::collections::VecDeque;

use prefetch_index::prefetch_index;

const LINE_BYTES: usize = 64;
/// The most addresses to prefetch in one batch. Longer lists tend to be sequential, which the hardware prefetches itself.
pub(crate) const MOST_AT_ONCE: usize = 128;

/// Prefetches the start of `items[index]`. The index may be out of bounds.
#[inline(always)]
pub(crate) fn item<T>(items: &[T], index: usize) {
    prefetch_index(items, index);
}

/// Prefetches `LINES` cache lines from the start of `items`, however many it has. An item must be no larger than a line.
#[inline(always)]
pub(crate) fn lines<const LINES: usize, T>(items: &[T]) {
    (0..LINES).for_each(|line| item(items, line * (LINE_BYTES / size_of::<T>())));
}

/// Prefetches `items`, as far as `most_lines` cache lines reach. An item must be no larger than a line.
#[inline(always)]
pub(crate) fn up_to<T>(items: &[T], most_lines: usize) {
    let per_line = LINE_BYTES / size_of::<T>();
    let len = items.len().min(most_lines * per_line);
    (0..len).step_by(per_line).chain(len.checked_sub(1)).for_each(|index| item(items, index));
}

/// Prefetches the places where `queue` is next popped and pushed.
#[inline(always)]
pub(crate) fn ends<T>(queue: &VecDeque<T>) {
    let (front, back) = queue.as_slices();
    if queue.capacity() > 0 {
        item(front, 0);
        end(if back.is_empty() { front } else { back });
    }
}

/// Prefetches the place where the next item will be pushed.
#[inline(always)]
pub(crate) fn end<T>(items: &[T]) {
    item(items, items.len());
}

/// Prefetches the start of `value`.
#[inline(always)]
pub(crate) fn one<T>(value: &T) {
    item(std::slice::from_ref(value), 0);
}

/// Prefetches all of a `T`. Addresses can only be given as indices of a slice, so they are counted from one `field` of the
/// `T`, which is `offset` bytes into it.
#[inline(always)]
pub(crate) fn whole<T>(field: &u64, offset: usize) {
    for byte in (0..size_of::<T>()).step_by(LINE_BYTES) {
        item(std::slice::from_ref(field), (byte / size_of::<u64>()).wrapping_sub(offset / size_of::<u64>()));
    }
}
