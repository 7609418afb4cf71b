//! Finds the edits that turn one list into another, in close to linear time.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::anchors;
use super::anchors::SharedRun;
use super::shape::{SMALL_COLLECTION, Shape};

/// How far ahead a list is searched for the place where it agrees with the other again.
const LOOKAHEAD: usize = 32;
/// How many consecutive elements must match there. Fewer would match by chance in lists of few distinct values.
const AGREEMENT: usize = 3;

/// The lengths of the runs that are looked for anywhere in a list. The longer is for lists of few distinct values.
const ANCHOR_WIDTHS: [usize; 2] = [AGREEMENT, 32];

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

    fn close(mut self) -> Self {
        if let Some((Edit::Keep, _)) = self.0.last() {
            self.0.pop();
        }
        self
    }

    fn replace(&mut self, old_count: usize, new_count: usize) {
        self.push(Edit::Remove, old_count);
        self.push(Edit::Insert, new_count);
    }

    /// Runs and elements to write, as a rough measure of size.
    fn cost(&self) -> usize {
        let written = |&(edit, count)| if matches!(edit, Edit::Change | Edit::Insert) { count } else { 0 };
        self.0.len() + self.0.iter().map(written).sum::<usize>()
    }
}

pub(super) type Elements<'a> = &'a [&'a [i64]];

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
    script.replace(old.len(), new.len());
    script.close()
}

/// Edits between two lists whose order matters.
pub(super) fn by_position(old: Elements, new: Elements) -> Script {
    let shared_end = old.iter().rev().zip(new.iter().rev()).take_while(|(was, now)| was == now).count();
    let (old, new) = (&old[..old.len() - shared_end], &new[..new.len() - shared_end]);
    let in_place = align_around(&[], old, new, 0);
    if in_place.cost() <= 3 {
        return in_place;
    }
    let cheaper = |best: Script, other: Script| if other.cost() < best.cost() { other } else { best };
    let mut best = cheaper(in_place, align_around(&[], old, new, LOOKAHEAD));
    if best.cost() <= LOOKAHEAD {
        return best;
    }
    let overlap = anchors::overlap(old, new);
    best = cheaper(best, align_around(&[overlap], old, new, 0));
    if overlap.len * 2 > new.len() && best.cost() <= new.len() - overlap.len + 3 {
        return best;
    }
    let numbered = anchors::numbered([old, new]);
    let chains =
        ANCHOR_WIDTHS.into_iter().map(|width| anchors::unique_runs(&numbered, width)).filter(|chain| !chain.is_empty());
    chains.map(|chain| align_around(&chain, old, new, LOOKAHEAD)).fold(best, cheaper)
}

/// Keeps the anchors, which are in order and may overlap, and aligns what is between them.
fn align_around(anchors: &[SharedRun], old: Elements, new: Elements, lookahead: usize) -> Script {
    let (mut script, mut old_at, mut new_at) = (Script::default(), 0usize, 0usize);
    for anchor in anchors {
        let passed = old_at.saturating_sub(anchor.old).max(new_at.saturating_sub(anchor.new));
        if passed < anchor.len {
            align(&old[old_at..anchor.old + passed], &new[new_at..anchor.new + passed], lookahead, &mut script);
            script.push(Edit::Keep, anchor.len - passed);
            (old_at, new_at) = (anchor.old + anchor.len, anchor.new + anchor.len);
        }
    }
    align(&old[old_at..], &new[new_at..], lookahead, &mut script);
    script.close()
}

fn align(mut old: Elements, mut new: Elements, lookahead: usize, script: &mut Script) {
    while !old.is_empty() && !new.is_empty() {
        let (edit, count) = if old[0] == new[0] { (Edit::Keep, 1) } else { edit_at_mismatch(old, new, lookahead) };
        script.push(edit, count);
        if edit != Edit::Insert {
            old = &old[count..];
        }
        if edit != Edit::Remove {
            new = &new[count..];
        }
    }
    script.replace(old.len(), new.len());
}

/// The edit to make where the first elements of two lists differ.
fn edit_at_mismatch(old: Elements, new: Elements, lookahead: usize) -> (Edit, usize) {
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
