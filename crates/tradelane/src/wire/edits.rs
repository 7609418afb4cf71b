//! Finds the edits that turn one list into another, in linear time.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::shape::{SMALL_COLLECTION, Shape};

/// How far ahead a list is searched for the place where it agrees with the other again.
const LOOKAHEAD: usize = 32;
/// Elements that must agree for that; fewer would agree by chance in lists of few distinct values.
const AGREEMENT: usize = 3;

/// What to do with the next elements. The discriminant is the code on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edit {
    Keep = 0,
    Change = 1,
    Insert = 2,
    Remove = 3,
}

impl Edit {
    pub const BY_CODE: [Self; 4] = [Self::Keep, Self::Change, Self::Insert, Self::Remove];
}

/// Runs of edits. Whatever is left of the old list after the last is kept.
#[derive(Default)]
pub(super) struct Script(pub SmallVec<[(Edit, usize); SMALL_COLLECTION]>);

impl Script {
    fn push(&mut self, edit: Edit, count: usize) {
        match self.0.last_mut() {
            _ if count == 0 => {}
            Some((last, run)) if *last == edit => *run += count,
            _ => self.0.push((edit, count)),
        }
    }

    fn close(mut self, old_left: usize, new_left: usize) -> Self {
        self.push(Edit::Remove, old_left);
        self.push(Edit::Insert, new_left);
        if let Some((Edit::Keep, _)) = self.0.last() {
            self.0.pop();
        }
        self
    }

    /// Runs and elements to write, as a rough measure of size.
    fn cost(&self) -> usize {
        let written = |&(edit, count)| if matches!(edit, Edit::Change | Edit::Insert) { count } else { 0 };
        self.0.len() + self.0.iter().map(written).sum::<usize>()
    }
}

type Elements<'a> = &'a [&'a [i64]];

/// Edits between two lists of entries that are sorted by a leading `key`.
pub(super) fn by_key(key: &Shape, mut old: Elements, mut new: Elements) -> Script {
    let mut script = Script::default();
    while let ([was, old_rest @ ..], [now, new_rest @ ..]) = (old, new) {
        let edit;
        (edit, old, new) = match was[..key.len(was)].cmp(&now[..key.len(now)]) {
            Ordering::Less => (Edit::Remove, old_rest, new),
            Ordering::Greater => (Edit::Insert, old, new_rest),
            Ordering::Equal if was == now => (Edit::Keep, old_rest, new_rest),
            Ordering::Equal => (Edit::Change, old_rest, new_rest),
        };
        script.push(edit, 1);
    }
    script.close(old.len(), new.len())
}

/// Edits between two lists whose order matters.
pub(super) fn by_position(old: Elements, new: Elements) -> Script {
    let shared_end = old.iter().rev().zip(new.iter().rev()).take_while(|(was, now)| was == now).count();
    let (old, new) = (&old[..old.len() - shared_end], &new[..new.len() - shared_end]);
    let in_place = align(old, new, 0);
    if in_place.cost() <= 3 {
        return in_place;
    }
    let shifted = align(old, new, LOOKAHEAD);
    if shifted.cost() < in_place.cost() { shifted } else { in_place }
}

fn align(mut old: Elements, mut new: Elements, lookahead: usize) -> Script {
    let mut script = Script::default();
    while !old.is_empty() && !new.is_empty() {
        let (edit, count) = if old[0] == new[0] { (Edit::Keep, 1) } else { mend(old, new, lookahead) };
        script.push(edit, count);
        if edit != Edit::Insert {
            old = &old[count..];
        }
        if edit != Edit::Remove {
            new = &new[count..];
        }
    }
    script.close(old.len(), new.len())
}

/// The edit to make where two lists disagree.
fn mend(old: Elements, new: Elements, lookahead: usize) -> (Edit, usize) {
    let agree = |skip_old: usize, skip_new: usize| match (old.get(skip_old..), new.get(skip_new..)) {
        (Some(old @ [_, ..]), Some(new @ [_, ..])) => old.iter().zip(new).take(AGREEMENT).all(|(a, b)| a == b),
        _ => false,
    };
    if lookahead > 0 && !agree(1, 1) {
        // The difference in length is tried too, so that one splice of any size is found.
        for shift in (1..=lookahead).chain([old.len().abs_diff(new.len())]) {
            if agree(shift, 0) {
                return (Edit::Remove, shift);
            }
            if agree(0, shift) {
                return (Edit::Insert, shift);
            }
        }
    }
    (Edit::Change, 1)
}
