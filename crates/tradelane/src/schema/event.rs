//! The game's events: who they are for, and how they are handed over.

use std::any::TypeId;
use std::fmt;

use smallvec::SmallVec;

use super::any_value::AnyValue;
use super::declared::Role;
use super::registry::Schema;
use crate::base::{ClientId, NetId, Notice, NoticeQueue, Tick};
use crate::codec::TypeIndex;
use crate::value::View;

/// Who the server sends an event to. An event that is aimed at an entity reaches only those who see that entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("NetworkTarget", "SendMode", "recipients"))]
pub enum To {
    /// Every player.
    All,
    /// Every player but the one who caused it, and has predicted it already.
    AllBut(ClientId),
    /// One player.
    Client(ClientId),
    /// The player who owns the target.
    Owner,
}

impl From<ClientId> for To {
    fn from(client: ClientId) -> Self {
        Self::Client(client)
    }
}

/// An event's words. Those of a small event take no allocation.
pub(crate) type EventWords = SmallVec<[i64; 4]>;

/// One of the game's events, of any registered type.
pub struct Event {
    target: Option<NetId>,
    pub(crate) index: TypeIndex,
    /// For a delayed event or a command.
    pub(crate) tick: Option<Tick>,
    /// For an event that a step emitted.
    pub(crate) emitted_on: Option<Tick>,
    /// `value` is built from these words when the event is polled, so that its entity references are resolved at that time.
    pub(crate) words: EventWords,
    value: AnyValue,
}

impl Event {
    pub(crate) fn new(index: TypeIndex, target: Option<NetId>, words: impl Into<EventWords>) -> Self {
        Self { target, index, tick: None, emitted_on: None, words: words.into(), value: AnyValue::new(()) }
    }

    pub(crate) fn on(self, tick: Option<Tick>) -> Self {
        Self { tick, ..self }
    }

    pub(crate) fn emitted_on(self, emitted_on: Option<Tick>) -> Self {
        Self { emitted_on, ..self }
    }

    /// An estimate of the heap memory that the event holds.
    pub(crate) fn heap_bytes(&self) -> usize {
        size_of_val(self.words.as_slice())
    }

    pub(crate) fn build(&mut self, schema: &Schema, is_here: &dyn Fn(NetId) -> bool) {
        let (declared, words) = (&schema[self.index].declared, std::mem::take(&mut self.words));
        let restore = schema.restore(&words, View::Others).resolving(is_here);
        let build = declared.restore_any.expect("events and settings are declared with a builder");
        let is_from_client = matches!(declared.role, Role::ClientEvent | Role::Action);
        self.value = build(if is_from_client { restore.finite_only() } else { restore });
    }

    /// The entity that it is aimed at.
    pub fn target(&self) -> Option<NetId> {
        self.target
    }

    /// The event's own type.
    pub fn kind(&self) -> TypeId {
        self.value.get().type_id()
    }

    /// The event, if it is an `E`.
    pub fn get<E: 'static>(&self) -> Option<&E> {
        self.value.get().downcast_ref()
    }

    /// Takes the event out if it is an `E`, and otherwise gives it back.
    #[cfg_attr(
        target_pointer_width = "64",
        expect(
            clippy::result_large_err,
            reason = "an event holds a small value inline, so that it takes no allocation"
        )
    )]
    pub fn take<E: 'static>(self) -> Result<E, Self> {
        self.value.take().map_err(|value| Self { value, ..self })
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("target", &self.target).finish_non_exhaustive()
    }
}

impl<T: Notice> NoticeQueue<T> {
    pub fn push_event(&mut self, event: Event, notice: impl FnOnce(Event) -> T) {
        let heap_bytes = event.heap_bytes();
        self.push_holding(notice(event), heap_bytes);
    }
}
