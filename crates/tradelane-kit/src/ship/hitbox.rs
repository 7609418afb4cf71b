//! Where a ship can be hit.

use tradelane::{Hitbox, NetId, Scene, Volume};

use super::Ship;

/// A part of a ship's hitbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum ShipPart {
    Hull,
    LeftWing,
    RightWing,
}

/// Each part is within the ship's ball.
impl Hitbox for Ship {
    type Part = ShipPart;
    const REACH_M: f64 = 4.1;

    fn parts(&self, entity: NetId, scene: &Scene) -> impl IntoIterator<Item = (ShipPart, Volume)> {
        let capsule = |a: [f64; 3], b: [f64; 3], radius| Volume::Capsule { ends: [a.into(), b.into()], radius };
        let wing = |side: f64| capsule([side, 0.0, 0.5], [3.0 * side, 0.0, 1.5], 0.5);
        let hull = capsule([0.0, 0.0, -2.8], [0.0, 0.0, 2.8], 1.2);
        let pose = scene.pose(entity).or_else(|| scene.in_world(&self.pose));
        let parts = [(ShipPart::Hull, hull), (ShipPart::LeftWing, wing(-1.0)), (ShipPart::RightWing, wing(1.0))];
        parts.into_iter().filter_map(move |(part, volume)| Some((part, volume.placed(&pose?))))
    }
}
