//! A client's ticks and clocks.

use std::time::Duration;

use super::session::Session;
use super::stage::When;
use super::{Client, Status};
use crate::history::Pace;
use crate::ids::NetId;
use crate::limits::MAX_CATCH_UP;
use crate::link::Rates;
use crate::predict::{Confirmed, Controls, Present, Shift};
use crate::replicate::Mirror;
use crate::schema::{Schema, TypeIndex};
use crate::time::{Clocks, Hertz, Tick};

/// If the server turns out to be further behind than this, ticks start again from there.
const MAX_WAIT_FOR_SERVER: Duration = Duration::from_millis(500);

impl Client {
    /// Starts the next tick if it is due. The client runs far enough ahead of the server for its inputs to arrive
    /// in time, stretching ticks by up to 5% to stay there, and jumping after a stall. No ticks run until it has
    /// joined, or while the game is paused.
    pub fn next_tick(&mut self) -> Option<Tick> {
        let session = &mut self.session;
        let has_moved = session.is_in_tick || std::mem::take(&mut session.has_replayed);
        session.close_tick();
        let (last, due) = (session.tick?, session.present()?.moment.tick());
        if due <= last || !matches!(session.status, Status::Joined(_)) {
            if has_moved {
                session.mend_seams();
            }
            return None;
        }
        (session.tick, session.is_in_tick, session.may_replay) = (Some(last.next()), true, false);
        session.tick
    }

    /// The server's tick rate, once it is known.
    pub fn tick_rate(&self) -> Option<Hertz> {
        self.session.rates().map(|rates| rates.tick)
    }

    /// The tick being predicted or replayed, or the last that was. `None` while no ticks run.
    pub fn tick(&self) -> Option<Tick> {
        self.session.predictor.replaying.or(self.session.tick)
    }

    /// The server's clocks as of the last [`receive`](Self::receive), once the client has joined. They run smoothly,
    /// and are off by half of any difference between the two directions' delays. Game and world time step back when
    /// news of a pause arrives.
    pub fn clocks(&self) -> Option<Clocks> {
        let clock = self.session.clock.as_ref().filter(|_| self.session.is_playing)?;
        Some(self.session.calendar.clocks(clock.server_time()?, clock.rates.tick))
    }

    /// Whether the server has paused the game.
    pub fn is_paused(&self) -> bool {
        self.session.calendar.is_paused
    }
}

/// The server's newest word on a component, for a client that has heard nothing of a resting entity until `quiet`.
pub(super) fn confirmed<'a>(
    (entity, component): (NetId, TypeIndex),
    quiet: Tick,
    (mirror, controls, schema): (&'a Mirror, &Controls, &Schema),
) -> Option<Confirmed<'a>> {
    let shown = mirror.get(entity).filter(|shown| !shown.is_local || entity.is_provisional())?;
    let (words, pace) = (shown.latest.snapshot.get(component)?, Pace::of(&shown.latest.snapshot, schema));
    // A body that is given inputs is sent in every round, so its silence is loss.
    let is_quiet = !(pace.is_moving || shown.is_local || controls.last_given(entity).is_some());
    let tick = if is_quiet { shown.as_of.max(quiet) } else { shown.as_of };
    let is_driven = shown.is_owned() && Shift::of(&shown.latest.snapshot, schema).is_some();
    let teleports = (!shown.is_local).then_some(pace.teleports);
    Some(Confirmed { tick, words, view: shown.latest.view, teleports, is_driven })
}

impl Session {
    pub fn rates(&self) -> Option<Rates> {
        self.clock.as_ref().map(|clock| clock.rates)
    }

    pub fn present(&self) -> Option<Present> {
        let clock = self.clock.as_ref()?;
        Some(Present { moment: clock.predicted_moment()?, now: self.now, rate: clock.rates.tick })
    }

    pub fn close_tick(&mut self) {
        self.is_in_tick = false;
        if let Some((tick, present)) = self.tick.filter(|_| !self.predictor.tracks.is_empty()).zip(self.present()) {
            self.predictor.close_tick(tick, present, &self.schema);
        }
    }

    /// Brings the clocks, the predictions and the drawn world up to date with what has been received.
    pub fn advance(&mut self) {
        let Self { clock: Some(clock), mirror, predictor, controls, playback, schema, notices, heard, .. } = self
        else {
            return;
        };
        clock.advance(self.now, &self.link, self.is_playing);
        let (rate, has_joined) = (clock.rates.tick, matches!(self.status, Status::Joined(_)));
        let Some(moment) = clock.predicted_moment().filter(|_| has_joined) else { return };
        let (due, mut ended) = (moment.tick(), Vec::new());
        self.is_playing = true;

        let is_far_ahead =
            self.tick.is_some_and(|tick| tick.since(due.max(*heard)) > rate.ticks_in(MAX_WAIT_FOR_SERVER));
        if self.calendar.is_paused || is_far_ahead {
            self.tick.take().inspect(|_| controls.take_back_after(*heard));
            ended.append(&mut predictor.tracks);
        }
        if self.tick.is_none() {
            controls.drop_presses(schema);
        }
        if !self.calendar.is_paused {
            let last = self.tick.filter(|&last| due.since(last) <= rate.ticks_in(MAX_CATCH_UP).max(1));
            let tick = *self.tick.insert(last.or(due.checked_earlier_by(1)).unwrap_or_default().max(*heard));
            let (quiet, sources) = (playback.quiet_until(), (&*mirror, &*controls, &*schema));
            let overtaken = predictor.compare(
                |track| confirmed((track.entity, track.component), quiet, sources),
                *heard,
                schema,
                notices,
            );
            ended.extend(overtaken);
            let oldest = predictor.forget_old(*heard, tick, rate);
            controls.forget_before(oldest, rate);
            controls.keep_owned(*heard, |entity| mirror.get(entity).is_some_and(|shown| shown.is_owned()));
        }
        playback.advance(self.now, (clock, schema), |entity| predictor.predicts(entity), notices);
        for track in &ended {
            playback.take_over(track, Present { moment, now: self.now, rate }, schema);
        }
        playback.smooth_handovers(schema);
        self.mend_seams();
    }

    /// Notes how whatever may change its parent is drawn, and hides any change since the last frame.
    fn mend_seams(&mut self) {
        let Some(present) = self.present() else { return };
        for track in self.predictor.tracks.iter().filter(|track| self.schema[track.component].can_attach()) {
            self.playback.seams.watch(track.entity, None, self.now);
        }
        // A child may have come before its parent.
        for _ in 0..2 {
            let mut has_changed = false;
            for entity in self.playback.seams.watched() {
                let frame =
                    self.playback.seams.frame_of(entity, self.now, self.scene(When::Drawn(present)), &self.schema);
                has_changed |= self.playback.seams.set_frame(entity, frame);
            }
            if !has_changed {
                break;
            }
        }
    }
}
