//! Moving a client's view, and so choosing what it drops and what it is to get next.

use std::time::Duration;

use tradelane::{Priority, Tick};

use super::{Entry, Ground, Letter, Stale, Stream, Turn};
use crate::messages::Change;
use crate::position::ChunkPos;
use crate::server::focus::Focus;
use crate::view::View;

/// A turn, or a new wish, is followed at most this often.
const RESORT_AFTER: Duration = Duration::from_millis(300);

/// A second's wait counts as a chunk's distance, so that near chunks which keep changing cannot hold up the rest.
pub(super) fn priority(focus: Focus, chunk: ChunkPos, sent_on: Tick, turn: &Turn) -> Priority {
    Priority(-focus.remoteness(chunk) - turn.server.tick_rate().time_of(sent_on).as_millis() as i64)
}

impl Stream {
    /// Returns the view, once there is one.
    pub(super) fn follow_focus(&mut self, turn: &mut Turn, letter: &mut Letter) -> Option<View> {
        let ((distance, cache), focus, now) = (self.wish?, self.focus?, turn.land.now);
        let view = View { centre: focus.centre, distance: distance.min(turn.max_distance) };
        if let Some(((sorted, since), old)) = self.sorted_for.zip(self.view) {
            let is_due = now.since(since) >= turn.server.tick_rate().ticks_in(RESORT_AFTER);
            let is_rough = is_due && (view != old || (focus.has_turned_from(sorted) && !self.is_complete()));
            // Far up in the sky there is nothing to follow.
            let is_empty = |view: View| view.centre.y - i32::from(view.distance.chunks()) > turn.land.ceiling;
            if (view.centre == old.centre && !is_rough) || (is_empty(old) && is_empty(view) && self.entries.is_empty())
            {
                return Some(old);
            }
        }
        if self.view.is_none() {
            self.cache.resize(cache.min(turn.max_cache));
            letter.add(Change::Cache(self.cache.capacity() as u16));
        }
        if self.view.replace(view) != Some(view) {
            letter.add(Change::View(view));
            self.drop_unkept(view, turn);
        }
        if !view.ground(turn.land.ceiling).all(|chunk| self.holds(chunk)) {
            self.ground.0 = Ground::Missing;
        }
        self.sort(view, focus, turn);
        Some(view)
    }

    fn is_complete(&self) -> bool {
        self.wanted.is_empty() && self.flights.is_empty()
    }

    fn drop_unkept(&mut self, view: View, turn: &mut Turn) {
        let mut dropped: Vec<_> = self.entries.extract_if(|&chunk, _| !view.keeps(chunk)).collect();
        dropped.sort_unstable_by_key(|&(chunk, _)| chunk);
        for (chunk, Entry { shown, is_cacheable, flight, .. }) in dropped {
            self.unwatch(chunk, turn.land);
            turn.bound.set_shown(chunk, self.client, false, turn.server);
            shown.filter(|_| is_cacheable).inspect(|&version| self.cache.put(chunk, version));
            match flight {
                Some(payload) if turn.server.cancel_bulk(self.client, payload) => _ = self.flights.remove(&payload),
                Some(payload) => _ = self.flights.entry(payload).and_modify(|flight| flight.chunk = None),
                None => {}
            }
        }
        let Stale { near, far, waiting } = &mut self.stale;
        far.append(near);
        for line in [far, waiting] {
            near.extend(line.iter().filter(|&&chunk| view.touches(chunk)));
            line.retain(|&chunk| !view.touches(chunk) && self.entries.contains_key(&chunk));
        }
    }

    fn sort(&mut self, view: View, focus: Focus, turn: &mut Turn) {
        self.sorted_for = Some((focus, turn.land.now));
        self.wanted.clear();
        self.wanted.extend(view.chunks(turn.land.ceiling).filter(|chunk| !self.entries.contains_key(chunk)));
        self.wanted.make_contiguous().sort_by_cached_key(|&chunk| focus.remoteness(chunk));
        for (&payload, flight) in &self.flights {
            if let Some(priority) = flight.chunk.map(|chunk| priority(focus, chunk, flight.sent_on, turn)) {
                turn.server.set_bulk_priority(self.client, payload, priority);
            }
        }
    }
}
