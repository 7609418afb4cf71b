//! What one client holds, and the changes that bring it up to date.
//!
//! Nothing is queued for a client but the names of chunks. What it is sent is read when there is room for it, so one that
//! falls behind skips to the present.

mod sending;
mod viewing;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use tradelane::{BulkId, ClientId, Server, Tick};

use super::bound::Bound;
use super::focus::Focus;
use super::land::Land;
use crate::messages::{Change, Changes};
use crate::position::ChunkPos;
use crate::view::{Cache, View, ViewDistance};

/// So that an event stays within the engine's limit, however many types there are.
const CHANGES_PER_EVENT: usize = 1024;

#[derive(Default)]
struct Entry {
    /// The version that the client has, once it has read all that it was sent.
    shown: Option<u64>,
    /// Whether it would go to the cache.
    is_cacheable: bool,
    flight: Option<BulkId>,
    is_stale: bool,
}

/// The chunks that have changed since they were shown, each in one line, and the longest ago first.
#[derive(Default)]
struct Stale {
    /// Those that the player could touch.
    near: VecDeque<ChunkPos>,
    far: VecDeque<ChunkPos>,
    /// Far ones that are to go whole and cannot yet, and must not hold up small edits.
    waiting: VecDeque<ChunkPos>,
}

/// A payload that has been sent and not yet placed.
struct Flight {
    /// `None` if the view has left it, too late to cancel it.
    chunk: Option<ChunkPos>,
    version: u64,
    is_refresh: bool,
    sent_on: Tick,
}

/// An accepted edit that the client's chunk does not have.
struct Unsettled {
    serial: u16,
    chunk: ChunkPos,
    version: u64,
    is_told: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Ground {
    Missing,
    Sent,
    Held,
}

/// All that one update of a stream works with.
pub(super) struct Turn<'a> {
    pub server: &'a mut Server,
    pub land: &'a mut Land,
    pub bound: &'a Bound,
    pub max_distance: ViewDistance,
    pub max_cache: usize,
}

/// The changes of one update.
#[derive(Default)]
struct Letter {
    changes: Vec<Change>,
    /// About how much is unacked on the ordered lane, with these.
    backlog_bytes: usize,
    /// The chunks that these have the client decode.
    decodes: usize,
}

impl Letter {
    fn add(&mut self, change: Change) {
        self.backlog_bytes += if let Change::Edited(_, runs) = &change { sending::edit_bytes(runs) } else { 4 };
        self.changes.push(change);
    }
}

pub(super) struct Stream {
    client: ClientId,
    pub wish: Option<(ViewDistance, usize)>,
    pub focus: Option<Focus>,
    /// What the client has been told.
    view: Option<View>,
    /// What `wanted` is in order for, and since when.
    sorted_for: Option<(Focus, Tick)>,
    entries: FxHashMap<ChunkPos, Entry>,
    /// The chunks in view that have no entry, the most urgent first.
    wanted: VecDeque<ChunkPos>,
    stale: Stale,
    flights: BTreeMap<BulkId, Flight>,
    /// In the order that the client got them.
    delivered: VecDeque<BulkId>,
    cache: Cache<u64>,
    unsettled: Vec<Unsettled>,
    types_told: usize,
    /// With the number of the last time that it was sent.
    ground: (Ground, u8),
    /// The tick by which its edits so far are paid for, in thousandths.
    pub edits_paid_by: u64,
}

impl Stream {
    pub fn new(client: ClientId) -> Self {
        let (wish, focus, view, sorted_for, entries, wanted, stale, flights, delivered, unsettled) = Default::default();
        let (cache, ground) = (Cache::new(), (Ground::Missing, 0));
        Self {
            client,
            wish,
            focus,
            view,
            sorted_for,
            entries,
            wanted,
            stale,
            flights,
            delivered,
            cache,
            unsettled,
            types_told: 1,
            ground,
            edits_paid_by: 0,
        }
    }

    pub fn holds(&self, chunk: ChunkPos) -> bool {
        self.entries.get(&chunk).is_some_and(|entry| entry.shown.is_some())
    }

    pub fn distance(&self) -> Option<ViewDistance> {
        self.view.map(|view| view.distance)
    }

    pub fn has_ground(&self, ceiling: i32) -> bool {
        let around = |focus: Focus| View { centre: focus.centre, distance: ViewDistance::MIN }.ground(ceiling);
        self.ground.0 == Ground::Held && self.focus.is_some_and(|focus| around(focus).all(|chunk| self.holds(chunk)))
    }

    pub fn on_ground_held(&mut self, number: u8) {
        if self.ground == (Ground::Sent, number) {
            self.ground.0 = Ground::Held;
        }
    }

    pub fn on_delivered(&mut self, payload: BulkId) {
        self.delivered.extend(self.flights.contains_key(&payload).then_some(payload));
    }

    pub fn on_written(&mut self, chunk: ChunkPos) {
        if self.entries.get_mut(&chunk).is_some_and(|entry| !std::mem::replace(&mut entry.is_stale, true)) {
            if self.is_near(chunk) { &mut self.stale.near } else { &mut self.stale.far }.push_back(chunk);
        }
    }

    fn is_near(&self, chunk: ChunkPos) -> bool {
        self.view.is_some_and(|view| view.touches(chunk))
    }

    pub fn unsettled_edits(&self) -> usize {
        self.unsettled.len()
    }

    /// For an edit that is in this version of a chunk.
    pub fn on_accepted(&mut self, serial: u16, chunk: ChunkPos, version: u64) {
        self.unsettled.push(Unsettled { serial, chunk, version, is_told: false });
    }

    /// For a player who has left.
    pub fn end(&self, land: &mut Land) {
        self.entries.keys().for_each(|&chunk| self.unwatch(chunk, land));
    }

    fn unwatch(&self, chunk: ChunkPos, land: &mut Land) {
        land.loaded.entry(chunk).and_modify(|loaded| loaded.watchers.retain(|&other| other != self.client));
    }

    pub fn update(&mut self, turn: &mut Turn) {
        let backlog_bytes = turn.server.player(self.client).map_or(0, |player| player.backlog_bytes());
        let mut letter = Letter { backlog_bytes, ..Letter::default() };
        if let Some(view) = self.follow_focus(turn, &mut letter) {
            self.place_delivered(view, turn, &mut letter);
            self.send_wanted(view, turn, &mut letter);
            self.refresh_stale(view, turn, &mut letter);
            self.settle_edits(&mut letter);
            self.tell_of_ground(view, turn.land.ceiling, &mut letter);
        }
        let Land { ids, blocks, .. } = &*turn.land;
        let untold = &ids.blocks[std::mem::replace(&mut self.types_told, ids.blocks.len())..];
        let types = untold.iter().map(|&block| Change::Type(blocks.types().name(block).into()));
        let mut changes = types.chain(letter.changes).peekable();
        while changes.peek().is_some() {
            let event = Changes(changes.by_ref().take(CHANGES_PER_EVENT).collect());
            if let Err(cause) = turn.server.send_event(self.client, &event) {
                turn.server.kick(self.client, format!("the world cannot be sent: {cause}"));
                return;
            }
        }
    }

    /// Most edits go with their verdicts, and need no word.
    fn settle_edits(&mut self, letter: &mut Letter) {
        self.unsettled.retain_mut(|edit| {
            let shown = self.entries.get(&edit.chunk).and_then(|entry| entry.shown);
            let is_lagging = shown.is_some_and(|shown| shown < edit.version);
            match (is_lagging, std::mem::replace(&mut edit.is_told, true)) {
                (true, false) => letter.add(Change::Lagging(edit.serial)),
                (false, true) => letter.add(Change::Settled(edit.serial)),
                _ => {}
            }
            is_lagging
        });
    }

    fn tell_of_ground(&mut self, view: View, ceiling: i32, letter: &mut Letter) {
        if self.ground.0 == Ground::Missing && view.ground(ceiling).all(|chunk| self.holds(chunk)) {
            self.ground = (Ground::Sent, self.ground.1.wrapping_add(1));
            letter.add(Change::Ground(self.ground.1));
        }
    }
}
