//! Choosing how a chunk reaches a client: from its cache, as one block, as edits, or whole on the bulk lane.

use std::collections::VecDeque;
use std::time::Duration;

use super::viewing::priority;
use super::{Entry, Flight, Letter, Stale, Stream, Turn};
use crate::messages::{CHUNK_TAG, Change, Near, Run};
use crate::position::ChunkPos;
use crate::view::View;

/// With this much unacked on the ordered lane, edits wait and so merge. With twice as much, new chunks wait too.
const EDIT_BACKLOG_BYTES: usize = 4096;
/// Edits of this size go without asking whether the chunk is smaller.
const FEW_EDIT_BYTES: usize = 64;
/// An older coding that lacks more than a few edits is made again before it is sent.
const FRESH_FOR: Duration = Duration::from_millis(500);
/// Payloads on their way, of new chunks and of changed ones.
const MAX_NEW_FLIGHTS: usize = 64;
const MAX_REFRESH_FLIGHTS: usize = 16;
/// It keeps a client's frames short.
const DECODES_PER_UPDATE: usize = 4;
/// How many chunks that cannot go yet are looked past, and so are loaded ahead.
const LOOKAHEAD: usize = 32;

pub(super) fn edit_bytes(runs: &[Run]) -> usize {
    4 + 3 * runs.len()
}

/// What brings a client's copy of a loaded chunk up to date.
enum Remedy {
    Nothing,
    Edits(Vec<Run>),
    Coding,
    /// Until it has been coded again.
    Wait,
}

fn remedy(chunk: ChunkPos, held: Option<u64>, turn: &mut Turn) -> Remedy {
    let loaded = &turn.land.loaded[&chunk];
    if held == Some(loaded.version) {
        return Remedy::Nothing;
    }
    let (coded, coded_bytes) = (loaded.coding.version, loaded.coding.bytes.len());
    let is_fresh = turn.land.now.since(loaded.coding.made_on) <= turn.server.tick_rate().ticks_in(FRESH_FOR);
    let [since_held, since_coded] = [held, Some(coded)].map(|version| loaded.cells_since(version?));
    let [edits, late] = [since_held, since_coded].map(|cells| Some(turn.land.runs(chunk, &cells?)));
    let late_bytes = late.map_or(usize::MAX, |runs| edit_bytes(&runs));
    let is_of_use = held.is_none_or(|held| held < coded) && (is_fresh || late_bytes <= FEW_EDIT_BYTES);
    match edits {
        Some(runs) if edit_bytes(&runs) <= FEW_EDIT_BYTES => Remedy::Edits(runs),
        Some(runs) if is_of_use && edit_bytes(&runs) <= coded_bytes.saturating_add(late_bytes) => Remedy::Edits(runs),
        _ if is_of_use => Remedy::Coding,
        _ => {
            turn.land.want_coding(chunk);
            Remedy::Wait
        }
    }
}

impl Stream {
    pub(super) fn place_delivered(&mut self, view: View, turn: &mut Turn, letter: &mut Letter) {
        while letter.decodes < DECODES_PER_UPDATE
            && let Some(flight) = self.delivered.pop_front().and_then(|payload| self.flights.remove(&payload))
        {
            letter.add(Change::Arrived(flight.chunk.map(|chunk| Near::new(chunk, view))));
            if let Some(chunk) = flight.chunk {
                letter.decodes += 1;
                self.show(chunk, flight.version, true, turn);
            }
        }
    }

    pub(super) fn send_wanted(&mut self, view: View, turn: &mut Turn, letter: &mut Letter) {
        let mut passed = 0;
        while let Some(&chunk) = self.wanted.get(passed).filter(|_| passed < LOOKAHEAD) {
            let may_go = turn.land.want(chunk, passed + 1) && letter.backlog_bytes < 2 * EDIT_BACKLOG_BYTES;
            if may_go && self.send_new(chunk, view, turn, letter) {
                self.wanted.remove(passed);
            } else {
                passed += 1;
            }
        }
    }

    /// Returns whether it went.
    fn send_new(&mut self, chunk: ChunkPos, view: View, turn: &mut Turn, letter: &mut Letter) -> bool {
        let cached = self.cache.peek(chunk).copied();
        match (remedy(chunk, cached, turn), cached) {
            (Remedy::Nothing | Remedy::Edits(_), Some(version)) if letter.decodes < DECODES_PER_UPDATE => {
                letter.decodes += 1;
                letter.add(Change::Restored(Near::new(chunk, view)));
                self.show(chunk, version, true, turn);
                true
            }
            (Remedy::Coding, _) => self.send_coding(chunk, view, turn, letter),
            _ => false,
        }
    }

    /// Each line takes its turn at being first, so that none starves when there is little room.
    pub(super) fn refresh_stale(&mut self, view: View, turn: &mut Turn, letter: &mut Letter) {
        type Line = fn(&mut Stale) -> &mut VecDeque<ChunkPos>;
        let (near, far, waiting): (Line, Line, Line) =
            (|all| &mut all.near, |all| &mut all.far, |all| &mut all.waiting);
        let mut lines = [(near, None), (far, Some(waiting)), (waiting, None)];
        lines.rotate_left((turn.land.now.0 % 3) as usize);
        for (line, aside) in lines {
            let mut passed = 0;
            while letter.backlog_bytes < EDIT_BACKLOG_BYTES
                && passed < LOOKAHEAD
                && let Some(chunk) = line(&mut self.stale).remove(passed)
            {
                self.entry(chunk, turn).is_stale = false;
                if self.refresh(chunk, view, turn, letter) {
                    continue;
                }
                self.entry(chunk, turn).is_stale = true;
                match aside {
                    Some(aside) => aside(&mut self.stale).push_back(chunk),
                    None => line(&mut self.stale).insert(passed, chunk),
                }
                passed += usize::from(aside.is_none());
            }
        }
    }

    /// Returns whether it is dealt with. One that is on its way is looked at again when it has arrived.
    fn refresh(&mut self, chunk: ChunkPos, view: View, turn: &mut Turn, letter: &mut Letter) -> bool {
        let &mut Entry { shown: shown @ Some(_), flight: None, .. } = self.entry(chunk, turn) else { return true };
        match remedy(chunk, shown, turn) {
            Remedy::Nothing => true,
            Remedy::Edits(runs) => {
                letter.add(Change::Edited(Near::new(chunk, view), runs));
                self.entry(chunk, turn).shown = Some(turn.land.loaded[&chunk].version);
                true
            }
            Remedy::Coding => self.send_coding(chunk, view, turn, letter),
            Remedy::Wait => false,
        }
    }

    /// Returns whether it went.
    fn send_coding(&mut self, chunk: ChunkPos, view: View, turn: &mut Turn, letter: &mut Letter) -> bool {
        let (coding, is_refresh, sent_on) = (&turn.land.loaded[&chunk].coding, self.holds(chunk), turn.land.now);
        let version = coding.version;
        if let Some(block) = coding.only {
            letter.add(Change::Filled(Near::new(chunk, view), block));
            self.show(chunk, version, false, turn);
            return true;
        }
        let most = if is_refresh { MAX_REFRESH_FLIGHTS } else { MAX_NEW_FLIGHTS };
        let has_room = self.flights.values().filter(|flight| flight.is_refresh == is_refresh).count() < most;
        let Some(priority) =
            self.focus.filter(|_| has_room || view.touches(chunk)).map(|focus| priority(focus, chunk, sent_on, turn))
        else {
            return false;
        };
        // The game's own payloads may have filled the lane.
        let Ok(payload) = turn.server.send_bulk(self.client, CHUNK_TAG, coding.bytes.clone(), priority) else {
            return false;
        };
        self.flights.insert(payload, Flight { chunk: Some(chunk), version, is_refresh, sent_on });
        self.entry(chunk, turn).flight = Some(payload);
        true
    }

    /// Notes that the letter gives the client a whole chunk.
    fn show(&mut self, chunk: ChunkPos, version: u64, is_cacheable: bool, turn: &mut Turn) {
        self.cache.take(chunk);
        let entry = self.entry(chunk, turn);
        let was_shown = entry.shown.replace(version).is_some();
        (entry.is_cacheable, entry.flight) = (is_cacheable, None);
        if !was_shown {
            turn.bound.set_shown(chunk, self.client, true, turn.server);
        }
        if version != turn.land.loaded[&chunk].version {
            self.on_written(chunk);
        }
    }

    /// For a loaded chunk, which stays loaded for as long as it has one.
    fn entry(&mut self, chunk: ChunkPos, turn: &mut Turn) -> &mut Entry {
        self.entries.entry(chunk).or_insert_with(|| {
            turn.land.loaded.get_mut(&chunk).expect("it is loaded").watchers.push(self.client);
            Entry::default()
        })
    }
}
