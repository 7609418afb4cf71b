//! The rule that a character moves by.

use glam::DVec3;
use tradelane::{AttachedTo, Posed, Step};

use super::{Character, CharacterCommand, CharacterInput, Deck, Footstep, Gait, Jumped, Landed, Look, Mode};
use crate::collision::{Collision, Figure};

/// A surface whose normal has at least this much y can be stood on: up to about 45°.
const MIN_FLOOR_NORMAL_Y: f64 = 0.7;
/// A floor this far below is still stood on, as is one that a tick's move down a slope explains.
const FLOOR_REACH_M: f64 = 0.01;
/// Slower than this, reaching a floor is no landing.
const MIN_LANDING_M_PER_S: f64 = 2.0;

impl Character {
    /// Its size when it stands.
    pub const STANDING: Figure = Figure { radius_m: 0.3, height_m: 1.8 };
    /// Its size when it crouches.
    pub const CROUCHING: Figure = Figure { radius_m: 0.3, height_m: 1.2 };

    /// Its size now.
    pub fn figure(&self) -> Figure {
        if self.is_crouching { Self::CROUCHING } else { Self::STANDING }
    }

    /// Which way an input's look has it face, in the axes of its position.
    pub fn look_for(&self, input: Look) -> Look {
        Look { yaw_deg: input.yaw_deg + self.turned_deg, ..input }
    }

    /// Runs one tick, for a game whose step has a context of its own, or that varies the gait.
    pub fn step_with<C: ?Sized>(
        &mut self,
        input: &CharacterInput,
        gait: &Gait,
        collision: &dyn Collision,
        step: &mut Step<C>,
    ) {
        step.commands().for_each(|&command| self.obey(command, step));
        if self.parent.0.is_some_and(|parent| step.others.pose(parent).is_none()) {
            self.reattach(AttachedTo::NOTHING, step);
        }
        self.look = input.look.map_or(self.look, |look| self.look_for(look));
        match (self.mode, self.parent.0.map(|parent| step.others.get::<Deck>(parent))) {
            (Mode::Ghost, _) => self.fly(input, gait, step.delta.as_secs_f64()),
            (Mode::Seated, _) | (_, Some(None)) => self.velocity = DVec3::ZERO,
            (Mode::Walking, None) => self.walk(input, gait, collision, step),
            (Mode::Walking, Some(Some(deck))) => {
                // The others are as before this tick, so the change of axes comes before the move.
                if deck.is_left_by(self.position) && self.reattach(AttachedTo::NOTHING, step) {
                    return self.walk(input, gait, collision, step);
                }
                self.walk(input, gait, &deck, step);
            }
        }
    }

    /// Keeps its place, speed and heading in the world. Returns false, and does nothing, if either parent is not there.
    fn reattach<C: ?Sized>(&mut self, parent: AttachedTo, step: &Step<C>) -> bool {
        let Some(pose) = step.others.reattach(&self.pose(), parent) else { return false };
        (self.parent, self.position, self.velocity, self.is_grounded) = (parent, pose.position, pose.velocity, false);
        let back = pose.rotation * DVec3::Z;
        let yaw_deg = (libm::atan2(back.x, back.z).to_degrees() * 4.0).round() as f32 / 4.0;
        self.turned_deg += yaw_deg - std::mem::replace(&mut self.look.yaw_deg, yaw_deg);
        self.unseat();
        true
    }

    fn unseat(&mut self) {
        if self.mode == Mode::Seated {
            self.mode = Mode::Walking;
        }
    }

    fn obey<C: ?Sized>(&mut self, command: CharacterCommand, step: &mut Step<C>) {
        match command {
            CharacterCommand::Teleport(position) => {
                (self.position, self.velocity, self.is_grounded) = (position, DVec3::ZERO, false);
                self.parent = AttachedTo::NOTHING;
                self.unseat();
                step.mark_teleport();
            }
            CharacterCommand::Impulse(change) => {
                self.velocity += change;
                self.is_grounded &= change.y <= 0.0;
            }
            CharacterCommand::SetMode(mode) => self.mode = mode,
            CharacterCommand::Board(parent) => _ = self.reattach(parent.into(), step),
            CharacterCommand::Sit { parent, seat } => {
                if self.reattach(parent.into(), step) {
                    (self.position, self.mode) = (seat, Mode::Seated);
                }
            }
            CharacterCommand::Leave => _ = self.reattach(AttachedTo::NOTHING, step),
        }
    }

    fn walk<C: ?Sized>(&mut self, input: &CharacterInput, gait: &Gait, collision: &dyn Collision, step: &mut Step<C>) {
        let seconds = step.delta.as_secs_f64();
        self.is_crouching = input.crouch || (self.is_crouching && !collision.has_room(Self::STANDING, self.position));
        let speed = match (self.is_crouching, input.run) {
            (true, _) => gait.crouch_m_per_s,
            (false, true) => gait.run_m_per_s,
            (false, false) => gait.walk_m_per_s,
        };
        let grip = if self.is_grounded { gait.grip_m_per_s2 } else { gait.air_control_m_per_s2 };
        let level = self.velocity.with_y(0.0).move_towards(heading(input, self.look.axes()) * speed, grip * seconds);
        if input.jump && self.is_grounded {
            (self.velocity.y, self.is_grounded) = (gait.jump_m_per_s, false);
            step.emit(Jumped);
        }
        // Gravity would have it creep down a slope that it stands on.
        let pull = if self.is_grounded { 0.0 } else { gait.gravity_m_per_s2 };
        self.velocity = level.with_y(self.velocity.y - pull * seconds);

        let (before, was_grounded, fall) = (self.position, self.is_grounded, -self.velocity.y);
        self.travel(collision, seconds);
        if self.is_grounded && was_grounded {
            self.stride_on(self.position.distance(before) / gait.step_m, step);
        } else if self.is_grounded && fall >= MIN_LANDING_M_PER_S {
            step.emit(Landed { speed_m_per_s: fall as f32 });
        }
    }

    /// Moves by its velocity, and keeps to the floor that it was on.
    fn travel(&mut self, collision: &dyn Collision, seconds: f64) {
        let is_floor = |normal: &DVec3| normal.y >= MIN_FLOOR_NORMAL_Y;
        let slide = collision.slide(self.figure(), self.position, self.velocity * seconds);
        self.position = slide.position;
        for wall in slide.normals.into_iter().filter(|normal| !is_floor(normal)) {
            self.velocity -= wall * self.velocity.dot(wall).min(0.0);
        }
        let mut floor = slide.normals.into_iter().find(is_floor);
        if self.is_grounded && floor.is_none() {
            let reach = self.velocity.length() * seconds * 2.0 + FLOOR_REACH_M;
            let probe = collision.slide(self.figure(), self.position, DVec3::NEG_Y * reach);
            floor = probe.normals.into_iter().find(is_floor);
            // The probe has slid along the floor, so this is the point of it that is straight below.
            self.position.y -= floor.map_or(0.0, |normal| (self.position - probe.position).dot(normal) / normal.y);
        }
        self.is_grounded = floor.is_some();
        if let Some(normal) = floor {
            self.velocity.y = -self.velocity.with_y(0.0).dot(normal) / normal.y;
        }
    }

    fn stride_on<C: ?Sized>(&mut self, steps: f64, step: &mut Step<C>) {
        let before = f64::from(self.stride);
        // Rounding here, as the engine would after, keeps it from carrying the stride past a footstep unheard.
        let after = ((before + steps.min(1.0) / 2.0) * 512.0).round() / 512.0;
        let [earlier, later] = [before, after].map(|stride| (stride * 2.0 + 0.5).floor() as i32);
        if later > earlier {
            step.emit(Footstep { is_left: later % 2 == 1 });
        }
        self.stride = after.fract() as f32;
    }

    fn fly(&mut self, input: &CharacterInput, gait: &Gait, seconds: f64) {
        let speed = gait.ghost_factor * if input.run { gait.run_m_per_s } else { gait.walk_m_per_s };
        let wanted = heading(input, [self.look.direction(), self.look.axes()[1]]) * speed;
        self.velocity = self.velocity.move_towards(wanted, gait.grip_m_per_s2 * gait.ghost_factor * seconds);
        self.position += self.velocity * seconds;
        (self.is_grounded, self.is_crouching) = (false, false);
    }
}

/// Where the stick points in the world, at most 1 long.
fn heading(input: &CharacterInput, [forward, right]: [DVec3; 2]) -> DVec3 {
    (forward * f64::from(input.forward) + right * f64::from(input.right)).clamp_length_max(1.0)
}
