//! A client's copy of the entities that it sees. This file reads what the server sends; `showing`
//! turns that into what the game reads, and `own` has the client's own writes and entities, and `forecast`
//! what its pending actions are expected to do.

mod forecast;
mod own;
mod showing;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rustc_hash::FxHashMap;
pub(crate) use showing::Shown;
use showing::{Part, Stage};

use super::history::{History, Kept, VersionKey};
use super::record::{Alias, Baseline, Heads, Scratch, Stamp};
use super::snapshot::Snapshot;
use crate::client::ClientNotice;
use crate::history::Playback;
use crate::ids::NetId;
use crate::inbox::Inbox;
use crate::link::{Clock, Counters};
use crate::predict::Predictor;
use crate::schema::Schema;
use crate::time::Tick;
use crate::value::View;
use crate::wire::{BitReader, Elapsed, Malformed};

const MAX_SPARE_SNAPSHOTS: usize = 64;
const WARY_FOR: Duration = Duration::from_secs(60);

/// What reading records needs from the rest of the client.
pub(crate) struct Reading<'a> {
    pub schema: &'a Schema,
    pub clock: &'a Clock,
    pub playback: &'a mut Playback,
    pub predictor: &'a Predictor,
    pub notices: &'a mut Inbox<ClientNotice>,
    pub counters: &'a mut Counters,
}

impl Reading<'_> {
    /// How late a packet may be and still find its baselines.
    fn grace_ticks(&self) -> u64 {
        u64::from(self.clock.rates.tick.per_second() / 2)
    }
}

struct Replica {
    id: NetId,
    /// Packets from before this are about the alias's earlier users.
    not_before: Tick,
    history: History,
    /// The ordered components, as the server last sent them.
    ordered: Part,
    shown: Option<Shown>,
    awaits_assets: bool,
}

#[derive(Default)]
struct Slot {
    /// When the alias's last user left. Packets from then on are about the next.
    vacated_at: Tick,
    present: Option<Box<Replica>>,
    /// Kept for a moment, so that a late packet with a record of it can still be read to its end.
    departed: Option<Box<Replica>>,
}

#[derive(Default)]
pub(crate) struct Mirror {
    /// By alias.
    slots: Vec<Slot>,
    aliases: FxHashMap<NetId, Alias>,
    /// In order, at least all that this client owns.
    once_owned: Vec<Alias>,
    departures: VecDeque<(Tick, Alias)>,
    awaiting_assets: Vec<Alias>,
    /// Entities that are this client's alone: those that it made, and those torn away.
    locals: BTreeMap<NetId, Shown>,
    locals_made: u64,
    /// Those torn away, oldest first. It may still list some that are gone.
    torn: VecDeque<NetId>,
    torn_kept: usize,
    /// The entities that show a pending action.
    forecast: Vec<NetId>,
    writes_made: u64,
    /// Of the packets with records.
    newest_tick: Tick,
    /// Until then packets may be overtaken. Afterwards only one version before each anchor is kept, which makes
    /// records much quicker to read.
    wary_until: Tick,
    /// Entities despawned since the last receive, as they were, for the notices that name them.
    /// One that came and went more than once is there once for each time.
    pub ghosts: FxHashMap<NetId, VecDeque<Shown>>,
    stage: Stage,
    spare: Vec<Snapshot>,
    scratch: Scratch,
}

impl Mirror {
    pub fn get(&self, id: NetId) -> Option<&Shown> {
        match self.aliases.get(&id) {
            Some(&alias) => self.slots[alias as usize].present.as_ref()?.shown.as_ref(),
            None => self.locals.get(&id),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (NetId, &Shown)> {
        let replicas = self.slots.iter().filter_map(|slot| slot.present.as_ref());
        replicas
            .filter_map(|replica| Some((replica.id, replica.shown.as_ref()?)))
            .chain(self.locals.iter().map(|(id, shown)| (*id, shown)))
    }

    pub fn owned(&self) -> impl Iterator<Item = (NetId, &Shown)> {
        let replicas = self.once_owned.iter().filter_map(|&alias| self.slots[alias as usize].present.as_ref());
        replicas.filter_map(|replica| Some((replica.id, replica.shown.as_ref().filter(|shown| shown.is_owned())?)))
    }

    /// Reads records to the end of `input`. Returns false if one refers to a version that is no
    /// longer kept, so that the rest cannot be read.
    pub fn read_records(
        &mut self,
        tick: Tick,
        input: &mut BitReader,
        reading: &mut Reading,
    ) -> Result<bool, Malformed> {
        if tick < self.newest_tick {
            self.wary_until = self.newest_tick + reading.clock.rates.tick.ticks_in(WARY_FOR);
        }
        self.newest_tick = self.newest_tick.max(tick);
        let mut heads = Heads::default();
        while !input.at_padding() {
            let (alias, stamp) = heads.read(input)?;
            if !self.read_record(tick, alias, stamp, input, reading)? {
                return Ok(false);
            }
        }
        while let Some((vacated_at, alias)) =
            self.departures.pop_front_if(|(then, _)| tick.since(*then) > reading.grace_ticks())
        {
            let slot = &mut self.slots[alias as usize];
            slot.departed.take_if(|_| slot.vacated_at == vacated_at);
        }
        Ok(true)
    }

    fn read_record(
        &mut self,
        tick: Tick,
        alias: Alias,
        stamp: Stamp,
        input: &mut BitReader,
        reading: &mut Reading,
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

        let slot = slot(&mut self.slots, alias);
        let is_current = tick >= slot.vacated_at;
        let replica = if is_current { &slot.present } else { &slot.departed };
        let replica = replica.as_ref().filter(|replica| tick >= replica.not_before);
        let (id, base) =
            match baseline_key.map(|key| replica.and_then(|replica| Some((replica.id, replica.history.get(key)?)))) {
                Some(Some((id, base))) => (id, Some(base)),
                Some(None) => return Ok(false),
                None => (NetId::read(input)?, None),
            };

        let mut snapshot = self.spare.pop().unwrap_or_default();
        let baseline = Baseline {
            schema: reading.schema,
            view,
            snapshot: base.map_or(Snapshot::EMPTY, |base| &base.snapshot),
            elapsed: Elapsed::of(span.unwrap_or(0), reading.clock.rates.tick),
        };
        let newest_asset = baseline.read(false, input, &mut snapshot, &mut self.scratch, reading.counters)?;
        let newest_asset = newest_asset.max(base.map_or(0, |base| base.newest_asset));
        if !is_current {
            return Ok(true);
        }

        if slot.present.is_none() && (self.locals.contains_key(&id) || self.aliases.insert(id, alias).is_some()) {
            return Err(Malformed::Unexpected("a second alias for an entity"));
        }
        let replica = slot.present.get_or_insert_with(|| {
            let (history, ordered) = Default::default();
            Box::new(Replica { id, not_before: slot.vacated_at, history, ordered, shown: None, awaits_assets: false })
        });
        if replica.id != id {
            return Err(Malformed::Unexpected("a second entity for an alias"));
        }
        if view == View::Owner
            && let Err(place) = self.once_owned.binary_search(&alias)
        {
            self.once_owned.insert(place, alias);
        }
        let kept = Kept { key, as_of: tick, newest_asset, snapshot };
        let is_first_and_showable =
            replica.history.newest_first().next().is_none() && newest_asset <= reading.schema.assets.newest_private();
        if replica.shown.is_none()
            && !is_first_and_showable
            && replica.history.stand_in.as_ref().is_none_or(|other| newest_asset < other.newest_asset)
        {
            replica.history.stand_in = Some(Box::new(kept.clone()));
        }
        self.stage.play_if_overtaken(replica, &kept, reading);
        let grace_ticks = if self.newest_tick < self.wary_until { reading.grace_ticks() } else { 0 };
        replica.history.insert(kept, baseline_key, grace_ticks, &mut self.spare);
        self.spare.truncate(MAX_SPARE_SNAPSHOTS);
        if newest_asset > reading.schema.assets.newest_private() && !std::mem::replace(&mut replica.awaits_assets, true)
        {
            self.awaiting_assets.push(alias);
        }
        self.stage.show_newest(replica, false, reading);
        Ok(true)
    }

    pub fn read_ordered_state(&mut self, input: &mut BitReader, reading: &mut Reading) -> Result<(), Malformed> {
        let replica = replica(&mut self.slots, &self.aliases, NetId::read(input)?);
        let replica = replica.ok_or(Malformed::Unexpected("state for an entity that is not here"))?;
        let view = if input.read_flag()? { View::Owner } else { View::Others };
        let last = if input.read_flag()? { &replica.ordered.snapshot } else { Snapshot::EMPTY };
        if last != Snapshot::EMPTY && view != replica.ordered.view {
            return Err(Malformed::Unexpected("a change to another view"));
        }
        let (baseline, mut snapshot) = (
            Baseline { schema: reading.schema, view, snapshot: last, elapsed: Elapsed::default() },
            Snapshot::default(),
        );
        reading.schema.check_asset(baseline.read(
            true,
            input,
            &mut snapshot,
            &mut self.scratch,
            reading.counters,
        )?)?;
        replica.ordered = Part { snapshot, view, ..Part::default() };
        self.stage.show_ordered(replica, reading);
        Ok(())
    }

    pub fn read_departures(
        &mut self,
        tick: Tick,
        input: &mut BitReader,
        reading: &mut Reading,
    ) -> Result<(), Malformed> {
        let mut heads = Heads::default();
        while !input.at_padding() {
            let (alias, is_kept) = (heads.read_alias(input)?, input.read_flag()?);
            let slot = slot(&mut self.slots, alias);
            (slot.vacated_at, slot.departed) = (tick, slot.present.take());
            let Some(replica) = &mut slot.departed else { continue };
            self.aliases.remove(&replica.id);
            self.once_owned.binary_search(&alias).map(|place| self.once_owned.remove(place)).ok();
            self.departures.push_back((tick, alias));
            if replica.awaits_assets {
                self.awaiting_assets.retain(|&waiting| waiting != alias);
            }
            match (replica.id, replica.shown.take()) {
                (id, Some(shown)) if is_kept => {
                    reading.playback.end_now(id, reading.notices);
                    self.adopt(id, shown, reading);
                }
                (id, Some(shown)) => {
                    // What is predicted is past that tick already.
                    match reading.predictor.predicts(id) {
                        true => reading.playback.end_now(id, reading.notices),
                        false => reading.playback.end_at(id, tick, &shown, reading.notices),
                    }
                    self.retire(id, shown, reading.schema, reading.notices);
                }
                (_, None) => {}
            }
        }
        Ok(())
    }

    fn retire(&mut self, id: NetId, shown: Shown, schema: &Schema, notices: &mut Inbox<ClientNotice>) {
        self.stage.hide(id, &shown, schema, notices);
        self.ghosts.entry(id).or_default().push_back(shown);
    }

    /// Shows the states that waited for the table of assets to grow.
    pub fn on_assets_added(&mut self, reading: &mut Reading) {
        self.awaiting_assets.retain(|&alias| {
            let Some(replica) = &mut self.slots[alias as usize].present else { return false };
            self.stage.show_newest(replica, false, reading);
            replica.awaits_assets =
                replica.history.newest_first().any(|kept| kept.newest_asset > reading.schema.assets.newest_private());
            replica.awaits_assets
        });
    }
}

fn slot(slots: &mut Vec<Slot>, alias: Alias) -> &mut Slot {
    if alias as usize >= slots.len() {
        slots.resize_with(alias as usize + 1, Slot::default);
    }
    &mut slots[alias as usize]
}

/// Only one that is shown.
fn replica<'a>(slots: &'a mut [Slot], aliases: &FxHashMap<NetId, Alias>, id: NetId) -> Option<&'a mut Replica> {
    slots[*aliases.get(&id)? as usize].present.as_deref_mut().filter(|replica| replica.shown.is_some())
}
