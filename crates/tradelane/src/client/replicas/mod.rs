//! A client's copies of the entities that it sees.
//!
//! This file reads what the server sends, and `presenter` turns that into what the game reads. `local_changes` and `forecast` lay
//! the client's own writes and its pending actions on top.

mod forecast;
mod local_changes;
mod prefetching;
mod presenter;
mod version_history;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rustc_hash::FxHashMap;

pub(crate) use forecast::Overlay;
use prefetching::RecordOrder;
pub(crate) use presenter::ShownEntity;
use presenter::{Part, Presenter};
use version_history::{StoredVersion, VersionHistory, VersionKey};

use crate::base::{NetId, NoticeQueue, Tick};
use crate::client::interpolation::Interpolator;
use crate::client::notice::ClientNotice;
use crate::client::prediction::Predictor;
use crate::codec::{BitReader, Elapsed, EntityState, Malformed};
use crate::link::{ClockSync, TrafficCounters};
use crate::messages::{Alias, Baseline, RecordHeads, Scratch, Stamp};
use crate::schema::Schema;
use crate::value::View;

/// An entity's old versions are freed a few at a time, and are then needed again one by one.
const SPARE_STATES_PER_ENTITY: usize = 4;
const EXPECT_REORDERING_FOR: Duration = Duration::from_secs(60);

/// What reading records needs from the rest of the client.
pub(crate) struct ReadContext<'a> {
    pub schema: &'a Schema,
    pub clock: &'a ClockSync,
    pub interpolator: &'a mut Interpolator,
    pub predictor: &'a Predictor,
    pub notices: &'a mut NoticeQueue<ClientNotice>,
    pub counters: &'a mut TrafficCounters,
}

impl ReadContext<'_> {
    /// How late a packet may be and still find its baselines.
    fn grace_ticks(&self) -> u64 {
        u64::from(self.clock.rates.tick.per_second() / 2)
    }
}

/// A client's copy of one of the server's entities.
struct Replica {
    id: NetId,
    /// Packets from before this tick are about the alias's earlier entities.
    not_before: Tick,
    history: VersionHistory,
    /// The ordered components, as the server last sent them.
    ordered: Part,
    shown: Option<ShownEntity>,
    awaits_assets: bool,
}

#[derive(Default)]
struct AliasEntry {
    /// When the alias's last entity left. Packets from then on are about the next.
    vacated_at: Tick,
    /// Where its last record is in the [`RecordOrder`].
    logged_at: u32,
    present: Option<Box<Replica>>,
    /// The last entity, kept briefly so that a late packet with a record of it can still be read to its end.
    departed: Option<Box<Replica>>,
}

/// Every entity on a client: the server's by alias, and the local ones.
#[derive(Default)]
pub(crate) struct Replicas {
    /// By alias.
    by_alias: Vec<AliasEntry>,
    aliases: FxHashMap<NetId, Alias>,
    /// Sorted. A superset of the entities that this client owns.
    once_owned: Vec<Alias>,
    departures: VecDeque<(Tick, Alias)>,
    awaiting_assets: Vec<Alias>,
    /// Entities that are this client's alone: those that it made, and those torn away.
    locals: BTreeMap<NetId, ShownEntity>,
    locals_made: u64,
    /// The torn-away entities, oldest first. Some may have been despawned since.
    torn: VecDeque<NetId>,
    torn_kept: usize,
    /// The entities that show a pending action.
    forecast: Vec<NetId>,
    writes_made: u64,
    /// The newest tick of any packet with records.
    newest_tick: Tick,
    /// Until this tick, packets are expected to be reordered. Afterwards only one version before each anchor is kept,
    /// which makes records much quicker to read.
    expects_reordering_until: Tick,
    /// Entities despawned since the last receive, as they were, for the notices that name them.
    /// One that came and went more than once is there once for each time.
    pub despawned: FxHashMap<NetId, VecDeque<ShownEntity>>,
    record_order: RecordOrder,
    presenter: Presenter,
    spare: Vec<EntityState>,
    scratch: Scratch,
}

impl Replicas {
    #[inline]
    pub fn get(&self, id: NetId) -> Option<&ShownEntity> {
        match self.aliases.get(&id) {
            Some(&alias) => self.by_alias[alias as usize].present.as_ref()?.shown.as_ref(),
            None => self.locals.get(&id),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (NetId, &ShownEntity)> {
        let replicas = self.by_alias.iter().filter_map(|entry| entry.present.as_ref());
        replicas
            .filter_map(|replica| Some((replica.id, replica.shown.as_ref()?)))
            .chain(self.locals.iter().map(|(id, shown)| (*id, shown)))
    }

    pub fn owned(&self) -> impl Iterator<Item = (NetId, &ShownEntity)> {
        let replicas = self.once_owned.iter().filter_map(|&alias| self.by_alias[alias as usize].present.as_ref());
        replicas.filter_map(|replica| Some((replica.id, replica.shown.as_ref().filter(|shown| shown.is_owned())?)))
    }

    /// Reads records to the end of `input`. Returns false if one refers to a version that is no
    /// longer kept, so that the rest cannot be read.
    pub fn read_records(
        &mut self,
        tick: Tick,
        input: &mut BitReader,
        context: &mut ReadContext,
    ) -> Result<bool, Malformed> {
        if tick < self.newest_tick {
            self.expects_reordering_until = self.newest_tick + context.clock.rates.tick.ticks_in(EXPECT_REORDERING_FOR);
        }
        self.newest_tick = self.newest_tick.max(tick);
        let mut heads = RecordHeads::default();
        while !input.at_padding() {
            let (alias, stamp) = heads.read(input)?;
            self.prefetch_after(alias, context.interpolator);
            if !self.read_record(tick, alias, stamp, input, context)? {
                return Ok(false);
            }
        }
        self.spare.truncate(self.aliases.len() * SPARE_STATES_PER_ENTITY);
        while let Some((vacated_at, alias)) =
            self.departures.pop_front_if(|(then, _)| tick.since(*then) > context.grace_ticks())
        {
            let entry = &mut self.by_alias[alias as usize];
            entry.departed.take_if(|_| entry.vacated_at == vacated_at);
        }
        Ok(true)
    }

    fn read_record(
        &mut self,
        tick: Tick,
        alias: Alias,
        stamp: Stamp,
        input: &mut BitReader,
        context: &mut ReadContext,
    ) -> Result<bool, Malformed> {
        let (Stamp { view, age, .. }, span) = (stamp, stamp.span());
        let key_before = |later: Tick, ticks| {
            later
                .checked_earlier_by(ticks)
                .map(|tick| VersionKey { view, tick })
                .ok_or(Malformed::OutOfRange("a version's tick"))
        };
        let key = key_before(tick, age)?;
        let baseline_key = span.map(|span| key_before(key.tick, span)).transpose()?;

        let entry = entry(&mut self.by_alias, alias);
        let is_current = tick >= entry.vacated_at;
        let replica = if is_current { &entry.present } else { &entry.departed };
        let replica = replica.as_ref().filter(|replica| tick >= replica.not_before);
        let (id, base) =
            match baseline_key.map(|key| replica.and_then(|replica| Some((replica.id, replica.history.get(key)?)))) {
                Some(Some((id, base))) => (id, Some(base)),
                Some(None) => return Ok(false),
                None => (NetId::read(input)?, None),
            };

        let mut state = self.spare.pop().unwrap_or_default();
        let baseline = Baseline {
            schema: context.schema,
            view,
            state: base.map_or(EntityState::EMPTY, |base| &base.state),
            elapsed: Elapsed::of(span.unwrap_or(0), context.clock.rates.tick),
        };
        let newest_asset = baseline.read(false, input, &mut state, &mut self.scratch, context.counters)?;
        let newest_asset = newest_asset.max(base.map_or(0, |base| base.newest_asset));
        if !is_current {
            return Ok(true);
        }

        if entry.present.is_none() && (self.locals.contains_key(&id) || self.aliases.insert(id, alias).is_some()) {
            return Err(Malformed::Unexpected("a second alias for an entity"));
        }
        let replica = entry.present.get_or_insert_with(|| {
            let (history, ordered) = Default::default();
            Box::new(Replica { id, not_before: entry.vacated_at, history, ordered, shown: None, awaits_assets: false })
        });
        if replica.id != id {
            return Err(Malformed::Unexpected("a second entity for an alias"));
        }
        if view == View::Owner
            && let Err(place) = self.once_owned.binary_search(&alias)
        {
            self.once_owned.insert(place, alias);
        }
        let kept = StoredVersion { key, as_of: tick, newest_asset, state };
        let is_first_and_showable =
            replica.history.newest_first().next().is_none() && newest_asset <= context.schema.assets.newest_private();
        if replica.shown.is_none()
            && !is_first_and_showable
            && replica.history.stand_in.as_ref().is_none_or(|other| newest_asset < other.newest_asset)
        {
            replica.history.stand_in = Some(Box::new(kept.clone()));
        }
        self.presenter.buffer_if_overtaken(replica, &kept, context);
        let grace_ticks = if self.newest_tick < self.expects_reordering_until { context.grace_ticks() } else { 0 };
        replica.history.insert(kept, baseline_key, grace_ticks, &mut self.spare);
        if newest_asset > context.schema.assets.newest_private() && !std::mem::replace(&mut replica.awaits_assets, true)
        {
            self.awaiting_assets.push(alias);
        }
        self.presenter.show_newest(replica, false, context);
        Ok(true)
    }

    pub fn read_ordered_state(&mut self, input: &mut BitReader, context: &mut ReadContext) -> Result<(), Malformed> {
        let replica = replica(&mut self.by_alias, &self.aliases, NetId::read(input)?);
        let replica = replica.ok_or(Malformed::Unexpected("state for an entity that is not here"))?;
        let view = if input.read_flag()? { View::Owner } else { View::Others };
        let ordered = &mut replica.ordered;
        let last = if input.read_flag()? { &ordered.state } else { EntityState::EMPTY };
        if last != EntityState::EMPTY && view != ordered.view {
            return Err(Malformed::Unexpected("a change to another view"));
        }
        let (baseline, mut state) = (
            Baseline { schema: context.schema, view, state: last, elapsed: Elapsed::default() },
            EntityState::default(),
        );
        context.schema.check_asset(baseline.read(true, input, &mut state, &mut self.scratch, context.counters)?)?;
        *ordered = Part { state, view, ..Part::default() };
        self.presenter.show_ordered(replica, context);
        Ok(())
    }

    pub fn read_departures(
        &mut self,
        tick: Tick,
        input: &mut BitReader,
        context: &mut ReadContext,
    ) -> Result<(), Malformed> {
        let mut heads = RecordHeads::default();
        while !input.at_padding() {
            let (alias, is_kept) = (heads.read_alias(input)?, input.read_flag()?);
            let entry = entry(&mut self.by_alias, alias);
            (entry.vacated_at, entry.departed) = (tick, entry.present.take());
            let Some(replica) = &mut entry.departed else { continue };
            self.aliases.remove(&replica.id);
            self.once_owned.binary_search(&alias).map(|place| self.once_owned.remove(place)).ok();
            self.departures.push_back((tick, alias));
            if replica.awaits_assets {
                self.awaiting_assets.retain(|&waiting| waiting != alias);
            }
            match (replica.id, replica.shown.take()) {
                (id, Some(shown)) if is_kept => {
                    context.interpolator.end_now(id, context.notices);
                    self.adopt(id, shown, context);
                }
                (id, Some(shown)) => {
                    // A predicted entity is already drawn past that tick.
                    match context.predictor.predicts(id) {
                        true => context.interpolator.end_now(id, context.notices),
                        false => context.interpolator.end_at(id, tick, shown.parts(), context.notices),
                    }
                    self.retire(id, shown, context.schema, context.notices);
                }
                (_, None) => {}
            }
        }
        Ok(())
    }

    fn retire(&mut self, id: NetId, shown: ShownEntity, schema: &Schema, notices: &mut NoticeQueue<ClientNotice>) {
        self.presenter.hide(id, &shown, schema, notices);
        self.despawned.entry(id).or_default().push_back(shown);
    }

    /// Shows the states that waited for the table of assets to grow.
    pub fn on_assets_added(&mut self, context: &mut ReadContext) {
        self.awaiting_assets.retain(|&alias| {
            let Some(replica) = &mut self.by_alias[alias as usize].present else { return false };
            self.presenter.show_newest(replica, false, context);
            replica.awaits_assets =
                replica.history.newest_first().any(|kept| kept.newest_asset > context.schema.assets.newest_private());
            replica.awaits_assets
        });
    }
}

fn entry(by_alias: &mut Vec<AliasEntry>, alias: Alias) -> &mut AliasEntry {
    if alias as usize >= by_alias.len() {
        by_alias.resize_with(alias as usize + 1, AliasEntry::default);
    }
    &mut by_alias[alias as usize]
}

/// `None` unless the replica is shown.
fn replica<'a>(
    by_alias: &'a mut [AliasEntry],
    aliases: &FxHashMap<NetId, Alias>,
    id: NetId,
) -> Option<&'a mut Replica> {
    by_alias[*aliases.get(&id)? as usize].present.as_deref_mut().filter(|replica| replica.shown.is_some())
}
