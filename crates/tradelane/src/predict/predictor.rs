//! All that a client predicts by ticks, and the replays that its game drives.

use std::time::Duration;

use super::error::PredictError;
use super::event_dedup::EventDedup;
use super::orders::Orders;
use super::track::{Confirmed, Present, Track};
use crate::client::ClientNotice;
use crate::ids::NetId;
use crate::inbox::Inbox;
use crate::limits::{MAX_PREDICTED, MAX_REPLAY};
use crate::schema::{ComponentKind, Schema, TypeIndex};
use crate::time::{Hertz, Tick};

/// States are kept for this long after the server has passed them, for those that come late.
const KEPT_AFTER_HEARD: Duration = Duration::from_secs(1);

/// How well a client's prediction is going.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PredictionStats {
    /// Times that the server's state was beyond a threshold. Commands and teleports do not count.
    pub corrections: u64,
    /// Times that earlier ticks were run again, for whatever reason.
    pub replays: u64,
    /// Inputs whose tick had passed at the server's last report, which comes twice a second.
    pub inputs_due: u64,
    /// Those of them that the server used on their own tick.
    pub inputs_on_time: u64,
    /// How long recent inputs waited on the server, by its reports.
    pub input_lead: Duration,
    /// How long after a state's usual arrival it is drawn.
    pub view_delay: Duration,
}

/// A prediction that was wrong. Each is also logged, at the debug level.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Correction {
    /// The entity.
    pub entity: NetId,
    /// The component.
    pub component: ComponentKind,
    /// The tick that the server's state was for.
    pub tick: Tick,
    /// The first field that was beyond its threshold. It is empty if the component has no fields.
    pub field: &'static str,
    /// How far off its position was.
    pub position_error_m: f64,
    /// The angle that its orientation was off by, from 0 to 180.
    pub orientation_error_deg: f64,
}

#[derive(Default)]
pub(crate) struct Predictor {
    /// Sorted by entity and component.
    pub tracks: Vec<Track>,
    pub orders: Orders,
    pub fired: EventDedup,
    /// The tick that the game is replaying.
    pub replaying: Option<Tick>,
    pub corrections: u64,
    pub replays: u64,
    pub words: Vec<i64>,
}

impl Predictor {
    pub fn search(&self, entity: NetId, component: TypeIndex) -> Result<usize, usize> {
        self.tracks.binary_search_by_key(&(entity, component), |track| (track.entity, track.component))
    }

    pub fn track(&self, entity: NetId, component: TypeIndex) -> Option<&Track> {
        self.search(entity, component).ok().map(|place| &self.tracks[place])
    }

    pub fn tracks_of(&mut self, entity: NetId) -> impl Iterator<Item = &mut Track> {
        let first = self.tracks.partition_point(|track| track.entity < entity);
        self.tracks[first..].iter_mut().take_while(move |track| track.entity == entity)
    }

    pub fn predicts(&self, entity: NetId) -> bool {
        self.tracks.binary_search_by_key(&entity, |track| track.entity).is_ok()
    }

    /// `place` is from [`search`](Self::search).
    pub fn insert(&mut self, place: usize, track: Track) -> Result<(), PredictError> {
        if self.tracks.len() == MAX_PREDICTED {
            return Err(PredictError::TooManyPredicted);
        }
        self.tracks.insert(place, track);
        Ok(())
    }

    /// Hands what was predicted for a provisional entity to the real one.
    pub fn rename(&mut self, provisional: NetId, real: NetId) {
        if !self.predicts(real) {
            self.tracks_of(provisional).for_each(|track| track.entity = real);
            self.tracks.sort_by_key(|track| (track.entity, track.component));
        }
        self.fired.rename(provisional, real);
    }

    /// Compares each track with the server's state, and returns those that have none or that it has overtaken.
    pub fn compare<'a>(
        &mut self,
        confirmed: impl Fn(&Track) -> Option<Confirmed<'a>>,
        heard: Tick,
        schema: &Schema,
        notices: &mut Inbox<ClientNotice>,
    ) -> Vec<Track> {
        let ended = self.tracks.extract_if(.., |track| {
            let state = confirmed(track).filter(|state| state.view == track.view && track.newest() >= heard);
            let Some(state) = state else { return true };
            if let Some(difference) = track.compare(state, schema) {
                let declared = &schema[track.component].declared;
                let (entity, tick, field) = (track.entity, state.tick, difference.wrong_field.unwrap_or_default());
                let (position_error_m, orientation_error_deg) = (difference.position_m, difference.orientation_deg);
                tracing::debug!(
                    "corrected `{}.{field}` of entity {entity} on tick {tick}: off by {position_error_m:.3} m and \
                     {orientation_error_deg:.1}°",
                    declared.name
                );
                let component = ComponentKind(declared.type_id);
                let correction = Correction { entity, component, tick, field, position_error_m, orientation_error_deg };
                notices.push(ClientNotice::Corrected(correction));
                self.corrections += 1;
            }
            false
        });
        ended.collect()
    }

    /// Returns the oldest tick that is still kept.
    pub fn forget_old(&mut self, heard: Tick, tick: Tick, rate: Hertz) -> Tick {
        let oldest = heard
            .checked_earlier_by(rate.ticks_in(KEPT_AFTER_HEARD))
            .max(tick.checked_earlier_by(rate.ticks_in(MAX_REPLAY)));
        let oldest = oldest.unwrap_or_default();
        self.tracks.iter_mut().for_each(|track| track.forget_before(oldest));
        self.orders.forget_before(oldest);
        self.fired.forget_before(oldest, rate);
        oldest
    }

    /// The next tick of the game's replay, which ends with `last`.
    pub fn next_replay(&mut self, last: Tick, present: Present, schema: &Schema) -> Option<Tick> {
        let done = self.replaying.or_else(|| self.begin_replay(last, present, schema))?;
        self.replaying = Some(done);
        if done >= last {
            self.close_tick(last, present, schema);
            return None;
        }
        let Self { tracks, words, .. } = self;
        tracks.iter_mut().filter(|track| !track.is_stepped).for_each(|track| track.carry_to(done, words));
        self.replaying = Some(done.next());
        self.replaying
    }

    fn begin_replay(&mut self, last: Tick, present: Present, schema: &Schema) -> Option<Tick> {
        let start = |track: &Track| match track.needs_replay {
            true => Some(track.replay_start()),
            // The clock has jumped.
            false => Some(track.newest()).filter(|&newest| newest < last),
        };
        let from = self.tracks.iter().filter(|track| !track.is_stepped).filter_map(start).min()?;
        for track in self.tracks.iter_mut().filter(|track| !track.is_stepped) {
            track.rewind(from, present, schema);
            self.fired.rewind(track.entity, [from, last]);
        }
        self.replays += 1;
        Some(from)
    }

    /// Brings what the game tracks up to `tick`, ending any replay.
    pub fn close_tick(&mut self, tick: Tick, present: Present, schema: &Schema) {
        let was_replaying = self.replaying.take().is_some();
        for track in self.tracks.iter_mut().filter(|track| !track.is_stepped) {
            track.carry_to(tick.max(track.newest()), &mut self.words);
            if was_replaying {
                track.end_replay(present, schema);
            }
        }
    }
}
