//! Where a character can be hit.

use std::f64::consts::TAU;

use glam::DVec3;
use tradelane::{Hitbox, NetId, Posed, Scene, Volume};

use super::{Character, Mode};

const HEAD_RADIUS_M: f64 = 0.15;
const TORSO_RADIUS_M: f64 = 0.25;
const LEG_RADIUS_M: f64 = 0.11;
const HIP_OFFSET_M: f64 = 0.12;
/// How far ahead a foot lands, at full swing.
const SWING_M: f64 = 0.4;
/// The speed from which the legs swing fully.
const FULL_SWING_M_PER_S: f64 = 2.0;

/// A part of a character's hitbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum BodyPart {
    Head,
    Torso,
    LeftLeg,
    RightLeg,
}

impl Character {
    /// Where it sees and shoots from, in the axes of its position.
    pub fn eye(&self) -> DVec3 {
        self.position + DVec3::Y * (self.figure().height_m - HEAD_RADIUS_M)
    }
}

/// The legs swing with the stride. Ghosts and the dead have no parts.
impl Hitbox for Character {
    type Part = BodyPart;
    const REACH_M: f64 = 2.5;

    fn parts(&self, entity: NetId, scene: &Scene) -> impl IntoIterator<Item = (BodyPart, Volume)> {
        let (ahead, right, head) = (DVec3::NEG_Z, DVec3::X, self.eye() - self.position);
        let hips = DVec3::Y * self.figure().height_m / 2.0;
        let shoulders = head - DVec3::Y * (HEAD_RADIUS_M + TORSO_RADIUS_M);
        let swing_scale = (self.velocity.with_y(0.0).length() / FULL_SWING_M_PER_S).min(1.0);
        let swing = ahead * (SWING_M * swing_scale * libm::sin(f64::from(self.stride) * TAU));
        let capsule = |a: DVec3, b: DVec3, radius| Volume::Capsule { ends: [a.into(), b.into()], radius };
        let leg = |side: f64| {
            let foot = DVec3::Y * LEG_RADIUS_M - swing * side;
            capsule(hips + right * HIP_OFFSET_M * side, foot + right * HIP_OFFSET_M * side, LEG_RADIUS_M)
        };
        let parts = [
            (BodyPart::Head, Volume::Ball { centre: head.into(), radius: HEAD_RADIUS_M }),
            (BodyPart::Torso, capsule(hips, shoulders, TORSO_RADIUS_M)),
            (BodyPart::LeftLeg, leg(-1.0)),
            (BodyPart::RightLeg, leg(1.0)),
        ];
        let pose = scene
            .pose(entity)
            .or_else(|| scene.in_world(&self.pose()))
            .filter(|_| !matches!(self.mode, Mode::Ghost | Mode::Dead));
        parts.into_iter().filter_map(move |(part, volume)| Some((part, volume.placed(&pose?))))
    }
}
