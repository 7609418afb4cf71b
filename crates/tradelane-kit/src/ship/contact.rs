//! Collisions. Each ship works out its own half of one, from how both were before the tick.

use std::time::Duration;

use glam::DVec3;
use tradelane::{NetId, Pose, Replicate, Step, Tick, Volume};

use super::{Bumped, Flight, Handling, Ship, Space};

/// Positions are rounded after each tick, so a ship is left this far from what it touched.
const SKIN_M: f64 = 0.005;
/// Ships that lean on each other stay this far in, so that they touch on every tick.
const SLOP_M: f64 = 0.03;

const MAX_BOUNCES_PER_TICK: usize = 3;
/// Slower than this, a touch is no bump and has no bounce.
const MIN_BUMP_M_PER_S: f64 = 5.0;
const FRICTION: f64 = 0.2;
/// Of a solid ball, as a share of its mass times its radius squared.
const INERTIA: f64 = 0.4;
/// Others are looked for as if they flew at up to this many times the speed of a cruise.
const FASTEST: f64 = 1.5;
/// Ships that are this far into each other did not get there by flying, and drift apart at the second speed.
const DEEP_M: f64 = 1.0;
const PARTING_M_PER_S: f64 = 4.0;
/// About the longest that a client extrapolates another ship.
const REBOUND: Duration = Duration::from_millis(500);

/// A ship that has just been bounced off. A client sees that one fly on until news of the bounce arrives, so the two
/// pass through each other for up to half a second rather than collide again and again.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rebound {
    /// The other ship.
    pub from: NetId,
    /// The first tick on which the two can collide again. To be a few out is worth no correction.
    #[replicate(threshold = 30)]
    pub until: Tick,
}

/// Two ships share a bump equally. A gentler touch stops the one that is moving in, and leaves the other be: a client
/// could not foresee a ship that it was shoving along, and would be corrected for as long as it shoved.
fn share_of_touch(normal: DVec3, own: DVec3, other: DVec3) -> f64 {
    let is_bump = (other - own).dot(normal) >= MIN_BUMP_M_PER_S;
    let [own, other] = [-own.dot(normal), other.dot(normal)].map(|approach| approach.max(0.0));
    if is_bump || own + other == 0.0 { 0.5 } else { own / (own + other) }
}

/// A gentle touch of another ship.
pub(super) struct Lean {
    /// Out of the other ship.
    normal: DVec3,
    /// How fast that one gives way.
    yield_m_per_s: f64,
}

impl Ship {
    /// Returns the ships that it leans on.
    pub(super) fn bounce_off_ships(&mut self, step: &mut Step<Space>) -> Vec<Lean> {
        let mut leans = Vec::new();
        self.rebound.take_if(|rebound| rebound.until <= step.tick);
        let (before, seconds, lanes) = (self.pose, step.delta.as_secs_f64(), &step.context.lanes);
        let is_sheltered = |pose: &Pose| lanes.iter().any(|lane| lane.shelters(pose.position));
        let closing = before.velocity.length() + FASTEST * step.context.handling.cruise_m_per_s;
        let reach = 2.0 * Self::RADIUS_M + closing * seconds;
        for (entity, other) in step.others.near::<Self>(before.position.into(), reach) {
            let is_solid = |_: &_| {
                self.rebound.is_none_or(|rebound| rebound.from != entity)
                    && !(is_sheltered(&before) || is_sheltered(&other))
                    && step.others.get::<Self>(entity).is_some_and(|other| other.flight == Flight::Free)
            };
            let ball = Volume::Ball { centre: other.position.into(), radius: Self::RADIUS_M };
            let velocity = before.velocity - other.velocity;
            let touch = ball.sweep_ball(Self::RADIUS_M, before.position, velocity * seconds).filter(is_solid);
            let Some(touch) = touch else { continue };
            let normal = DVec3::from(touch.normal);
            if touch.depth > DEEP_M {
                self.pose.position += normal * PARTING_M_PER_S * seconds;
                continue;
            }
            let (unturned, share) = (self.pose.velocity, share_of_touch(normal, before.velocity, other.velocity));
            if self.bounce(normal, velocity, share, step) {
                // It is over before their engines could have brought the two together again.
                let Handling { bounce, acceleration_m_per_s2, .. } = step.context.handling;
                let apart_s = -velocity.dot(normal) * bounce / acceleration_m_per_s2;
                let ticks = (apart_s.min(REBOUND.as_secs_f64()) / seconds) as u64;
                self.rebound = Some(Rebound { from: entity, until: step.tick + ticks });
            } else {
                leans.push(Lean { normal, yield_m_per_s: (-other.velocity.dot(normal)).max(0.0) });
            }
            // The whole tick is then flown at the new velocity.
            self.pose.position += (unturned - self.pose.velocity) * seconds * touch.fraction
                + normal * (touch.depth - SLOP_M).max(0.0) * share;
        }
        leans
    }

    /// Takes back what its engines have gained against a ship that it leans on. With that speed in its state, other clients
    /// would extrapolate it into them, and be corrected for as long as it leaned.
    pub(super) fn stop_against(&mut self, Lean { normal, yield_m_per_s }: Lean) {
        self.pose.velocity += normal * (-self.pose.velocity.dot(normal) - yield_m_per_s).max(0.0);
    }

    /// Moves by its velocity and spin, bouncing off the scenery.
    pub(super) fn travel(&mut self, step: &mut Step<Space>) {
        let mut seconds = step.delta.as_secs_f64();
        self.pose.rotation = self.pose.advanced(seconds).rotation;
        for _ in 0..MAX_BOUNCES_PER_TICK {
            let motion = self.pose.velocity * seconds;
            if !step.context.scenery.is_ready(Self::RADIUS_M, self.pose.position, motion) {
                return;
            }
            let Some(touch) = step.context.scenery.sweep(Self::RADIUS_M, self.pose.position, motion) else {
                self.pose.position += motion;
                return;
            };
            let normal = DVec3::from(touch.normal);
            self.pose.position += motion * touch.fraction + normal * (touch.depth + SKIN_M);
            self.bounce(normal, self.pose.velocity, 1.0, step);
            seconds *= 1.0 - touch.fraction;
        }
    }

    /// Takes its `share` of an impact, at a velocity relative to what it hits. Returns whether that was a bump.
    fn bounce(&mut self, normal: DVec3, velocity: DVec3, share: f64, step: &mut Step<Space>) -> bool {
        let closing = (-velocity.dot(normal)).max(0.0);
        let is_bump = closing >= MIN_BUMP_M_PER_S;
        let push = closing * share * (1.0 + if is_bump { step.context.handling.bounce } else { 0.0 });
        let arm = -normal * Self::RADIUS_M;
        let sliding = (velocity + self.pose.spin.cross(arm)).reject_from_normalized(normal);
        // At most what makes it roll.
        let drag = (-sliding * share / (1.0 + 1.0 / INERTIA)).clamp_length_max(FRICTION * push);
        self.pose.velocity += normal * push + drag;
        self.pose.spin += arm.cross(drag) / (INERTIA * Self::RADIUS_M * Self::RADIUS_M);
        if is_bump {
            self.charge = 0.0;
            step.emit(Bumped { speed_m_per_s: closing as f32 });
        }
        is_bump
    }
}
