//! A hash of a whole state, for comparing two runs.

use std::fmt;

use xxhash_rust::xxh3::Xxh3Default;

use super::ids::TypeIndex;
use crate::base::NetId;

/// A hash of a server's or a client's quantised state. Two runs that were fed the same data have the same digest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Digest(pub u64);

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

#[derive(Default)]
pub(crate) struct Digester(Xxh3Default);

impl Digester {
    pub fn add(&mut self, number: u64) {
        self.0.update(&number.to_le_bytes());
    }

    pub fn add_entity(&mut self, entity: NetId) {
        self.add(u64::from(entity.index) << 32 | u64::from(entity.generation));
    }

    pub fn add_component(&mut self, (component, words): (TypeIndex, &[i64])) {
        self.add(u64::from(component.0) << 32 | words.len() as u64);
        words.iter().for_each(|&word| self.add(word as u64));
    }

    pub fn finish(&self) -> Digest {
        Digest(self.0.digest())
    }
}
