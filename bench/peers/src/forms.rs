//! The two ways in which the peers send a body: as it is, and quantised by hand.

use std::f32::consts::FRAC_1_SQRT_2;

use bevy_ecs::component::{Component, Mutable};
use glam::{DVec3, Quat, Vec3};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tradelane_bench::Body;

const STEPS_PER_M: f64 = 100.0;
const ROTATION_PART_BITS: u32 = 10;
/// The code of zero. As many lie on each side of it.
const ROTATION_PART_ZERO: f32 = ((1 << (ROTATION_PART_BITS - 1)) - 1) as f32;

/// A peer's component for a body.
pub trait Form:
    Component<Mutability = Mutable> + Copy + From<Body> + Into<Body> + Serialize + DeserializeOwned
{
    const IS_QUANTISED: bool;
}

/// Ten `f32`s, which is what deriving serde's traits gives.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
pub struct Floats {
    position: Vec3,
    rotation: Quat,
    velocity: Vec3,
}

impl Form for Floats {
    const IS_QUANTISED: bool = false;
}

impl From<Body> for Floats {
    fn from(Body { position, rotation, velocity }: Body) -> Self {
        Self { position, rotation, velocity }
    }
}

impl From<Floats> for Body {
    fn from(Floats { position, rotation, velocity }: Floats) -> Self {
        Self { position, rotation, velocity }
    }
}

/// Holds floats for the game, and is quantised as it is serialised, so within the timed update.
#[derive(Component, Clone, Copy, Serialize, Deserialize)]
#[serde(into = "Packed", from = "Packed")]
pub struct Quantised(Body);

impl Form for Quantised {
    const IS_QUANTISED: bool = true;
}

impl From<Body> for Quantised {
    fn from(body: Body) -> Self {
        Self(body)
    }
}

impl From<Quantised> for Body {
    fn from(Quantised(body): Quantised) -> Self {
        body
    }
}

/// Both peers write integers as varints, so small ones are short.
#[derive(Serialize, Deserialize)]
struct Packed {
    position_cm: [i32; 3],
    /// As bytes, since a varint would take five.
    rotation: [u8; 4],
    velocity_cm_per_s: [i32; 3],
}

impl From<Quantised> for Packed {
    fn from(Quantised(body): Quantised) -> Self {
        let steps = |vector: Vec3| (vector.as_dvec3() * STEPS_PER_M).round().as_ivec3().to_array();
        let rotation = pack_rotation(body.rotation).to_le_bytes();
        Self { position_cm: steps(body.position), rotation, velocity_cm_per_s: steps(body.velocity) }
    }
}

impl From<Packed> for Quantised {
    fn from(packed: Packed) -> Self {
        let metres = |steps: [i32; 3]| (DVec3::from_array(steps.map(f64::from)) / STEPS_PER_M).as_vec3();
        let rotation = unpack_rotation(u32::from_le_bytes(packed.rotation));
        Self(Body { position: metres(packed.position_cm), rotation, velocity: metres(packed.velocity_cm_per_s) })
    }
}

/// The place of the largest part, then the other three, which lie within ±√½ and imply it.
fn pack_rotation(rotation: Quat) -> u32 {
    let parts = rotation.to_array();
    let largest = glam::Vec4::from_array(parts).abs().max_position();
    let scale = (ROTATION_PART_ZERO / FRAC_1_SQRT_2).copysign(parts[largest]);
    (0..4).filter(|&place| place != largest).fold(largest as u32, |bits, place| {
        (bits << ROTATION_PART_BITS) | (parts[place] * scale + ROTATION_PART_ZERO).round() as u32
    })
}

fn unpack_rotation(mut bits: u32) -> Quat {
    let (largest, mut parts) = ((bits >> (3 * ROTATION_PART_BITS)) as usize, [0.0; 4]);
    for place in (0..4).rev().filter(|&place| place != largest) {
        parts[place] = ((bits % (1 << ROTATION_PART_BITS)) as f32 / ROTATION_PART_ZERO - 1.0) * FRAC_1_SQRT_2;
        bits >>= ROTATION_PART_BITS;
    }
    parts[largest] = (1.0 - Quat::from_array(parts).length_squared()).sqrt();
    Quat::from_array(parts)
}
