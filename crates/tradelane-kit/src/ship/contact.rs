//! Ship collisions. Each ship computes its own half of a collision, from both ships' states before the tick.

use std::time::Duration;

use glam::DVec3;
use tradelane::{NetId, Pose, Replicate, Step, Tick, Volume};

use super::{Bumped, Flight, Handling, Ship, Space};

/// Positions are rounded after each tick, so a ship is left this far from what it touched.
const SKIN_M: f64 = 0.005;
/// Ships in resting contact overlap by this much, so that they touch on every tick.
const SLOP_M: f64 = 0.03;

const MAX_BOUNCES_PER_TICK: usize = 3;
/// Slower than this, a touch is no bump and has no bounce.
const MIN_BUMP_M_PER_S: f64 = 5.0;
const FRICTION: f64 = 0.2;
/// The moment of inertia of a solid ball, as a share of its mass times its radius squared.
const INERTIA: f64 = 0.4;
/// The broad phase assumes that other ships fly at up to this many times the cruise speed.
const MAX_SPEED_FACTOR: f64 = 1.5 + Ship::MAX_SPEED_BONUS as f64;
/// Ships that overlap by more than this did not get there by flying, and drift apart at `SEPARATION_M_PER_S`.
const DEEP_OVERLAP_M: f64 = 1.0;
const SEPARATION_M_PER_S: f64 = 4.0;
/// About the longest that a client extrapolates another ship.
const MAX_REBOUND: Duration = Duration::from_millis(500);

/// A ship that has just been bounced off. A client sees the other ship fly on until news of the bounce arrives, so the
/// two pass through each other for up to half a second rather than collide again and again.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rebound {
    /// The other ship.
    pub from: NetId,
    /// The first tick on which the two can collide again. An error of a few ticks causes no correction.
    #[replicate(threshold = 30)]
    pub until: Tick,
}

/// This ship's share of a collision's impulse. Two ships share a bump equally. A gentler touch stops the ship that is
/// moving in, and leaves the other alone: a client could not foresee a ship that it was shoving along, and would be
/// corrected for as long as it shoved.
fn impulse_share(normal: DVec3, own: DVec3, other: DVec3) -> f64 {
    let is_bump = (other - own).dot(normal) >= MIN_BUMP_M_PER_S;
    let [own, other] = [-own.dot(normal), other.dot(normal)].map(|approach| approach.max(0.0));
    if is_bump || own + other == 0.0 { 0.5 } else { own / (own + other) }
}

/// A gentle touch of another ship.
pub(super) struct RestingContact {
    /// Points out of the other ship.
    normal: DVec3,
    /// How fast the other ship is moving away.
    retreat_m_per_s: f64,
}

impl Ship {
    /// Resolves bumps with other ships, and returns the resting contacts.
    pub(super) fn bounce_off_ships(&mut self, step: &mut Step<Space>) -> Vec<RestingContact> {
        let mut contacts = Vec::new();
        self.rebound.take_if(|rebound| rebound.until <= step.tick);
        let (before, seconds, lanes) = (self.pose, step.delta.as_secs_f64(), &step.context.lanes);
        let is_sheltered = |pose: &Pose| lanes.iter().any(|lane| lane.shelters(pose.position));
        let closing = before.velocity.length() + MAX_SPEED_FACTOR * step.context.handling.cruise_m_per_s;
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
            if touch.depth > DEEP_OVERLAP_M {
                self.pose.position += normal * SEPARATION_M_PER_S * seconds;
                continue;
            }
            let (velocity_before, share) = (self.pose.velocity, impulse_share(normal, before.velocity, other.velocity));
            if self.bounce(normal, velocity, share, step) {
                // The rebound ends before the engines could have brought the two ships together again.
                let Handling { bounce, acceleration_m_per_s2, .. } = step.context.handling;
                let apart_s = -velocity.dot(normal) * bounce / acceleration_m_per_s2;
                let ticks = (apart_s.min(MAX_REBOUND.as_secs_f64()) / seconds) as u64;
                self.rebound = Some(Rebound { from: entity, until: step.tick + ticks });
            } else {
                contacts.push(RestingContact { normal, retreat_m_per_s: (-other.velocity.dot(normal)).max(0.0) });
            }
            // The whole tick is then flown at the new velocity.
            self.pose.position += (velocity_before - self.pose.velocity) * seconds * touch.fraction
                + normal * (touch.depth - SLOP_M).max(0.0) * share;
        }
        contacts
    }

    /// Removes the speed that the engines have gained into a resting contact. With that speed in the ship's state,
    /// other clients would extrapolate the ship into their own, and be corrected for as long as the contact lasted.
    pub(super) fn resolve_resting_contact(&mut self, RestingContact { normal, retreat_m_per_s }: RestingContact) {
        self.pose.velocity += normal * (-self.pose.velocity.dot(normal) - retreat_m_per_s).max(0.0);
    }

    /// Moves by its velocity and spin, bouncing off the scenery.
    pub(super) fn move_and_bounce(&mut self, step: &mut Step<Space>) {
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

    /// Takes its `share` of an impact, at a velocity relative to what it hits. Returns whether the impact was a bump.
    fn bounce(&mut self, normal: DVec3, velocity: DVec3, share: f64, step: &mut Step<Space>) -> bool {
        let closing = (-velocity.dot(normal)).max(0.0);
        let is_bump = closing >= MIN_BUMP_M_PER_S;
        let push = closing * share * (1.0 + if is_bump { step.context.handling.bounce } else { 0.0 });
        let arm = -normal * Self::RADIUS_M;
        let sliding = (velocity + self.pose.spin.cross(arm)).reject_from_normalized(normal);
        // Coulomb friction, up to the impulse that would make the ball roll without slipping.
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
