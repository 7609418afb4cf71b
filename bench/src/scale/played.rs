//! What `--played` adds to a workload's game: steering, footsteps and shots.

use bevy_ecs::component::Component;
use serde::{Deserialize, Serialize};
use tradelane::glam::{Quat, Vec3};
use tradelane::{Action, Hitbox, NetId, Pose, Posed, Predicted, Replicate, Scene, Step, Volume};

use super::workload::TICK;
use crate::body::{Body, DEGREES, OWNER_DEGREES, OWNER_STEP, STEP};

pub(super) const SPEED_M_PER_S: f32 = 5.0;
/// Three footsteps a second.
pub(super) const TICKS_PER_FOOTSTEP: usize = 10;
/// One shot a second.
pub(super) const TICKS_PER_SHOT: usize = 30;
/// A mover covers this in two ticks, so a shot that is not rewound mostly misses.
const RADIUS_M: f64 = 0.3;

/// A player's input for one tick.
#[derive(Replicate, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
pub struct Steer {
    /// Which way to walk, in degrees, or `None` to stand.
    #[replicate(step = 0.1, wrap = 360)]
    pub heading: Option<f32>,
}

impl Steer {
    /// The body after one tick with this input.
    pub fn moved(self, body: Body) -> Body {
        self.heading.map_or(Body { velocity: Vec3::ZERO, ..body }, |heading| walked(body, heading.to_radians()))
    }
}

/// The body after walking for one tick.
pub(super) fn walked(body: Body, heading_rad: f32) -> Body {
    let rotation = Quat::from_rotation_y(heading_rad);
    let velocity = rotation * Vec3::NEG_Z * SPEED_M_PER_S;
    Body { position: body.position + velocity * TICK.as_secs_f32(), rotation, velocity }
}

/// What a player does in one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Turn {
    /// The input.
    pub steer: Steer,
    /// Whether the player shoots.
    pub shoots: bool,
}

/// An unreliable event, for all who see the mover.
#[derive(Replicate, Serialize, Deserialize, Clone, Copy, Debug)]
pub struct Footstep {
    /// Which foot.
    pub is_left: bool,
    /// What the foot falls on.
    pub surface: u8,
}

/// A ray, which the server answers with whether it hit.
#[derive(Replicate, Serialize, Deserialize, Clone, Copy, Debug, Default)]
pub struct Shot {
    /// In metres.
    #[replicate(step = STEP)]
    pub origin: Vec3,
    /// From the origin to the point that is aimed at.
    #[replicate(step = STEP)]
    pub direction: Vec3,
}

impl Action for Shot {}

/// What a player has had of the game since it joined.
#[derive(Clone, Copy, Debug, Default)]
pub struct Experience {
    /// Footsteps that were heard.
    pub footsteps: u64,
    /// Shots that the server has answered.
    pub shots_answered: u64,
    /// Those of them that hit what the player aimed at. `None` if the engine cannot rewind.
    pub shots_hit: Option<u64>,
    /// Mispredictions. `None` if the engine does not predict.
    pub corrections: Option<u64>,
}

/// A [`Body`] that is predicted and interpolated, and that its owner is sent ten times as finely.
#[derive(Component, Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct PlayedBody {
    #[replicate(step = STEP, owner_step = OWNER_STEP, rate = velocity)]
    pub position: Vec3,
    #[replicate(degrees = DEGREES, owner_degrees = OWNER_DEGREES)]
    pub rotation: Quat,
    #[replicate(step = STEP, owner_step = OWNER_STEP)]
    pub velocity: Vec3,
}

impl From<Body> for PlayedBody {
    fn from(Body { position, rotation, velocity }: Body) -> Self {
        Self { position, rotation, velocity }
    }
}

impl From<PlayedBody> for Body {
    fn from(PlayedBody { position, rotation, velocity }: PlayedBody) -> Self {
        Self { position, rotation, velocity }
    }
}

impl Predicted for PlayedBody {
    type Input = Steer;
    type Context = ();

    fn step(&mut self, steer: &Steer, _: &mut Step<()>) {
        *self = steer.moved((*self).into()).into();
    }
}

impl Posed for PlayedBody {
    fn pose(&self) -> Pose {
        Pose { velocity: self.velocity.into(), rotation: self.rotation.as_dquat(), ..Pose::at(self.position.into()) }
    }
}

impl Hitbox for PlayedBody {
    type Part = ();
    const REACH_M: f64 = RADIUS_M;

    fn parts(&self, _: NetId, _: &Scene) -> impl IntoIterator<Item = ((), Volume)> {
        [((), Volume::ball(self.position, RADIUS_M))]
    }
}
