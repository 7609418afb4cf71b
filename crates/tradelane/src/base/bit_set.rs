//! A set of small numbers that is cheap to walk in order, however sparse it is.

use std::ops::Range;

use super::prefetch;

/// Bit `n` of `summary` says whether word `n` of `members` has any bit set.
#[derive(Default)]
pub(crate) struct BitSet {
    members: Vec<u64>,
    summary: Vec<u64>,
    /// The number of nonzero words in `members`, which makes `is_empty` O(1).
    words_in_use: usize,
}

/// The first set bit at or after `from` in the word that holds `from`.
#[inline]
fn first_in_word(words: &[u64], from: usize) -> Option<usize> {
    let rest = words.get(from / 64)? >> (from % 64);
    (rest != 0).then(|| from + rest.trailing_zeros() as usize)
}

impl BitSet {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.words_in_use == 0
    }

    /// Prefetches the set's first two thousand numbers.
    #[inline]
    pub fn prefetch(&self) {
        prefetch::up_to(&self.members, 4);
        prefetch::up_to(&self.summary, 1);
    }

    #[inline]
    pub fn contains(&self, number: u32) -> bool {
        self.members.get(number as usize / 64).is_some_and(|word| word >> (number % 64) & 1 == 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        std::iter::successors(self.first_from(0), |number| self.first_from(number + 1))
    }

    /// Takes time in proportion to the number of nonzero words.
    pub fn count(&self) -> usize {
        if self.words_in_use * 4 >= self.members.len() {
            return self.members.iter().map(|word| word.count_ones() as usize).sum();
        }
        let words = std::iter::successors(self.first_word_from(0), |word| self.first_word_from(word + 1));
        words.map(|word| self.members[word].count_ones() as usize).sum()
    }

    #[inline]
    pub fn insert(&mut self, number: u32) {
        let word = number as usize / 64;
        let Some(members) = self.members.get_mut(word) else { return self.grow_for(number) };
        if *members == 0 {
            self.summary[word / 64] |= 1 << (word % 64);
            self.words_in_use += 1;
        }
        *members |= 1 << (number % 64);
    }

    pub fn insert_all(&mut self, Range { mut start, end }: Range<u32>) {
        while start < end {
            let count = (end - start).min(64 - start % 64);
            self.insert(start);
            self.members[start as usize / 64] |= u64::MAX >> (64 - count) << (start % 64);
            start += count;
        }
    }

    #[cold]
    fn grow_for(&mut self, number: u32) {
        self.members.resize(number as usize / 64 + 1, 0);
        self.summary.resize(self.members.len().div_ceil(64), 0);
        self.insert(number);
    }

    #[inline]
    pub fn remove(&mut self, number: u32) {
        self.remove_in_word(number as usize / 64, 1 << (number % 64));
    }

    #[inline]
    fn remove_in_word(&mut self, word: usize, removed: u64) {
        let Some(members) = self.members.get_mut(word) else { return };
        let was = std::mem::replace(members, *members & !removed);
        if *members == 0 && was != 0 {
            self.summary[word / 64] &= !(1 << (word % 64));
            self.words_in_use -= 1;
        }
    }

    #[inline]
    fn first_word_from(&self, word: usize) -> Option<usize> {
        if self.is_empty() {
            return None;
        }
        first_in_word(&self.summary, word)
            .or_else(|| (word / 64 + 1..self.summary.len()).find_map(|group| first_in_word(&self.summary, group * 64)))
    }

    /// Removes every member, and calls `each` with them in ascending order.
    #[inline]
    pub fn take_all(&mut self, mut each: impl FnMut(u32)) {
        self.take_words(|first, mut left| {
            while left != 0 {
                each(first + left.trailing_zeros());
                left &= left - 1;
            }
        });
    }

    /// Removes every member, and appends `item(member)` to `list` in ascending order.
    #[inline]
    pub fn take_into<T>(&mut self, list: &mut Vec<T>, item: impl Fn(u32) -> T) {
        self.take_words(|first, mut left| {
            if left == u64::MAX {
                return list.extend((first..first + 64).map(&item));
            }
            list.extend((0..left.count_ones()).map(|_| {
                let lowest = first + left.trailing_zeros();
                left &= left - 1;
                item(lowest)
            }));
        });
    }

    /// Clears each nonzero word, and calls `each` with the number that its bit 0 stands for, and with its bits.
    #[inline]
    fn take_words(&mut self, mut each: impl FnMut(u32, u64)) {
        let mut next = 0;
        while let Some(word) = self.first_word_from(next) {
            each(word as u32 * 64, self.members[word]);
            self.remove_in_word(word, u64::MAX);
            next = word + 1;
        }
    }

    #[inline]
    pub fn first_from(&self, from: u32) -> Option<u32> {
        if self.is_empty() {
            return None;
        }
        let found = first_in_word(&self.members, from as usize)
            .or_else(|| first_in_word(&self.members, self.first_word_from(from as usize / 64 + 1)? * 64));
        found.map(|number| number as u32)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_bit_set_behaves_as_a_sorted_set() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let (mut set, mut model) = (BitSet::default(), BTreeSet::new());
        for _ in 0..20_000 {
            let number = rng.random_range(0..20_000);
            assert_eq!(set.first_from(number), model.range(number..).next().copied());
            assert_eq!((set.count(), set.is_empty()), (model.len(), model.is_empty()));
            if rng.random_bool(0.01) {
                let range = number..number + rng.random_range(0..200);
                set.insert_all(range.clone());
                model.extend(range);
            }
            if rng.random_bool(0.001) {
                let mut taken = Vec::new();
                match rng.random() {
                    true => set.take_all(|one| taken.push(one)),
                    false => set.take_into(&mut taken, |one| one),
                }
                assert!(taken.into_iter().eq(std::mem::take(&mut model)));
            }
            match set.first_from(number).filter(|_| rng.random_bool(0.9)) {
                Some(member) => (set.remove(member), model.remove(&member)),
                None => (set.insert(number), model.insert(number)),
            };
        }
    }
}
