//! A set of small numbers that is cheap to walk in order, however sparse it is.

/// A client's own short name for an entity that it sees.
pub(super) type Alias = u32;

/// Bit `n` of `summary` says whether word `n` of `members` has any bit set.
#[derive(Default)]
pub(super) struct AliasSet {
    members: Vec<u64>,
    summary: Vec<u64>,
    len: usize,
}

/// The first set bit at or after `from` in the word that holds `from`.
#[inline]
fn first_in_word(words: &[u64], from: usize) -> Option<usize> {
    let rest = words.get(from / 64)? >> (from % 64);
    (rest != 0).then(|| from + rest.trailing_zeros() as usize)
}

impl AliasSet {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn insert(&mut self, alias: Alias) {
        let word = alias as usize / 64;
        if word >= self.members.len() {
            self.members.resize(word + 1, 0);
            self.summary.resize(word / 64 + 1, 0);
        }
        self.len += usize::from(self.members[word] & 1 << (alias % 64) == 0);
        self.members[word] |= 1 << (alias % 64);
        self.summary[word / 64] |= 1 << (word % 64);
    }

    #[inline]
    pub fn remove(&mut self, alias: Alias) {
        let word = alias as usize / 64;
        let Some(members) = self.members.get_mut(word) else { return };
        self.len -= usize::from(*members & 1 << (alias % 64) != 0);
        *members &= !(1 << (alias % 64));
        if *members == 0 {
            self.summary[word / 64] &= !(1 << (word % 64));
        }
    }

    #[inline]
    pub fn first_from(&self, from: Alias) -> Option<Alias> {
        let found = first_in_word(&self.members, from as usize).or_else(|| {
            let next_word = from as usize / 64 + 1;
            let later_starts = (next_word / 64 + 1..self.summary.len()).map(|group| group * 64);
            let word =
                [next_word].into_iter().chain(later_starts).find_map(|start| first_in_word(&self.summary, start))?;
            first_in_word(&self.members, word * 64)
        });
        found.map(|alias| alias as Alias)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_behaves_as_a_sorted_set() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let (mut set, mut model) = (AliasSet::default(), BTreeSet::new());
        for _ in 0..20_000 {
            let alias = rng.random_range(0..20_000);
            assert_eq!(set.first_from(alias), model.range(alias..).next().copied());
            assert_eq!(set.len(), model.len());
            match set.first_from(alias).filter(|_| rng.random_bool(0.9)) {
                Some(member) => (set.remove(member), model.remove(&member)),
                None => (set.insert(alias), model.insert(alias)),
            };
        }
    }
}
