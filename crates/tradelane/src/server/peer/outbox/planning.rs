//! Picking the records that fit in a round's share of the budget.

use super::replication_state::{Known, ShortNumber};
use super::writing::max_packet_delta_bits;
use super::{Outbox, PastRound};
use crate::base::{Position, prefetch};
use crate::messages::{Alias, MAX_UNNAMED_VERSIONS, Recipient};
use crate::server::delta_cache::RecordSource;
use crate::server::world::{VersionId, World};
use crate::value::View;

/// The estimated size of a record's head.
const USUAL_HEAD_BITS: usize = 8;
/// For an entity that has a position but no range of its own.
const USUAL_RANGE: f64 = 100.0;
/// An entity at the viewpoint weighs eleven times as much as one at the edge of its range.
const NEAREST_SHARE_OF_RANGE: f64 = 0.1;

/// Entities that keep changing get up to this share of a round ahead of all others, so that they go on moving while a
/// backlog of spawns or single changes is worked off.
const CHANGING_SHARE: f64 = 0.5;

/// The records that were picked for the client whose packets are being written.
#[derive(Default)]
pub(crate) struct Plan {
    /// The version is a placeholder until the record is written.
    pub(super) records: Vec<(Alias, VersionId)>,
    /// The aliases ascend up to this index, and again from it.
    wrap_at: usize,
    pub(super) done: usize,
}

impl Plan {
    pub fn is_done(&self) -> bool {
        self.done == self.records.len()
    }

    /// Rotates the records, which must be sorted by alias, to start at `cursor`.
    fn start_at(&mut self, cursor: Alias) {
        let before = if cursor == 0 { 0 } else { self.records.partition_point(|&(alias, _)| alias < cursor) };
        self.records.rotate_left(before);
        self.wrap_at = self.records.len() - before;
    }

    /// Where the next packet must end at the latest, as aliases must ascend within a packet.
    pub(super) fn end_of_ascending_run(&self) -> usize {
        if self.done < self.wrap_at { self.wrap_at } else { self.records.len() }
    }
}

impl Outbox {
    /// Picks this round's records, and returns about how many bits they take. At least one is picked if any is due.
    pub fn plan(
        &mut self,
        budget_bits: usize,
        view_positions: &[Position],
        plan: &mut Plan,
        source: &mut RecordSource,
        recipient: &mut Recipient,
    ) -> usize {
        if self.rounds.len() == MAX_UNNAMED_VERSIONS {
            self.rounds.pop_front();
        }
        self.rounds.push_back(PastRound { first_packet: self.next_packet, is_keyframe: source.is_keyframe });
        self.queue_large(source, recipient);
        let mut next = self.repeating.first_from(0);
        while let Some(alias) = next {
            let state = &self.states[alias as usize];
            match state.baseline.is_some() && state.needs_record(self.request(alias, source.world).new) {
                true => self.dirty.insert(alias),
                false => self.repeating.remove(alias),
            }
            next = self.repeating.first_from(alias + 1);
        }

        // With room to spare nothing need be ranked. A wrong guess only leaves some for the next round.
        let bits = match self.usual_bits.map(|usual| usual * self.dirty.count()) {
            Some(guess) if guess + guess / 4 <= budget_bits => {
                self.dirty.take_into(&mut plan.records, |alias| (alias, VersionId::PLACEHOLDER));
                guess
            }
            _ => {
                self.rank(view_positions, source.world);
                self.pick_by_rank(budget_bits, plan, source, recipient)
            }
        };
        self.planned_at = source.round.tick;
        plan.start_at(self.cursor);
        if plan.records.len() <= prefetch::MOST_AT_ONCE {
            for &(alias, _) in &plan.records {
                prefetch::item(source.cache(true).inline_deltas(), VersionId::index_or_zero(self.baseline(alias)));
            }
        }
        bits
    }

    /// Sorts the entities that are due by priority, highest first.
    fn rank(&mut self, view_positions: &[Position], world: &World) {
        self.ranking.clear();
        let mut next = self.dirty.first_from(0);
        while let Some(alias) = next {
            if self.states[alias as usize].needs_record(self.request(alias, world).new) {
                self.ranking.push((self.priority(alias, view_positions, world), alias));
            } else {
                self.dirty.remove(alias);
            }
            next = self.dirty.first_from(alias + 1);
        }
        self.visits += self.ranking.len() as u64;
        self.ranking.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    }

    /// Returns the size of the picked records, in bits.
    fn pick_by_rank(
        &mut self,
        budget_bits: usize,
        plan: &mut Plan,
        source: &mut RecordSource,
        recipient: &mut Recipient,
    ) -> usize {
        let ranking = std::mem::take(&mut self.ranking);
        let ranked = || ranking.iter().map(|&(_, alias)| alias);
        // The top record goes whatever its size. Otherwise one that is larger than a round would block the rest for ever.
        let certain = ranked().take_while(|&alias| self.states[alias as usize].must_send).count() + 1;
        let mut planned_bits = 0;
        for alias in ranked().take(certain) {
            self.pick(alias, &mut planned_bits, usize::MAX, plan, source, recipient);
        }
        let reserved_bits = planned_bits + (budget_bits.saturating_sub(planned_bits) as f64 * CHANGING_SHARE) as usize;
        for (most_bits, takes_all) in [(reserved_bits, false), (budget_bits, true)] {
            for alias in ranked().skip(certain) {
                let is_candidate =
                    self.dirty.first_from(alias) == Some(alias) && (takes_all || self.is_changing(alias, source.world));
                if is_candidate && !self.pick(alias, &mut planned_bits, most_bits, plan, source, recipient) {
                    break;
                }
            }
        }
        self.ranking = ranking;
        plan.records.sort_unstable_by_key(|&(alias, _)| alias);
        planned_bits
    }

    /// Plans a record and adds its size to `planned_bits`, unless that would exceed `most_bits`.
    fn pick(
        &mut self,
        alias: Alias,
        planned_bits: &mut usize,
        most_bits: usize,
        plan: &mut Plan,
        source: &mut RecordSource,
        recipient: &mut Recipient,
    ) -> bool {
        let delta = source.delta(self.request(alias, source.world), recipient);
        let bits = source.info(delta).bits;
        let with_it =
            *planned_bits + if bits > max_packet_delta_bits(recipient.link) { 0 } else { USUAL_HEAD_BITS + bits };
        if with_it <= most_bits {
            *planned_bits = with_it;
            self.dirty.remove(alias);
            plan.records.push((alias, VersionId::PLACEHOLDER));
        }
        with_it <= most_bits
    }

    /// Whether the client has been sent the entity, and it has changed since the client's last round.
    fn is_changing(&self, alias: Alias, world: &World) -> bool {
        self.states[alias as usize].known != Known::No
            && world.versions[self.request(alias, world).new].tick > self.planned_at
    }

    /// Returns whether any records are left waiting.
    pub fn end_round(&mut self, plan: &mut Plan) -> bool {
        plan.records[std::mem::take(&mut plan.done)..].iter().for_each(|&(alias, _)| self.dirty.insert(alias));
        plan.records.clear();
        self.is_behind = !self.dirty.is_empty();
        self.is_behind
    }

    /// An entity's priority grows with every packet of waiting, so that whatever the weights, none starves.
    fn priority(&self, alias: Alias, view_positions: &[Position], world: &World) -> f32 {
        let (state, index) = (&self.states[alias as usize], self.ids[alias as usize].index);
        if state.must_send {
            return f32::INFINITY;
        }
        let chain = world.chain(index);
        let nearest = chain.position().and_then(|position| {
            view_positions.iter().map(|view_position| view_position.distance_squared(position)).reduce(f64::min)
        });
        let share_of_range = match nearest {
            _ if state.view == View::Owner => 0.0,
            Some(squared) => (squared.sqrt() / chain.range().unwrap_or(USUAL_RANGE)).min(1.0),
            None => 0.5,
        };
        let importance = world.entities[index as usize].importance;
        let waited = ShortNumber::from(self.next_packet).since(state.last_sent_in).max(1);
        waited as f32 * importance / (NEAREST_SHARE_OF_RANGE + share_of_range) as f32
    }
}
