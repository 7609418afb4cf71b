//! The interpolated components of the states that have been replaced lately.
//!
//! They are copied to a log, so that the versions themselves can be used again while they are still in the processor's cache.

use std::collections::VecDeque;

use crate::base::Tick;
use crate::codec::TypeIndex;
use crate::schema::{MotionState, Schema};
use crate::server::world::Version;

/// Where an entry is. The default is before the first block.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(4))]
struct Place {
    /// Blocks are numbered from one.
    block: u64,
    entry: u32,
}

struct Entry {
    /// The same entity's entry before this one.
    earlier: Place,
    tick: Tick,
    motion: MotionState,
    first_word: usize,
}

/// The states that one tick replaced.
#[derive(Default)]
struct Block {
    replaced_on: Tick,
    entries: Vec<Entry>,
    /// For each entry, its components: a word with the type and the length, and then the component's own words.
    words: Vec<i64>,
}

/// An entity's state as of some tick.
#[derive(Clone, Copy)]
pub(super) struct PastState<'a> {
    pub tick: Tick,
    pub motion: MotionState,
    /// The words of the component that was asked for, if the entity had it.
    pub words: Option<&'a [i64]>,
}

#[derive(Default)]
pub(super) struct StateLog {
    /// Oldest first.
    blocks: VecDeque<Block>,
    blocks_dropped: u64,
    spare: Block,
    /// By entity index.
    newest: Vec<Place>,
}

impl StateLog {
    /// Keeps a version that is replaced on `tick`, and whose motion state is `motion`.
    #[inline]
    pub fn add(&mut self, index: u32, (version, motion): (&Version, MotionState), tick: Tick, schema: &Schema) {
        if self.blocks.back().is_none_or(|block| block.replaced_on != tick) {
            self.blocks.push_back(Block { replaced_on: tick, ..std::mem::take(&mut self.spare) });
        }
        if self.newest.len() <= index as usize {
            self.newest.resize(index as usize + 1, Place::default());
        }
        let number = self.blocks_dropped + self.blocks.len() as u64;
        let Block { entries, words, .. } = self.blocks.back_mut().expect("there is a block for the tick");
        let place = Place { block: number, entry: entries.len() as u32 };
        let earlier = std::mem::replace(&mut self.newest[index as usize], place);
        entries.push(Entry { earlier, tick: version.tick, motion, first_word: words.len() });
        for (component, own) in version.state.components().filter(|(one, _)| schema[*one].is_interpolated()) {
            words.push(i64::from(component.0) << u32::BITS | own.len() as i64);
            words.extend_from_slice(own);
        }
    }

    pub fn forget_before(&mut self, tick: Tick) {
        while let Some(mut block) = self.blocks.pop_front_if(|block| block.replaced_on < tick) {
            block.entries.clear();
            block.words.clear();
            (self.spare, self.blocks_dropped) = (block, self.blocks_dropped + 1);
        }
    }

    /// The number of states in the log.
    pub fn len(&self) -> usize {
        self.blocks.iter().map(|block| block.entries.len()).sum()
    }

    pub fn forget_entity(&mut self, index: u32) {
        self.newest.get_mut(index as usize).into_iter().for_each(|place| *place = Place::default());
    }

    /// The newest of an entity's replaced states that is not later than `tick`.
    pub fn as_of(&self, index: u32, component: TypeIndex, tick: Tick) -> Option<PastState<'_>> {
        let mut place = *self.newest.get(index as usize)?;
        loop {
            let block = &self.blocks[place.block.checked_sub(self.blocks_dropped + 1)? as usize];
            let entry = &block.entries[place.entry as usize];
            if entry.tick <= tick {
                let end = block.entries.get(place.entry as usize + 1).map_or(block.words.len(), |next| next.first_word);
                let words = find(&block.words[entry.first_word..end], component);
                return Some(PastState { tick: entry.tick, motion: entry.motion, words });
            }
            place = entry.earlier;
        }
    }
}

fn find(mut components: &[i64], wanted: TypeIndex) -> Option<&[i64]> {
    loop {
        let header = *components.split_off_first()?;
        let words = components.split_off(..header as u32 as usize)?;
        if header >> u32::BITS == i64::from(wanted.0) {
            return Some(words);
        }
    }
}
