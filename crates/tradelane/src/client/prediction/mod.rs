//! Client-side prediction: state that a client works out ahead of the server.
//!
//! A client keeps a *track* of each predicted component, which is its state after each recent tick. When the server
//! disagrees about one of those ticks, `rollback` goes back to it and replays the rest with the same inputs.

mod event_dedup;
mod input_history;
mod rollback;
mod track;

use std::time::Duration;

use event_dedup::PredictedEventDedup;
pub(crate) use input_history::InputHistory;
pub(crate) use track::{Confirmed, Track};

use crate::base::{Hertz, MAX_PREDICTED, MAX_REPLAY, NetId, Tick};
use crate::codec::TypeIndex;
use crate::error::PredictError;
use crate::sim::StepSchedule;

/// States are kept for this long after the server has passed their ticks, to compare with server states that arrive late.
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

/// Every predicted component's track, with the commands, actions and events of recent ticks.
#[derive(Default)]
pub(crate) struct Predictor {
    /// Sorted by entity and component.
    pub tracks: Vec<Track>,
    pub schedule: StepSchedule,
    pub fired: PredictedEventDedup,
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

    /// Returns the oldest tick that is still kept.
    pub fn forget_old(&mut self, heard: Tick, tick: Tick, rate: Hertz) -> Tick {
        let oldest = heard
            .checked_earlier_by(rate.ticks_in(KEPT_AFTER_HEARD))
            .max(tick.checked_earlier_by(rate.ticks_in(MAX_REPLAY)));
        let oldest = oldest.unwrap_or_default();
        self.tracks.iter_mut().for_each(|track| track.forget_before(oldest));
        self.schedule.forget_before(oldest);
        self.fired.forget_before(oldest, rate);
        oldest
    }
}
