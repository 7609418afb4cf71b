//! Interest management: which chunks a player holds. Both sides work this out alike, so leaving the view takes no
//! message of its own.

use std::fmt;
use std::str::FromStr;

use glam::{I64Vec3, IVec3};
use lru::LruCache;
use rustc_hash::FxBuildHasher;
use tradelane::Replicate;

use crate::limits::MAX_CACHED_CHUNKS;
use crate::position::ChunkPos;

/// How far a player sees, in chunks from the one that it is in. The view is a ball.
#[doc(alias("render distance", "interest radius"))]
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(from = "u8"))]
pub struct ViewDistance(#[replicate(min = 1, max = 32)] u8);

impl ViewDistance {
    /// The chunks that touch the player's.
    pub const MIN: Self = Self(1);
    /// A kilometre.
    pub const MAX: Self = Self(32);

    /// Clamped to [`MIN`](Self::MIN) and [`MAX`](Self::MAX).
    pub const fn new(chunks: u8) -> Self {
        match chunks {
            0 => Self::MIN,
            33.. => Self::MAX,
            _ => Self(chunks),
        }
    }

    /// From 1 to 32.
    pub fn chunks(self) -> u8 {
        self.0
    }
}

impl From<u8> for ViewDistance {
    fn from(chunks: u8) -> Self {
        Self::new(chunks)
    }
}

impl fmt::Display for ViewDistance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for ViewDistance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let distance = text.trim().parse().ok().map(Self).filter(|distance| (Self::MIN..=Self::MAX).contains(distance));
        distance.ok_or("write a number of chunks from 1 to 32")
    }
}

#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct View {
    pub centre: ChunkPos,
    pub distance: ViewDistance,
}

impl View {
    fn is_within(self, chunk: ChunkPos, radius: i64) -> bool {
        let offset = (I64Vec3::from(IVec3::from(chunk)) - I64Vec3::from(IVec3::from(self.centre))).abs();
        offset.max_element() <= 1
            || (offset.max_element() <= radius && offset.length_squared() <= radius * radius + radius)
    }

    /// Whether a chunk is the centre or adjoins it, so that the player could touch the chunk.
    pub fn touches(self, chunk: ChunkPos) -> bool {
        self.is_within(chunk, 1)
    }

    /// Whether a client keeps a chunk that it holds. This reaches one further than [`chunks`](Self::chunks), as
    /// hysteresis: walking to and fro across a border drops nothing.
    pub fn keeps(self, chunk: ChunkPos) -> bool {
        self.is_within(chunk, i64::from(self.distance.0) + 1)
    }

    /// The chunks to send to the player: those in view and below the ceiling.
    pub fn chunks(self, ceiling: i32) -> impl Iterator<Item = ChunkPos> {
        let radius = i32::from(self.distance.0);
        let [low, high] = [-radius, radius].map(|reach| self.centre.offset([reach; 3]));
        let cube = ChunkPos::between(low, high).take_while(move |chunk| chunk.y < ceiling);
        cube.filter(move |&chunk| self.is_within(chunk, radius.into()))
    }

    /// The chunks below the ceiling that the player could touch.
    pub fn ground(self, ceiling: i32) -> impl Iterator<Item = ChunkPos> {
        Self { distance: ViewDistance::MIN, ..self }.chunks(ceiling)
    }
}

/// An LRU cache of the chunks that have left a client's view. The server mirrors it with the chunks' versions. Both
/// sides follow one stream of changes, so the server knows what the client has without asking.
pub(crate) struct Cache<T> {
    entries: LruCache<ChunkPos, T, FxBuildHasher>,
    capacity: usize,
}

impl<T> Cache<T> {
    pub fn new() -> Self {
        Self { entries: LruCache::unbounded_with_hasher(FxBuildHasher), capacity: 0 }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn resize(&mut self, capacity: usize) {
        self.capacity = capacity.min(MAX_CACHED_CHUNKS);
        while self.entries.len() > self.capacity {
            self.entries.pop_lru();
        }
    }

    pub fn put(&mut self, chunk: ChunkPos, value: T) {
        self.entries.put(chunk, value);
        self.resize(self.capacity);
    }

    pub fn peek(&self, chunk: ChunkPos) -> Option<&T> {
        self.entries.peek(&chunk)
    }

    pub fn peek_mut(&mut self, chunk: ChunkPos) -> Option<&mut T> {
        self.entries.peek_mut(&chunk)
    }

    pub fn take(&mut self, chunk: ChunkPos) -> Option<T> {
        self.entries.pop(&chunk)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_holds_no_more_than_the_limit_whatever_is_asked_and_drops_the_oldest() {
        let mut cache = Cache::new();
        cache.resize(usize::MAX);
        (0..=MAX_CACHED_CHUNKS as i32).for_each(|x| cache.put(ChunkPos::new(x, 0, 0), ()));
        assert_eq!((cache.len(), cache.peek(ChunkPos::new(0, 0, 0))), (MAX_CACHED_CHUNKS, None));
    }
}
