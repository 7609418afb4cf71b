//! The entities that a scene leaves out.
//!
//! A scene is `Copy`, so it cannot own a list. It holds the latest few entities, and older ones are in a linked list whose
//! nodes the server or the client keeps until its next frame.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::base::NetId;

const INLINE: usize = 4;

#[derive(Clone, Copy, Default)]
pub(crate) struct LeftOut {
    latest: [Option<NetId>; INLINE],
    /// The index in the [`LeftOutArena`] of the node with the entities that were added before `latest`.
    earlier: Option<usize>,
}

#[derive(Default)]
pub(crate) struct LeftOutArena(Mutex<Vec<LeftOut>>);

impl LeftOutArena {
    /// `&mut self` proves that no scene still refers to a node.
    pub fn clear(&mut self) {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).clear();
    }

    fn nodes(&self) -> MutexGuard<'_, Vec<LeftOut>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LeftOut {
    #[inline]
    pub fn contains(&self, entity: NetId, arena: &LeftOutArena) -> bool {
        let is_among_earlier = |place: usize| {
            let nodes = arena.nodes();
            let mut list = std::iter::successors(Some(&nodes[place]), |node| Some(&nodes[node.earlier?]));
            list.any(|node| node.latest.contains(&Some(entity)))
        };
        self.latest.contains(&Some(entity)) || self.earlier.is_some_and(is_among_earlier)
    }

    pub fn add(&mut self, entity: NetId, arena: &LeftOutArena) {
        if self.latest[INLINE - 1].is_some() {
            let mut nodes = arena.nodes();
            nodes.push(*self);
            *self = Self { earlier: Some(nodes.len() - 1), ..Self::default() };
        }
        self.latest.rotate_right(1);
        self.latest[0] = Some(entity);
    }
}
