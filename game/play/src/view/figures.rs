//! The shapes of characters, and how they move.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use bevy::prelude::*;
use tradelane_kit::{Character, Mode};

use super::shapes::{MeshData, Surface};
use crate::art::Tile;

const SUITS: [u32; 8] = [0xe0523e, 0x3d7fe0, 0xf0b232, 0x9a5fd6, 0x28b8a8, 0xec7fb0, 0xf08a28, 0xe8ecf2];
const LEG_M: f32 = 0.85;
const TORSO_M: f32 = 0.58;

/// A part of a character's model. Arms and legs hang from their joints, and the torso and the head stand on theirs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Limb {
    Head,
    Torso,
    Arm,
    Leg,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Outfit {
    Suit(u32),
    Creature,
}

impl Outfit {
    /// A player has the same colour on every screen.
    pub fn of(name: Option<&str>) -> Self {
        name.map_or(Self::Creature, |name| {
            Self::Suit(SUITS[name.bytes().map(usize::from).sum::<usize>() % SUITS.len()])
        })
    }
}

pub fn build(shape: &mut MeshData, limb: Limb, outfit: Outfit) {
    let [suit, trousers, trim, shell] = match outfit {
        Outfit::Suit(colour) => [colour, 0x3c4458, 0x262b38, 0xf2f4f8].map(|tint| Surface::new(Tile::Cloth, tint)),
        Outfit::Creature => [Tile::Stone, Tile::Stone, Tile::Leaves, Tile::Stone].map(Surface::from),
    };
    match limb {
        Limb::Head if outfit == Outfit::Creature => {
            shape.cuboid([-0.2, 0.0, -0.2], [0.2, 0.32, 0.2], shell).cuboid(
                [-0.22, 0.28, -0.22],
                [0.22, 0.4, 0.22],
                trim,
            );
            for x in [-0.09, 0.09] {
                shape.cuboid([x - 0.04, 0.15, -0.21], [x + 0.04, 0.21, -0.1], Surface::lamp(0xffd24a));
            }
        }
        Limb::Head => {
            shape.cuboid([-0.18, 0.01, -0.18], [0.18, 0.37, 0.18], shell).cuboid(
                [-0.05, 0.3, -0.19],
                [0.05, 0.39, 0.19],
                suit,
            );
            shape.cuboid([-0.15, 0.1, -0.2], [0.15, 0.27, 0.0], Surface::new(Tile::Plain, 0x1c3450));
            shape.cuboid([0.04, 0.21, -0.205], [0.12, 0.245, 0.0], Surface::lamp(0x8fd0f0));
        }
        Limb::Torso => {
            shape.cuboid([-0.23, 0.08, -0.13], [0.23, TORSO_M, 0.13], suit).cuboid(
                [-0.24, 0.0, -0.14],
                [0.24, 0.08, 0.14],
                trim,
            );
            shape.cuboid(
                [-0.16, 0.16, 0.13],
                [0.16, 0.52, 0.25],
                if outfit == Outfit::Creature { trim } else { shell },
            );
            shape.cuboid([-0.15, 0.36, -0.145], [-0.04, 0.46, 0.0], trim);
        }
        Limb::Arm => {
            _ = shape.cuboid([-0.075, -0.44, -0.08], [0.075, 0.06, 0.08], suit).cuboid(
                [-0.08, -0.58, -0.085],
                [0.08, -0.44, 0.085],
                shell,
            )
        }
        Limb::Leg => {
            shape.cuboid([-0.1, 0.16 - LEG_M, -0.1], [0.1, 0.0, 0.1], trousers);
            shape.cuboid([-0.105, -LEG_M, -0.16], [0.105, 0.16 - LEG_M, 0.11], trim);
        }
    }
}

/// Where each limb is from the feet, with the right arm last. `swing` goes from 0 to 1 as the hand is used.
pub fn posture(character: &Character, swing: f32, is_holding: bool) -> [(Limb, Transform); 6] {
    let vigour = (character.velocity.with_y(0.0).length() as f32 / 2.0).min(1.0);
    let stride = if character.is_grounded { (character.stride * TAU).sin() * vigour * 0.55 } else { 0.35 };
    let (squat, lean) = if character.is_crouching { (0.5, -0.6) } else { (1.0, 0.0) };
    let body = match character.mode {
        Mode::Dead => Transform::from_xyz(0.0, 0.2, -0.9).with_rotation(Quat::from_rotation_x(FRAC_PI_2)),
        _ => Transform::IDENTITY,
    };
    let joint =
        |at: [f32; 3], pitch: f32| Transform::from_translation(at.into()).with_rotation(Quat::from_rotation_x(pitch));
    let torso = body * joint([0.0, LEG_M * squat, -lean * 0.3], lean);
    let leg = |side: f32| {
        body * joint([0.12 * side, LEG_M * squat, -lean * 0.3], -side * stride).with_scale(vec3(1.0, squat, 1.0))
    };
    let right_arm = if is_holding { 0.6 + stride * 0.3 } else { stride } + (swing * PI).sin() * 1.3;
    [
        (Limb::Torso, torso),
        (Limb::Head, torso * joint([0.0, TORSO_M, 0.0], character.look.pitch_deg.to_radians() * 0.7 - lean)),
        (Limb::Leg, leg(-1.0)),
        (Limb::Leg, leg(1.0)),
        (Limb::Arm, torso * joint([-0.31, TORSO_M - 0.07, 0.0], -stride - lean)),
        (Limb::Arm, torso * joint([0.31, TORSO_M - 0.07, 0.0], right_arm - lean)),
    ]
}
