//! Choosing how a chunk reaches a client: from its cache, as one block, as edits, or whole on the bulk lane.

use std::collections::VecDeque;
use std::time::Duration;

use super::interest::priority;
use super::{ChangeBatch, ChunkEntry, ChunkTransfer, DirtyQueues, Stream, StreamContext};
use crate::messages::{CHUNK_TAG, Change, Near, Run};
use crate::position::ChunkPos;
use crate::view::View;

/// With this much unacked on the ordered lane, edits wait and so merge. With twice as much, new chunks wait too.
const EDIT_BACKLOG_BYTES: usize = 4096;
/// Edits up to this size are sent without checking whether the whole chunk is smaller.
const FEW_EDIT_BYTES: usize = 64;
/// An encoding that is older than this, and lacks more than a few edits, is redone before it is sent.
const FRESH_FOR: Duration = Duration::from_millis(500);
/// The most transfers in flight: of new chunks, and of changed ones.
const MAX_NEW_TRANSFERS: usize = 64;
const MAX_REFRESH_TRANSFERS: usize = 16;
/// The most chunks that one update makes a client decode, to keep the client's frames short.
const DECODES_PER_UPDATE: usize = 4;
/// How many chunks that cannot be sent yet are skipped over in a queue, and so are loaded ahead.
const LOOKAHEAD: usize = 32;

pub(super) fn edit_bytes(runs: &[Run]) -> usize {
    4 + 3 * runs.len()
}

/// What brings a client's copy of a loaded chunk up to date.
enum SyncMethod {
    UpToDate,
    Edits(Vec<Run>),
    WholeChunk,
    /// Nothing can be sent until the chunk has been encoded again.
    Wait,
}

fn choose_sync_method(chunk: ChunkPos, held: Option<u64>, context: &mut StreamContext) -> SyncMethod {
    let loaded = &context.store.loaded[&chunk];
    if held == Some(loaded.version) {
        return SyncMethod::UpToDate;
    }
    let (coded, coded_bytes) = (loaded.encoding.version, loaded.encoding.bytes.len());
    let is_fresh = context.store.now.since(loaded.encoding.made_on) <= context.server.tick_rate().ticks_in(FRESH_FOR);
    let [since_held, since_coded] = [held, Some(coded)].map(|version| loaded.cells_since(version?));
    let [edits, late] = [since_held, since_coded].map(|cells| Some(context.store.runs(chunk, &cells?)));
    let late_bytes = late.map_or(usize::MAX, |runs| edit_bytes(&runs));
    let is_encoding_usable = held.is_none_or(|held| held < coded) && (is_fresh || late_bytes <= FEW_EDIT_BYTES);
    match edits {
        Some(runs) if edit_bytes(&runs) <= FEW_EDIT_BYTES => SyncMethod::Edits(runs),
        Some(runs) if is_encoding_usable && edit_bytes(&runs) <= coded_bytes.saturating_add(late_bytes) => {
            SyncMethod::Edits(runs)
        }
        _ if is_encoding_usable => SyncMethod::WholeChunk,
        _ => {
            context.store.request_encoding(chunk);
            SyncMethod::Wait
        }
    }
}

impl Stream {
    pub(super) fn place_delivered(&mut self, view: View, context: &mut StreamContext, batch: &mut ChangeBatch) {
        while batch.decodes < DECODES_PER_UPDATE
            && let Some(transfer) = self.delivered.pop_front().and_then(|payload| self.transfers.remove(&payload))
        {
            batch.add(Change::Arrived(transfer.chunk.map(|chunk| Near::new(chunk, view))));
            if let Some(chunk) = transfer.chunk {
                batch.decodes += 1;
                self.mark_sent(chunk, transfer.version, true, context);
            }
        }
    }

    pub(super) fn send_wanted(&mut self, view: View, context: &mut StreamContext, batch: &mut ChangeBatch) {
        let mut passed = 0;
        while let Some(&chunk) = self.wanted.get(passed).filter(|_| passed < LOOKAHEAD) {
            let may_go = context.store.request_load(chunk, passed + 1) && batch.backlog_bytes < 2 * EDIT_BACKLOG_BYTES;
            if may_go && self.send_new(chunk, view, context, batch) {
                self.wanted.remove(passed);
            } else {
                passed += 1;
            }
        }
    }

    /// Sends a chunk that the client does not hold, or restores it from the client's cache. Returns whether it could.
    fn send_new(&mut self, chunk: ChunkPos, view: View, context: &mut StreamContext, batch: &mut ChangeBatch) -> bool {
        let cached = self.cache.peek(chunk).copied();
        match (choose_sync_method(chunk, cached, context), cached) {
            (SyncMethod::UpToDate | SyncMethod::Edits(_), Some(version)) if batch.decodes < DECODES_PER_UPDATE => {
                batch.decodes += 1;
                batch.add(Change::Restored(Near::new(chunk, view)));
                self.mark_sent(chunk, version, true, context);
                true
            }
            (SyncMethod::WholeChunk, _) => self.send_whole(chunk, view, context, batch),
            _ => false,
        }
    }

    /// Each queue takes its turn at being first, so that none starves when there is little room.
    pub(super) fn refresh_dirty(&mut self, view: View, context: &mut StreamContext, batch: &mut ChangeBatch) {
        type Queue = fn(&mut DirtyQueues) -> &mut VecDeque<ChunkPos>;
        let (near, far, waiting): (Queue, Queue, Queue) =
            (|all| &mut all.near, |all| &mut all.far, |all| &mut all.waiting);
        let mut queues = [(near, None), (far, Some(waiting)), (waiting, None)];
        queues.rotate_left((context.store.now.0 % 3) as usize);
        for (queue, aside) in queues {
            let mut passed = 0;
            while batch.backlog_bytes < EDIT_BACKLOG_BYTES
                && passed < LOOKAHEAD
                && let Some(chunk) = queue(&mut self.dirty).remove(passed)
            {
                self.entry(chunk, context).is_dirty = false;
                if self.refresh(chunk, view, context, batch) {
                    continue;
                }
                self.entry(chunk, context).is_dirty = true;
                match aside {
                    Some(aside) => aside(&mut self.dirty).push_back(chunk),
                    None => queue(&mut self.dirty).insert(passed, chunk),
                }
                passed += usize::from(aside.is_none());
            }
        }
    }

    /// Updates a dirty chunk, and returns whether it can leave its queue. A chunk in flight is checked again on
    /// arrival.
    fn refresh(&mut self, chunk: ChunkPos, view: View, context: &mut StreamContext, batch: &mut ChangeBatch) -> bool {
        let &mut ChunkEntry { sent_version: sent_version @ Some(_), transfer: None, .. } = self.entry(chunk, context)
        else {
            return true;
        };
        match choose_sync_method(chunk, sent_version, context) {
            SyncMethod::UpToDate => true,
            SyncMethod::Edits(runs) => {
                batch.add(Change::Edited(Near::new(chunk, view), runs));
                self.entry(chunk, context).sent_version = Some(context.store.loaded[&chunk].version);
                true
            }
            SyncMethod::WholeChunk => self.send_whole(chunk, view, context, batch),
            SyncMethod::Wait => false,
        }
    }

    /// Sends a chunk's whole encoding. Returns false if there is no room yet.
    fn send_whole(
        &mut self,
        chunk: ChunkPos,
        view: View,
        context: &mut StreamContext,
        batch: &mut ChangeBatch,
    ) -> bool {
        let (encoding, is_refresh, sent_on) =
            (&context.store.loaded[&chunk].encoding, self.holds(chunk), context.store.now);
        let version = encoding.version;
        if let Some(block) = encoding.uniform_block {
            batch.add(Change::Filled(Near::new(chunk, view), block));
            self.mark_sent(chunk, version, false, context);
            return true;
        }
        let most = if is_refresh { MAX_REFRESH_TRANSFERS } else { MAX_NEW_TRANSFERS };
        let has_room = self.transfers.values().filter(|transfer| transfer.is_refresh == is_refresh).count() < most;
        let Some(priority) = self
            .focus
            .filter(|_| has_room || view.touches(chunk))
            .map(|focus| priority(focus, chunk, sent_on, context))
        else {
            return false;
        };
        // The game's own payloads may have filled the lane.
        let Ok(payload) = context.server.send_bulk(self.client, CHUNK_TAG, encoding.bytes.clone(), priority) else {
            return false;
        };
        self.transfers.insert(payload, ChunkTransfer { chunk: Some(chunk), version, is_refresh, sent_on });
        self.entry(chunk, context).transfer = Some(payload);
        true
    }

    /// Records that this batch gives the client a whole chunk.
    fn mark_sent(&mut self, chunk: ChunkPos, version: u64, is_cacheable: bool, context: &mut StreamContext) {
        self.cache.take(chunk);
        let entry = self.entry(chunk, context);
        let was_sent = entry.sent_version.replace(version).is_some();
        (entry.is_cacheable, entry.transfer) = (is_cacheable, None);
        if !was_sent {
            context.block_entities.set_visible(chunk, self.client, true, context.server);
        }
        if version != context.store.loaded[&chunk].version {
            self.on_written(chunk);
        }
    }

    /// Gets or creates a loaded chunk's entry. The chunk stays loaded for as long as the entry exists.
    fn entry(&mut self, chunk: ChunkPos, context: &mut StreamContext) -> &mut ChunkEntry {
        self.entries.entry(chunk).or_insert_with(|| {
            context.store.loaded.get_mut(&chunk).expect("it is loaded").subscribers.push(self.client);
            ChunkEntry::default()
        })
    }
}
