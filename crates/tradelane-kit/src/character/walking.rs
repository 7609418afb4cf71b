//! Walking, climbing steps and swimming.

use glam::DVec3;
use tradelane::{Step, Tick};

use super::movement::wish_direction;
use super::{Character, CharacterInput, Footstep, Gait, Jumped, Landed};
use crate::collision::{Collision, Figure, Slide};

/// A surface whose normal has at least this much y can be stood on: up to about 45°.
const MIN_FLOOR_NORMAL_Y: f64 = 0.7;
/// A floor this far below is still stood on, as is one that a tick's move down a slope explains.
const GROUND_SNAP_M: f64 = 0.01;
/// Slower than this, reaching a floor is no landing.
const MIN_LANDING_M_PER_S: f64 = 2.0;
/// A climb goes this much further, so that a step which the move only just reaches is stood on.
const STEP_UP_OVERSHOOT_M: f64 = 0.005;
/// A character swims once this share of its height is under water.
const SWIM_IMMERSION: f64 = 0.5;
/// A character floats with this share of its height under water.
const FLOAT_IMMERSION: f64 = 0.75;
/// The speed of rising, per unit of immersion beyond `FLOAT_IMMERSION`.
const BUOYANCY_M_PER_S: f64 = 4.0;
/// Grip in water, as a share of the grip on a floor.
const WATER_GRIP: f64 = 0.5;

fn is_floor(normal: &DVec3) -> bool {
    normal.y >= MIN_FLOOR_NORMAL_Y
}

fn is_wall(normal: &DVec3) -> bool {
    *normal != DVec3::ZERO && normal.y.abs() < MIN_FLOOR_NORMAL_Y
}

/// One figure among the solids of one tick.
#[derive(Clone, Copy)]
struct Mover<'a> {
    collision: &'a dyn Collision,
    figure: Figure,
    tick: Tick,
}

impl Mover<'_> {
    fn slide(self, from: DVec3, motion: DVec3) -> Slide {
        self.collision.slide(self.figure, from, motion, self.tick)
    }

    fn slide_or_step_up(self, from: DVec3, motion: DVec3, climb_m: f64) -> Slide {
        let plain = self.slide(from, motion);
        let is_blocked = climb_m > 0.0 && plain.normals.iter().any(is_wall);
        // There may be a roof over a low step.
        let heights = [climb_m, climb_m / 2.0].into_iter().filter(|_| is_blocked);
        heights.filter_map(|height_m| self.step_up(from, motion.with_y(0.0), height_m)).next().unwrap_or(plain)
    }

    /// Moves up, across and down again. `None` unless the move ends on a higher floor.
    fn step_up(self, from: DVec3, motion: DVec3, height_m: f64) -> Option<Slide> {
        let top = self.slide(from, DVec3::Y * (height_m + GROUND_SNAP_M)).position;
        let across = self.slide(top, motion + motion.normalize_or_zero() * STEP_UP_OVERSHOOT_M);
        let Slide { position, normals } = self.slide(across.position, DVec3::Y * (from.y - top.y));
        let floor = normals.into_iter().find(is_floor).filter(|_| position.y > from.y + GROUND_SNAP_M)?;
        let mut walls = across.normals.into_iter().filter(is_wall);
        Some(Slide { position, normals: [floor, walls.next().unwrap_or_default(), walls.next().unwrap_or_default()] })
    }
}

impl Character {
    /// Whether it is deep enough in a liquid to swim.
    pub fn is_swimming(&self, collision: &dyn Collision, tick: Tick) -> bool {
        collision.immersion(Self::STANDING, self.position, tick) >= SWIM_IMMERSION
    }

    pub(super) fn walk<C: ?Sized>(
        &mut self,
        input: &CharacterInput,
        gait: &Gait,
        collision: &dyn Collision,
        step: &mut Step<C>,
    ) {
        let (seconds, tick) = (step.delta.as_secs_f64(), step.tick);
        let immersion = collision.immersion(Self::STANDING, self.position, tick);
        let is_swimming = immersion >= SWIM_IMMERSION;
        self.is_crouching = (input.crouch && !is_swimming)
            || (self.is_crouching && !collision.has_room(Self::STANDING, self.position, tick));
        if is_swimming {
            self.swim(input, gait, immersion, seconds)
        } else {
            self.accelerate(input, gait, step)
        }

        let mover = Mover { collision, figure: self.figure(), tick };
        if !collision.is_known(mover.figure, self.position, self.velocity * seconds) {
            return self.velocity = DVec3::ZERO;
        }
        let (before, was_grounded, fall) = (self.position, self.is_grounded, -self.velocity.y);
        let is_at_wall =
            self.move_and_slide(mover, if was_grounded || immersion > 0.0 { gait.climb_m } else { 0.0 }, seconds);
        if is_swimming && is_at_wall && immersion < 1.0 {
            // The swimmer jumps, to get up the bank.
            (self.velocity.y, self.is_grounded) = (gait.jump_m_per_s, false);
        } else if self.is_grounded && was_grounded {
            self.advance_stride((self.position - before).with_y(0.0).length() / gait.step_m, step);
        } else if self.is_grounded && fall >= MIN_LANDING_M_PER_S {
            step.emit(Landed { speed_m_per_s: fall as f32 });
        }
    }

    fn accelerate<C: ?Sized>(&mut self, input: &CharacterInput, gait: &Gait, step: &mut Step<C>) {
        let seconds = step.delta.as_secs_f64();
        let speed = match (self.is_crouching, input.run) {
            (true, _) => gait.crouch_m_per_s,
            (false, true) => gait.run_m_per_s,
            (false, false) => gait.walk_m_per_s,
        };
        let grip = if self.is_grounded { gait.grip_m_per_s2 } else { gait.air_control_m_per_s2 };
        let level =
            self.velocity.with_y(0.0).move_towards(wish_direction(input, self.look.axes()) * speed, grip * seconds);
        if input.jump && self.is_grounded {
            (self.velocity.y, self.is_grounded) = (gait.jump_m_per_s, false);
            step.emit(Jumped);
        }
        // No gravity on the ground, or the character would creep down slopes.
        let pull = if self.is_grounded { 0.0 } else { gait.gravity_m_per_s2 };
        self.velocity = level.with_y(self.velocity.y - pull * seconds);
    }

    /// A swimmer goes where it looks, and with no input floats with its head out.
    fn swim(&mut self, input: &CharacterInput, gait: &Gait, immersion: f64, seconds: f64) {
        let stroke = wish_direction(input, [self.look.direction(), self.look.axes()[1]]) * gait.swim_m_per_s;
        let rise = if input.crouch { -gait.swim_m_per_s } else { (immersion - FLOAT_IMMERSION) * BUOYANCY_M_PER_S };
        let most_rise = (immersion - SWIM_IMMERSION) / (1.0 - SWIM_IMMERSION) * gait.swim_m_per_s;
        let wanted = stroke.with_y((stroke.y + rise).clamp(-gait.swim_m_per_s.abs(), most_rise.abs()));
        self.velocity = self.velocity.move_towards(wanted, gait.grip_m_per_s2 * WATER_GRIP * seconds);
        self.is_grounded = false;
    }

    /// Moves by the velocity, and snaps to the floor if the character was on one. Returns whether a wall was hit.
    fn move_and_slide(&mut self, mover: Mover, climb_m: f64, seconds: f64) -> bool {
        let slide = mover.slide_or_step_up(self.position, self.velocity * seconds, climb_m);
        self.position = slide.position;
        for wall in slide.normals.into_iter().filter(|normal| !is_floor(normal)) {
            self.velocity -= wall * self.velocity.dot(wall).min(0.0);
        }
        let mut floor = slide.normals.into_iter().find(is_floor);
        if self.is_grounded && floor.is_none() {
            let reach = self.velocity.length() * seconds * 2.0 + GROUND_SNAP_M;
            let probe = mover.slide(self.position, DVec3::NEG_Y * reach);
            floor = probe.normals.into_iter().find(is_floor);
            // The probe has slid along the floor, so find the floor's point that is straight below the feet.
            self.position.y -= floor.map_or(0.0, |normal| (self.position - probe.position).dot(normal) / normal.y);
        }
        self.is_grounded = floor.is_some();
        if let Some(normal) = floor {
            self.velocity.y = -self.velocity.with_y(0.0).dot(normal) / normal.y;
        }
        slide.normals.iter().any(is_wall)
    }

    fn advance_stride<C: ?Sized>(&mut self, steps: f64, step: &mut Step<C>) {
        let before = f64::from(self.stride);
        // Quantise now, as the engine does after the step. Otherwise its rounding could carry the stride past a
        // footstep with no event.
        let after = ((before + steps.min(1.0) / 2.0) * 512.0).round() / 512.0;
        let [earlier, later] = [before, after].map(|stride| (stride * 2.0 + 0.5).floor() as i32);
        if later > earlier {
            step.emit(Footstep { is_left: later % 2 == 1 });
        }
        self.stride = after.fract() as f32;
    }
}
