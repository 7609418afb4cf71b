//! A character's tick: its commands, its parent, and which way of moving applies.

use glam::DVec3;
use tradelane::{AttachedTo, Posed, Step};

use super::{Character, CharacterCommand, CharacterInput, Deck, Gait, Look, Mode};
use crate::collision::{Collision, Figure};

impl Character {
    /// Its size when it stands.
    pub const STANDING: Figure = Figure { radius_m: 0.3, height_m: 1.8 };
    /// Its size when it crouches.
    pub const CROUCHING: Figure = Figure { radius_m: 0.3, height_m: 1.2 };

    /// Its size now.
    pub fn figure(&self) -> Figure {
        if self.is_crouching { Self::CROUCHING } else { Self::STANDING }
    }

    /// Which way an input's look makes the character face, in the axes of its position.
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
        step.commands().for_each(|&command| self.apply_command(command, step));
        if self.parent.0.is_some_and(|parent| step.others.pose(parent).is_none()) {
            self.reattach(AttachedTo::NOTHING, step);
        }
        self.look = input.look.map_or(self.look, |look| self.look_for(look));
        let input = if self.mode == Mode::Dead { &CharacterInput::default() } else { input };
        match (self.mode, self.parent.0.map(|parent| step.others.get::<Deck>(parent))) {
            (Mode::Ghost, _) => self.fly(input, gait, step.delta.as_secs_f64()),
            (Mode::Seated, _) | (_, Some(None)) => self.velocity = DVec3::ZERO,
            (Mode::Walking | Mode::Dead, None) => self.walk(input, gait, collision, step),
            (Mode::Walking | Mode::Dead, Some(Some(deck))) => {
                // Other entities are as they were before this tick, so the change of axes comes before the move.
                if deck.is_left_by(self.position) && self.reattach(AttachedTo::NOTHING, step) {
                    return self.walk(input, gait, collision, step);
                }
                self.walk(input, gait, &deck, step);
            }
        }
    }

    /// Changes parent, and keeps the place, speed and heading in the world. Returns false, and does nothing, if either
    /// parent is not there.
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

    fn apply_command<C: ?Sized>(&mut self, command: CharacterCommand, step: &mut Step<C>) {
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

    fn fly(&mut self, input: &CharacterInput, gait: &Gait, seconds: f64) {
        let speed = gait.ghost_factor * if input.run { gait.run_m_per_s } else { gait.walk_m_per_s };
        let wanted = wish_direction(input, [self.look.direction(), self.look.axes()[1]]) * speed;
        self.velocity = self.velocity.move_towards(wanted, gait.grip_m_per_s2 * gait.ghost_factor * seconds);
        self.position += self.velocity * seconds;
        (self.is_grounded, self.is_crouching) = (false, false);
    }
}

/// Where the stick points in the world, at most 1 long.
pub(super) fn wish_direction(input: &CharacterInput, [forward, right]: [DVec3; 2]) -> DVec3 {
    (forward * f64::from(input.forward) + right * f64::from(input.right)).clamp_length_max(1.0)
}
