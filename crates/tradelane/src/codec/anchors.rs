//! Finding long runs that two lists share, however far they have moved.

use std::collections::HashMap;

use super::edits::Elements;

/// A run of `len` elements that is at `old` in one list and at `new` in the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SharedRun {
    pub old: usize,
    pub new: usize,
    pub len: usize,
}

/// The longest suffix of `old` that is a prefix of `new`, or the reverse. This finds what remains of a queue that has shifted.
pub(super) fn overlap(old: Elements, new: Elements) -> SharedRun {
    let (forwards, backwards) = (suffix_prefix_overlap(old, new), suffix_prefix_overlap(new, old));
    match forwards >= backwards {
        true => SharedRun { old: old.len() - forwards, new: 0, len: forwards },
        false => SharedRun { old: 0, new: new.len() - backwards, len: backwards },
    }
}

/// The length of the longest suffix of `text` that is a prefix of `pattern`, by the Knuth-Morris-Pratt algorithm.
fn suffix_prefix_overlap(text: Elements, pattern: Elements) -> usize {
    let extend = |mut matched: usize, element: &[i64], borders: &[usize]| {
        while matched > 0 && pattern.get(matched) != Some(&element) {
            matched = borders[matched - 1];
        }
        matched + usize::from(pattern.get(matched) == Some(&element))
    };
    let mut borders = vec![0; pattern.len()];
    for end in 1..pattern.len() {
        borders[end] = extend(borders[end - 1], pattern[end], &borders);
    }
    text.iter().fold(0, |matched, element| extend(matched, element, &borders))
}

/// Numbers the distinct elements of both lists, so that runs of them hash quickly.
pub(super) fn numbered(lists: [Elements; 2]) -> [Vec<u32>; 2] {
    let mut numbers = HashMap::new();
    lists.map(|list| {
        let number = |&element| {
            let next = numbers.len() as u32;
            *numbers.entry(element).or_insert(next)
        };
        list.iter().map(number).collect()
    })
}

/// As in a patience diff: the longest chain, in order, of the runs of `width` elements that `old` has exactly once.
pub(super) fn unique_runs([old, new]: &[Vec<u32>; 2], width: usize) -> Vec<SharedRun> {
    let mut places = HashMap::new();
    for (place, run) in old.windows(width).enumerate() {
        places.entry(run).and_modify(|repeated| *repeated = None).or_insert(Some(place));
    }
    let found = |(new, run)| Some(SharedRun { old: (*places.get(run)?)?, new, len: width });
    let matches: Vec<_> = new.windows(width).enumerate().filter_map(found).collect();

    // `ends` has, for each length, the match that ends a chain of that length earliest in `old`. `earlier` has each
    // match's predecessor.
    let (mut ends, mut earlier) = (Vec::<usize>::new(), Vec::new());
    for (place, anchor) in matches.iter().enumerate() {
        let length = ends.partition_point(|&end| matches[end].old < anchor.old);
        earlier.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = place,
            None => ends.push(place),
        }
    }
    let chain = std::iter::successors(ends.last().copied(), |&place| earlier[place]);
    let mut anchors: Vec<_> = chain.map(|place| matches[place]).collect();
    anchors.reverse();
    anchors
}
