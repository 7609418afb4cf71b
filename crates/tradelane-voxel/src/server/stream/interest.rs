//! Interest management: moving a client's view, and so choosing which chunks it drops and which it gets next.

use std::time::Duration;

use tradelane::{Priority, Tick};

use super::{ChangeBatch, ChunkEntry, DirtyQueues, Ground, Stream, StreamContext};
use crate::messages::Change;
use crate::position::ChunkPos;
use crate::server::focus::Focus;
use crate::view::View;

/// A change of heading or of view distance re-sorts the wanted chunks at most this often.
const RESORT_AFTER: Duration = Duration::from_millis(300);

/// Each second of waiting counts as being one chunk nearer, so that near chunks which keep changing cannot hold up the
/// rest.
pub(super) fn priority(focus: Focus, chunk: ChunkPos, sent_on: Tick, context: &StreamContext) -> Priority {
    Priority(-focus.weighted_distance(chunk) - context.server.tick_rate().time_of(sent_on).as_millis() as i64)
}

impl Stream {
    /// Returns the view, once there is one.
    pub(super) fn follow_focus(&mut self, context: &mut StreamContext, batch: &mut ChangeBatch) -> Option<View> {
        let ((distance, cache), focus, now) = (self.requested_view?, self.focus?, context.store.now);
        let view = View { centre: focus.centre, distance: distance.min(context.max_distance) };
        if let Some(((sorted, since), old)) = self.sorted_for.zip(self.view) {
            let is_due = now.since(since) >= context.server.tick_rate().ticks_in(RESORT_AFTER);
            let needs_resort = is_due && (view != old || (focus.has_turned_from(sorted) && !self.is_complete()));
            // Far up in the sky there is nothing to follow.
            let is_empty = |view: View| view.centre.y - i32::from(view.distance.chunks()) > context.store.ceiling;
            if (view.centre == old.centre && !needs_resort)
                || (is_empty(old) && is_empty(view) && self.entries.is_empty())
            {
                return Some(old);
            }
        }
        if self.view.is_none() {
            self.cache.resize(cache.min(context.max_cache));
            batch.add(Change::Cache(self.cache.capacity() as u16));
        }
        if self.view.replace(view) != Some(view) {
            batch.add(Change::View(view));
            self.drop_out_of_view(view, context);
        }
        if !view.ground(context.store.ceiling).all(|chunk| self.holds(chunk)) {
            self.ground.0 = Ground::Missing;
        }
        self.sort(view, focus, context);
        Some(view)
    }

    fn is_complete(&self) -> bool {
        self.wanted.is_empty() && self.transfers.is_empty()
    }

    fn drop_out_of_view(&mut self, view: View, context: &mut StreamContext) {
        let mut dropped: Vec<_> = self.entries.extract_if(|&chunk, _| !view.keeps(chunk)).collect();
        dropped.sort_unstable_by_key(|&(chunk, _)| chunk);
        for (chunk, ChunkEntry { sent_version, is_cacheable, transfer, .. }) in dropped {
            self.unsubscribe(chunk, context.store);
            context.block_entities.set_visible(chunk, self.client, false, context.server);
            sent_version.filter(|_| is_cacheable).inspect(|&version| self.cache.put(chunk, version));
            match transfer {
                Some(payload) if context.server.cancel_bulk(self.client, payload) => {
                    _ = self.transfers.remove(&payload)
                }
                Some(payload) => _ = self.transfers.entry(payload).and_modify(|transfer| transfer.chunk = None),
                None => {}
            }
        }
        let DirtyQueues { near, far, waiting } = &mut self.dirty;
        far.append(near);
        for queue in [far, waiting] {
            near.extend(queue.iter().filter(|&&chunk| view.touches(chunk)));
            queue.retain(|&chunk| !view.touches(chunk) && self.entries.contains_key(&chunk));
        }
    }

    fn sort(&mut self, view: View, focus: Focus, context: &mut StreamContext) {
        self.sorted_for = Some((focus, context.store.now));
        self.wanted.clear();
        self.wanted.extend(view.chunks(context.store.ceiling).filter(|chunk| !self.entries.contains_key(chunk)));
        self.wanted.make_contiguous().sort_by_cached_key(|&chunk| focus.weighted_distance(chunk));
        for (&payload, transfer) in &self.transfers {
            if let Some(priority) = transfer.chunk.map(|chunk| priority(focus, chunk, transfer.sent_on, context)) {
                context.server.set_bulk_priority(self.client, payload, priority);
            }
        }
    }
}
