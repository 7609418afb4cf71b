//! Rollback: comparing predictions with the server's states, going back to a wrong tick, and replaying the ticks since.
//!
//! A body that `Client::predict` steps is replayed in `api/client/rollback.rs`, as that needs its type. The replay here
//! is of the bodies that a game steps together.

use super::Predictor;
use super::track::{Confirmed, Track};
use crate::base::{NoticeQueue, Tick};
use crate::client::notice::{ClientNotice, Correction};
use crate::schema::{ComponentKind, Schema};
use crate::sim::FrameTime;

impl Predictor {
    /// Compares each track with the server's state. Removes and returns the tracks that have no such state, or that the
    /// server has overtaken.
    pub fn compare<'a>(
        &mut self,
        confirmed: impl Fn(&Track) -> Option<Confirmed<'a>>,
        heard: Tick,
        schema: &Schema,
        notices: &mut NoticeQueue<ClientNotice>,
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

    /// The next tick of the game's replay, which ends with `last`.
    pub fn next_replay(&mut self, last: Tick, present: FrameTime, schema: &Schema) -> Option<Tick> {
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

    fn begin_replay(&mut self, last: Tick, present: FrameTime, schema: &Schema) -> Option<Tick> {
        let start = |track: &Track| match track.needs_replay {
            true => Some(track.replay_start()),
            // The clock has jumped.
            false => Some(track.newest()).filter(|&newest| newest < last),
        };
        let from = self.tracks.iter().filter(|track| !track.is_stepped).filter_map(start).min()?;
        for track in self.tracks.iter_mut().filter(|track| !track.is_stepped) {
            track.roll_back(from, present, schema);
            self.fired.roll_back(track.entity, [from, last]);
        }
        self.replays += 1;
        Some(from)
    }

    /// Carries the tracks that the game steps itself up to `tick`, ending any replay.
    pub fn close_tick(&mut self, tick: Tick, present: FrameTime, schema: &Schema) {
        let was_replaying = self.replaying.take().is_some();
        for track in self.tracks.iter_mut().filter(|track| !track.is_stepped) {
            track.carry_to(tick.max(track.newest()), &mut self.words);
            if was_replaying {
                track.end_replay(present, schema);
            }
        }
    }
}
