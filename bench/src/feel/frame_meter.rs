//! Measuring what one player's frames show, against what the server did.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Error, anyhow};
use tradelane::{Client, Hertz, NetId, Tick, Time};
use tradelane_kit::glam::DVec3;

use super::FRAME;
use super::avatar::Avatar;
use crate::body::is_nearest_step;

const HALF_SECOND: Duration = Duration::from_millis(500);

/// Where each body was after each of the server's ticks, and when each tick ran.
pub struct PositionHistory {
    tick_rate: Hertz,
    positions: BTreeMap<(NetId, Tick), DVec3>,
    times: BTreeMap<Tick, Time>,
}

impl PositionHistory {
    pub fn new(tick_rate: Hertz) -> Self {
        Self { tick_rate, positions: BTreeMap::new(), times: BTreeMap::new() }
    }

    pub fn add(&mut self, entity: NetId, tick: Tick, position: DVec3) {
        self.positions.insert((entity, tick), position);
    }

    pub fn set_time_of(&mut self, tick: Tick, time: Time) {
        self.times.insert(tick, time);
    }

    /// The seconds from `then` until the server ran `tick`. Negative if the tick ran first.
    pub fn seconds_until(&self, tick: Tick, then: Time) -> Option<f64> {
        self.times.get(&tick).map(|&ran| ran.since(then).as_secs_f64() - then.since(ran).as_secs_f64())
    }

    /// The position at a time on the server's clock, and how long before `now` that was.
    fn at(&self, entity: NetId, time: Duration, now: Time) -> Option<(DVec3, f64)> {
        let tick = Tick(self.tick_rate.ticks_in(time));
        let [from, to] = [tick, tick + 1].map(|tick| self.positions.get(&(entity, tick)));
        let into_tick = time - self.tick_rate.time_of(tick);
        let position = from?.lerp(*to.or(from)?, into_tick.div_duration_f64(self.tick_rate.interval()));
        Some((position, -self.seconds_until(tick, now)? - into_tick.as_secs_f64()))
    }
}

#[derive(Default)]
pub struct FrameStats {
    /// Each input's tick, and when it was given.
    pub inputs: Vec<(Tick, Time)>,
    pub max_jump_m: f64,
    /// The largest share of a correction that still showed after half a second.
    pub max_residual_share: f64,
    pub remote_frames: u64,
    pub extrapolated_frames: u64,
    pub view_age_s: f64,
    pub max_view_error_m: f64,
    pub speed_sum: f64,
    pub max_speed: f64,
    pub wrong_state: Option<Error>,
}

/// Measures one player's frames.
#[derive(Default)]
pub struct FrameMeter {
    ticks_this_frame: Vec<Tick>,
    replays: u64,
    /// Where the body was drawn and predicted in the last frame.
    last: Option<[DVec3; 2]>,
    /// How far the predicted body moved in the last frame that had no replay.
    own_move: DVec3,
    /// How far the drawn body moved in each frame since then, all of which had replays.
    replay_moves: Vec<DVec3>,
    /// When the last replay was, and how far the drawn body then was from its prediction.
    fading: Option<(Time, f64)>,
}

impl FrameMeter {
    pub fn on_input(&mut self, tick: Tick) {
        self.ticks_this_frame.push(tick);
    }

    pub fn on_frame<B: Avatar>(&mut self, client: &Client, now: Time, truth: &PositionHistory, stats: &mut FrameStats) {
        stats.inputs.extend(self.ticks_this_frame.drain(..).map(|tick| (tick, now)));
        for (entity, drawn) in client.drawn().iter::<B>() {
            let drawn = drawn.pose();
            let newest = client.tick_of(entity).unwrap_or_default();
            let held = client.get::<B>(entity).map(|copy| copy.pose().position);
            let actual = truth.positions.get(&(entity, newest)).copied();
            if !held.zip(actual).is_some_and(|(held, actual)| is_nearest_step(held - actual, DVec3::ZERO)) {
                stats.wrong_state = Some(anyhow!("a client holds {held:?} where the server had {actual:?}"));
            }
            if client.owns(entity) {
                let predicted = client.drawn().unsmoothed().get::<B>(entity).unwrap_or_default().pose().position;
                self.measure_own_body(drawn.position, predicted, (now, client.prediction().replays), stats);
            } else if let Some(time) = client.drawn_time_of(entity)
                && let Some((position, age_s)) = truth.at(entity, time, now)
            {
                stats.remote_frames += 1;
                stats.extrapolated_frames += u64::from(time > truth.tick_rate.time_of(newest));
                stats.view_age_s += age_s;
                stats.max_view_error_m = stats.max_view_error_m.max(drawn.position.distance(position));
                stats.speed_sum += drawn.velocity.length();
                stats.max_speed = stats.max_speed.max(drawn.velocity.length());
            }
        }
    }

    fn measure_own_body(
        &mut self,
        drawn: DVec3,
        predicted: DVec3,
        (now, replays): (Time, u64),
        stats: &mut FrameStats,
    ) {
        let (offset, was_replayed) = (drawn - predicted, std::mem::replace(&mut self.replays, replays) != replays);
        match self.last.replace([drawn, predicted]) {
            Some([last_drawn, _]) if was_replayed => self.replay_moves.push(drawn - last_drawn),
            Some([last_drawn, last_predicted]) => {
                let after = predicted - last_predicted;
                let before = std::mem::replace(&mut self.own_move, after);
                // A replay moves the prediction too. So in a frame with a replay, the jump is any movement outside the
                // range of the body's own moves in the frames before and after. Those two differ if the body jumped or
                // landed.
                let jumps = self
                    .replay_moves
                    .drain(..)
                    .map(|moved| moved.distance(moved.clamp(before.min(after), before.max(after))));
                let fading = offset.distance(last_drawn - last_predicted);
                stats.max_jump_m = jumps.fold(stats.max_jump_m.max(fading), f64::max);
            }
            None => {}
        }
        if was_replayed {
            self.fading = Some((now, offset.length())).filter(|&(_, size)| size > 1e-6);
        }
        if let Some((_, size)) = self.fading.take_if(|(since, _)| now.since(*since) + FRAME > HALF_SECOND) {
            stats.max_residual_share = stats.max_residual_share.max(offset.length() / size);
        }
    }
}
