//! Collision of characters, ships and shots with a voxel world.

use glam::{DQuat, DVec3};
use tradelane::{Tick, Touch, Volume};
use tradelane_voxel::{Blocks, Bounds, Material, Matter};

use crate::collision::{Collision, Figure, Scenery, Slide};

/// How far beyond a move a character may look for a step to climb or a floor to keep to.
const PROBE_MARGIN_M: f64 = 1.25;
/// The furthest that a block pushes a ball out of itself.
const MAX_DEPENETRATION_M: f64 = 0.05;

impl Figure {
    /// The box with which the figure collides with blocks.
    pub fn bounds(self, feet: DVec3) -> Bounds {
        let corner = DVec3::new(self.radius_m, 0.0, self.radius_m);
        Bounds { min: feet - corner, max: feet + corner.with_y(self.height_m) }
    }
}

impl Collision for Blocks {
    fn slide(&self, figure: Figure, from: DVec3, motion: DVec3, tick: Tick) -> Slide {
        let slid = Blocks::slide(self, figure.bounds(from), motion, Some(tick));
        Slide { position: from + slid.motion, normals: DVec3::AXES.map(|axis| axis * slid.stopped.as_dvec3()) }
    }

    fn has_room(&self, figure: Figure, feet: DVec3, tick: Tick) -> bool {
        Blocks::has_room(self, figure.bounds(feet), Some(tick))
    }

    fn immersion(&self, figure: Figure, feet: DVec3, tick: Tick) -> f64 {
        let spine = Figure { radius_m: 1e-6, ..figure }.bounds(feet);
        // On a border between two columns of blocks, the figure counts as being in the second.
        let wet = self.boxes_in(spine.moved(DVec3::new(2e-6, 0.0, 2e-6)), Matter::Liquid, Some(tick));
        let wet_m: f64 = wet.iter().map(|part| part.max.y.min(spine.max.y) - part.min.y.max(spine.min.y)).sum();
        if wet_m > figure.height_m - 1e-6 { 1.0 } else { wet_m / figure.height_m }
    }

    fn is_known(&self, figure: Figure, from: DVec3, motion: DVec3) -> bool {
        self.is_loaded(figure.bounds(from).swept(motion).grown(PROBE_MARGIN_M))
    }
}

fn swept_bounds(radius_m: f64, from: DVec3, motion: DVec3) -> Bounds {
    Bounds { min: from, max: from }.grown(radius_m).swept(motion)
}

/// A block that was placed deep inside a ball only stops the ball from going deeper. Pushing the ball out could push it
/// into other blocks.
fn limit_depenetration(touch: Touch, motion: DVec3) -> Option<Touch> {
    if touch.depth <= MAX_DEPENETRATION_M {
        Some(touch)
    } else {
        (motion.dot(touch.normal.into()) < 0.0).then_some(Touch { depth: 0.0, ..touch })
    }
}

impl Scenery for Blocks {
    fn sweep(&self, radius_m: f64, from: DVec3, motion: DVec3) -> Option<Touch> {
        let length_m = Some(motion.length()).filter(|&length_m| length_m > 0.0)?;
        if radius_m == 0.0 {
            let hit = self.cast_ray(from, motion, Material::is_solid)?;
            return Some(Touch {
                fraction: hit.distance_m / length_m,
                normal: hit.face.normal().as_dvec3().into(),
                depth: 0.0,
            });
        }
        let solids = self.boxes_in(swept_bounds(radius_m, from, motion), Matter::Solid, None);
        let mut nearest_first: Vec<_> =
            solids.into_iter().map(|solid| (solid.distance(from) - radius_m, solid)).collect();
        nearest_first.retain(|&(gap_m, _)| gap_m <= length_m);
        nearest_first.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut first: Option<Touch> = None;
        for (gap_m, solid) in nearest_first {
            if first.is_some_and(|first| first.fraction * length_m - first.depth <= gap_m + 1e-9) {
                break;
            }
            let (centre, half_extents) = (solid.centre().into(), ((solid.max - solid.min) / 2.0).into());
            let cuboid = Volume::Cuboid { centre, rotation: DQuat::IDENTITY.into(), half_extents };
            first = crate::collision::earliest_touch([
                first,
                cuboid.sweep_ball(radius_m, from, motion).and_then(|touch| limit_depenetration(touch, motion)),
            ]);
        }
        first
    }

    /// A client flies on where it lacks the land, as the server most likely does.
    fn is_ready(&self, radius_m: f64, from: DVec3, motion: DVec3) -> bool {
        self.is_copy() || self.is_loaded(swept_bounds(radius_m, from, motion))
    }
}
