//! All of one entity's components, in one view at one tick.

use std::ops::Range;
use std::sync::Arc;

use super::bits::Code;
use super::encode::differs;
use super::ids::TypeIndex;
use crate::base::prefetch;

/// A component longer than this is shared between versions rather than copied into each.
const MAX_INLINE_WORDS: usize = 48;
/// A header's length when the component's words are in `shared`.
const SHARED: usize = 0xFFFF;

/// ```text
/// words:  [header, its words..., header, header, its words...]   sorted by type
/// shared:                        [Arc]                           one per header that says SHARED
/// header: type << 16 | length
/// ```
#[derive(Clone, Default)]
pub(crate) struct EntityState {
    words: Vec<i64>,
    shared: Vec<Arc<[i64]>>,
}

/// Where a component is, or would go.
struct Place {
    words: Range<usize>,
    shared: Range<usize>,
}

/// Where a component's words are, in a state and in copies of it whose words have only been overwritten.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct ComponentRange {
    pub component: TypeIndex,
    start: u8,
    len: u8,
    /// The bits and the length of [`sole_change`](Self::sole_change).
    code: [u8; 2],
}

impl ComponentRange {
    /// No component has this type.
    pub const NONE: Self = Self { component: TypeIndex(u16::MAX), start: 0, len: 0, code: [0; 2] };

    /// How a delta starts if only this component has changed.
    #[inline]
    pub fn sole_change(self) -> Code {
        Code { bits: self.code[0].into(), len: self.code[1].into() }
    }

    /// The number of the component's words.
    #[inline]
    pub fn len(self) -> usize {
        self.len.into()
    }

    #[inline]
    fn words(self) -> Range<usize> {
        usize::from(self.start)..usize::from(self.start) + usize::from(self.len)
    }
}

/// How a delta starts if only one component has changed, which is at index `place` among `count` components.
#[inline]
pub(crate) fn sole_change(place: usize, count: usize) -> Code {
    Code::flag(true).then(Code::choice(place, count))
}

#[inline]
fn header(component: TypeIndex, len: usize) -> i64 {
    i64::from(component.0) << 16 | len as i64
}

#[inline]
fn read_header(header: i64) -> (TypeIndex, usize) {
    (TypeIndex((header >> 16) as u16), (header & 0xFFFF) as usize)
}

impl PartialEq for EntityState {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        !differs(&self.words, &other.words) && self.shared == other.shared
    }
}

impl EntityState {
    pub const EMPTY: &Self = &Self { words: Vec::new(), shared: Vec::new() };

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.words.clear();
        self.shared.clear();
    }

    #[inline]
    pub fn copy_from(&mut self, other: &Self) {
        self.words.clear();
        self.words.extend_from_slice(&other.words);
        if !(self.shared.is_empty() && other.shared.is_empty()) {
            self.shared.clone_from(&other.shared);
        }
    }

    /// Becomes a copy of those of `other`'s components that are wanted.
    #[inline]
    pub fn copy_some_from(&mut self, other: &Self, is_wanted: impl Fn(TypeIndex) -> bool) {
        self.clear();
        for (component, words) in other.components().filter(|&(component, _)| is_wanted(component)) {
            if words.len() > MAX_INLINE_WORDS {
                self.set(component, words);
            } else {
                self.words.push(header(component, words.len()));
                self.words.extend_from_slice(words);
            }
        }
    }

    /// The number of words in all components, with one header for each.
    pub fn size(&self) -> usize {
        self.words.len() + self.shared.iter().map(|words| words.len()).sum::<usize>()
    }

    #[inline]
    pub fn components(&self) -> impl Iterator<Item = (TypeIndex, &[i64])> {
        let (mut rest, mut shared) = (self.words.as_slice(), self.shared.iter());
        std::iter::from_fn(move || {
            let (component, len) = read_header(*rest.split_off_first()?);
            Some((component, if len == SHARED { &**shared.next()? } else { rest.split_off(..len)? }))
        })
    }

    #[inline]
    pub fn get(&self, wanted: TypeIndex) -> Option<&[i64]> {
        self.components().find(|(component, _)| *component == wanted).map(|(_, words)| words)
    }

    /// Compares two states with the same layout: the same components at the same sizes, none shared. Calls `each` with
    /// the type and both states' words of each component that differs. Returns `None` if the layouts differ, perhaps after
    /// some calls to `each`.
    #[inline(always)]
    pub fn pair_up<'a>(&'a self, other: &'a Self, mut each: impl FnMut(TypeIndex, [&'a [i64]; 2])) -> Option<()> {
        let (mut own, mut others) = (self.words.as_slice(), other.words.as_slice());
        if own.len() != others.len() || self.shares_words() {
            return None;
        }
        while let Some((header, other_header)) = own.split_off_first().zip(others.split_off_first()) {
            let (component, len) = read_header(*Some(header).filter(|&header| header == other_header)?);
            let pair = [own.split_off(..len)?, others.split_off(..len)?];
            if differs(pair[0], pair[1]) {
                each(component, pair);
            }
        }
        Some(())
    }

    pub fn has_same_components(&self, other: &Self) -> bool {
        self.components().map(|(component, _)| component).eq(other.components().map(|(component, _)| component))
    }

    #[inline]
    fn place(&self, wanted: TypeIndex) -> Place {
        let (mut word, mut shared) = (0, 0);
        while let Some((component, len)) = self.words.get(word).copied().map(read_header) {
            let (word_end, shared_end) = if len == SHARED { (word + 1, shared + 1) } else { (word + 1 + len, shared) };
            if component == wanted {
                return Place { words: word..word_end, shared: shared..shared_end };
            }
            if component > wanted {
                break;
            }
            (word, shared) = (word_end, shared_end);
        }
        Place { words: word..word, shared: shared..shared }
    }

    #[inline]
    pub fn shares_words(&self) -> bool {
        !self.shared.is_empty()
    }

    /// `None` if the component is absent or shared, or if its offset or its `sole_change` code does not fit in a byte.
    pub fn range(&self, wanted: TypeIndex) -> Option<ComponentRange> {
        let (mut word, mut count, mut found) = (0, 0, None);
        while let Some((component, len)) = self.words.get(word).copied().map(read_header) {
            if component == wanted {
                found = Some((word + 1, len, count));
            }
            (word, count) = (word + 1 + if len == SHARED { 0 } else { len }, count + 1);
        }
        let (start, len, place) = found?;
        let code = sole_change(place, count);
        let code = [code.bits.try_into().ok()?, code.len as u8];
        Some(ComponentRange { component: wanted, start: start.try_into().ok()?, len: len.try_into().ok()?, code })
    }

    #[inline]
    pub fn at(&self, range: ComponentRange) -> &[i64] {
        &self.words[range.words()]
    }

    /// Prefetches three cache lines, which cover a small entity.
    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch::lines::<3, _>(&self.words);
    }

    #[inline]
    pub fn overwrite(&mut self, range: ComponentRange, words: &[i64]) {
        self.words[range.words()].copy_from_slice(words);
    }

    #[inline]
    pub fn set(&mut self, component: TypeIndex, words: &[i64]) {
        let place = self.place(component);
        if words.len() > MAX_INLINE_WORDS {
            self.words.splice(place.words, [header(component, SHARED)]);
            self.shared.splice(place.shared, [words.into()]);
        } else if place.words.len() == 1 + words.len() && place.shared.is_empty() {
            self.words[place.words][1..].copy_from_slice(words);
        } else {
            self.words.splice(place.words, [header(component, words.len())].into_iter().chain(words.iter().copied()));
            self.shared.drain(place.shared);
        }
    }

    pub fn remove(&mut self, component: TypeIndex) {
        let place = self.place(component);
        self.words.drain(place.words);
        self.shared.drain(place.shared);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn an_entity_state_behaves_as_a_sorted_map() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let (mut state, mut model) = (EntityState::default(), BTreeMap::new());
        for step in 0..5000 {
            let component = TypeIndex(rng.random_range(0..6));
            if rng.random_bool(0.3) {
                state.remove(component);
                model.remove(&component);
            } else {
                let words = vec![step; [0, 1, MAX_INLINE_WORDS, MAX_INLINE_WORDS + 1][rng.random_range(0..4)]];
                state.set(component, &words);
                model.insert(component, words);
            }
            assert!(state.components().eq(model.iter().map(|(component, words)| (*component, words.as_slice()))));
        }
    }
}
