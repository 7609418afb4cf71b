//! Fields that point at other entities.

use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use super::Replicate;
use super::capture::Capture;
use super::options::Options;
use super::restore::Restore;
use super::shaping::Shaping;
use crate::base::NetId;
use crate::codec::{Kind, Shape};

/// A field that points at an entity, in a component or an event.
///
/// It reads as null on a machine where its target is not replicated, and as live where it is. A
/// client is told [`Changed`](crate::ClientNotice::Changed) when that flips, with nothing sent.
#[derive(Clone, Copy, Debug, Default)]
#[doc(alias("entity mapping", "MapEntities"))]
pub struct EntityRef {
    /// Kept while the target is not replicated here, so that writing the value back changes nothing.
    target: Option<NetId>,
    is_absent: bool,
}

impl EntityRef {
    /// Points at nothing.
    pub const NULL: Self = Self { target: None, is_absent: false };

    /// The target, if it was replicated on this machine when this value was read from the engine.
    pub fn get(self) -> Option<NetId> {
        self.target.filter(|_| !self.is_absent)
    }
}

impl From<NetId> for EntityRef {
    fn from(target: NetId) -> Self {
        Some(target).into()
    }
}

impl From<Option<NetId>> for EntityRef {
    fn from(target: Option<NetId>) -> Self {
        Self { target, is_absent: false }
    }
}

impl PartialEq for EntityRef {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl Eq for EntityRef {}

impl Replicate for EntityRef {
    fn shape(_: &Options, _: &mut Shaping) -> Shape {
        Shape::new(Kind::Entity)
    }

    fn capture(&self, _: &Options, out: &mut Capture) {
        out.words.push(NetId::to_word(self.target));
    }

    fn restore(_: &Options, input: &mut Restore) -> Self {
        let target = NetId::from_word(input.word());
        Self { target, is_absent: target.zip(input.is_here).is_some_and(|(target, is_here)| !is_here(target)) }
    }
}

/// A game engine's own name for an entity, for writing a binding to that engine.
///
/// A [`HandleRef`] field holds one, and travels as the [`NetId`] that it is
/// bound to on each machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(pub u64);

/// Like [`EntityRef`], but in terms of [`Handle`]s. It is `None` where its target is not bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HandleRef(pub Option<Handle>);

/// The mapping between one machine's [`Handle`]s and network ids.
#[derive(Default)]
pub struct Handles {
    ids: FxHashMap<Handle, NetId>,
    handles: FxHashMap<NetId, Handle>,
    unbound_writes: AtomicU64,
}

impl Handles {
    /// Binds `id` to `handle`, in place of any handle that it had.
    pub fn bind(&mut self, id: NetId, handle: Handle) {
        self.unbind(id);
        self.ids.insert(handle, id);
        self.handles.insert(id, handle);
    }

    /// Undoes [`bind`](Self::bind). The engine never does this by itself.
    pub fn unbind(&mut self, id: NetId) {
        // The handle may have been bound to a newer id since.
        if let Some(handle) = self.handles.remove(&id).filter(|handle| self.ids.get(handle) == Some(&id)) {
            self.ids.remove(&handle);
        }
    }

    /// What `id` is bound to.
    pub fn get(&self, id: NetId) -> Option<Handle> {
        self.handles.get(&id).copied()
    }

    /// How often a handle that was not bound has been written, and so went as null. A binding can
    /// watch this to learn which values to write again once more is bound.
    pub fn unbound_writes(&self) -> u64 {
        self.unbound_writes.load(Ordering::Relaxed)
    }
}

impl Replicate for HandleRef {
    fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
        EntityRef::shape(options, shaping)
    }

    fn capture(&self, _: &Options, out: &mut Capture) {
        let target = self.0.zip(out.handles).and_then(|(handle, Handles { ids, unbound_writes, .. })| {
            unbound_writes.fetch_add((!ids.contains_key(&handle)).into(), Ordering::Relaxed);
            ids.get(&handle).copied()
        });
        out.words.push(NetId::to_word(target));
    }

    fn restore(options: &Options, input: &mut Restore) -> Self {
        let target = EntityRef::restore(options, input).get();
        Self(target.zip(input.handles).and_then(|(target, bound)| bound.handles.get(&target).copied()))
    }
}
