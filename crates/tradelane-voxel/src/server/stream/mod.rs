//! What one client holds, and the changes that bring it up to date.
//!
//! Only chunk positions are queued for a client. Contents are read when there is room to send them, so a client that
//! falls behind skips to the present.

mod interest;
mod sending;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use tradelane::{BulkId, ClientId, Server, Tick};

use super::block_entities::BlockEntities;
use super::focus::Focus;
use super::store::ChunkStore;
use crate::messages::{Change, Changes};
use crate::position::ChunkPos;
use crate::view::{Cache, View, ViewDistance};

/// Keeps an event within the engine's limit, however many types there are.
const CHANGES_PER_EVENT: usize = 1024;

#[derive(Default)]
struct ChunkEntry {
    /// The version that the client has, once it has read all that it was sent.
    sent_version: Option<u64>,
    /// Whether the client caches the chunk when it leaves the view.
    is_cacheable: bool,
    transfer: Option<BulkId>,
    is_dirty: bool,
}

/// The chunks that have changed since they were sent. Each is in one queue, oldest first.
#[derive(Default)]
struct DirtyQueues {
    /// Chunks that the player could touch.
    near: VecDeque<ChunkPos>,
    far: VecDeque<ChunkPos>,
    /// Far chunks that must be sent whole and cannot be yet. They wait here so as not to hold up small edits.
    waiting: VecDeque<ChunkPos>,
}

/// A chunk on the bulk lane, until a `Change::Arrived` gives the client its position.
struct ChunkTransfer {
    /// `None` if the chunk left the view too late for the transfer to be cancelled.
    chunk: Option<ChunkPos>,
    version: u64,
    is_refresh: bool,
    sent_on: Tick,
}

/// An accepted edit that the client's chunk does not have.
struct UnsettledEdit {
    serial: u16,
    chunk: ChunkPos,
    version: u64,
    is_reported: bool,
}

/// Whether the chunks around the player have been sent, and whether the client has acked them.
#[derive(Clone, Copy, PartialEq)]
enum Ground {
    Missing,
    Sent,
    Held,
}

/// All that one update of a stream works with.
pub(super) struct StreamContext<'a> {
    pub server: &'a mut Server,
    pub store: &'a mut ChunkStore,
    pub block_entities: &'a BlockEntities,
    pub max_distance: ViewDistance,
    pub max_cache: usize,
}

/// The changes of one update.
#[derive(Default)]
struct ChangeBatch {
    changes: Vec<Change>,
    /// About how much is unacked on the ordered lane, including this batch.
    backlog_bytes: usize,
    /// How many chunks this batch makes the client decode.
    decodes: usize,
}

impl ChangeBatch {
    fn add(&mut self, change: Change) {
        self.backlog_bytes += if let Change::Edited(_, runs) = &change { sending::edit_bytes(runs) } else { 4 };
        self.changes.push(change);
    }
}

/// The server's state for streaming chunks to one client.
pub(super) struct Stream {
    client: ClientId,
    /// The view distance and cache capacity that the client has asked for.
    pub requested_view: Option<(ViewDistance, usize)>,
    pub focus: Option<Focus>,
    /// The view that the client was last sent.
    view: Option<View>,
    /// The focus that `wanted` was last sorted for, and the tick of that sort.
    sorted_for: Option<(Focus, Tick)>,
    entries: FxHashMap<ChunkPos, ChunkEntry>,
    /// The chunks in view that have no entry, the most urgent first.
    wanted: VecDeque<ChunkPos>,
    dirty: DirtyQueues,
    transfers: BTreeMap<BulkId, ChunkTransfer>,
    /// The transfers that have been delivered, in order of arrival.
    delivered: VecDeque<BulkId>,
    cache: Cache<u64>,
    unsettled: Vec<UnsettledEdit>,
    types_sent: usize,
    /// The state, and the number in the last `Change::Ground`.
    ground: (Ground, u8),
    /// The edit rate limiter's theoretical arrival time (as in GCRA, a leaky bucket), in thousandths of a tick.
    pub rate_limit_tat: u64,
}

impl Stream {
    pub fn new(client: ClientId) -> Self {
        let (requested_view, focus, view, sorted_for, entries, wanted, dirty, transfers, delivered, unsettled) =
            Default::default();
        let (cache, ground) = (Cache::new(), (Ground::Missing, 0));
        Self {
            client,
            requested_view,
            focus,
            view,
            sorted_for,
            entries,
            wanted,
            dirty,
            transfers,
            delivered,
            cache,
            unsettled,
            types_sent: 1,
            ground,
            rate_limit_tat: 0,
        }
    }

    pub fn holds(&self, chunk: ChunkPos) -> bool {
        self.entries.get(&chunk).is_some_and(|entry| entry.sent_version.is_some())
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
        self.delivered.extend(self.transfers.contains_key(&payload).then_some(payload));
    }

    pub fn on_written(&mut self, chunk: ChunkPos) {
        if self.entries.get_mut(&chunk).is_some_and(|entry| !std::mem::replace(&mut entry.is_dirty, true)) {
            if self.is_near(chunk) { &mut self.dirty.near } else { &mut self.dirty.far }.push_back(chunk);
        }
    }

    fn is_near(&self, chunk: ChunkPos) -> bool {
        self.view.is_some_and(|view| view.touches(chunk))
    }

    pub fn unsettled_edits(&self) -> usize {
        self.unsettled.len()
    }

    /// Records an accepted edit, which `version` of the chunk is the first to include.
    pub fn on_accepted(&mut self, serial: u16, chunk: ChunkPos, version: u64) {
        self.unsettled.push(UnsettledEdit { serial, chunk, version, is_reported: false });
    }

    /// Unsubscribes from every chunk, once the player has left.
    pub fn end(&self, store: &mut ChunkStore) {
        self.entries.keys().for_each(|&chunk| self.unsubscribe(chunk, store));
    }

    fn unsubscribe(&self, chunk: ChunkPos, store: &mut ChunkStore) {
        store.loaded.entry(chunk).and_modify(|loaded| loaded.subscribers.retain(|&other| other != self.client));
    }

    pub fn update(&mut self, context: &mut StreamContext) {
        let backlog_bytes = context.server.player(self.client).map_or(0, |player| player.backlog_bytes());
        let mut batch = ChangeBatch { backlog_bytes, ..ChangeBatch::default() };
        if let Some(view) = self.follow_focus(context, &mut batch) {
            self.place_delivered(view, context, &mut batch);
            self.send_wanted(view, context, &mut batch);
            self.refresh_dirty(view, context, &mut batch);
            self.settle_edits(&mut batch);
            self.report_ground(view, context.store.ceiling, &mut batch);
        }
        let ChunkStore { ids, blocks, .. } = &*context.store;
        let unsent = &ids.blocks[std::mem::replace(&mut self.types_sent, ids.blocks.len())..];
        let types = unsent.iter().map(|&block| Change::Type(blocks.types().name(block).into()));
        let mut changes = types.chain(batch.changes).peekable();
        while changes.peek().is_some() {
            let event = Changes(changes.by_ref().take(CHANGES_PER_EVENT).collect());
            if let Err(cause) = context.server.send_event(self.client, &event) {
                context.server.kick(self.client, format!("the world cannot be sent: {cause}"));
                return;
            }
        }
    }

    /// Reports edits that lag behind their verdicts, and later that they have settled. Most edits arrive with their
    /// verdicts, and need no message.
    fn settle_edits(&mut self, batch: &mut ChangeBatch) {
        self.unsettled.retain_mut(|edit| {
            let sent_version = self.entries.get(&edit.chunk).and_then(|entry| entry.sent_version);
            let is_lagging = sent_version.is_some_and(|sent_version| sent_version < edit.version);
            match (is_lagging, std::mem::replace(&mut edit.is_reported, true)) {
                (true, false) => batch.add(Change::Lagging(edit.serial)),
                (false, true) => batch.add(Change::Settled(edit.serial)),
                _ => {}
            }
            is_lagging
        });
    }

    fn report_ground(&mut self, view: View, ceiling: i32, batch: &mut ChangeBatch) {
        if self.ground.0 == Ground::Missing && view.ground(ceiling).all(|chunk| self.holds(chunk)) {
            self.ground = (Ground::Sent, self.ground.1.wrapping_add(1));
            batch.add(Change::Ground(self.ground.1));
        }
    }
}
