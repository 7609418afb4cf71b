//! Drawing in single precision, far from the centre of the world.

use glam::DVec3;

use crate::base::Position;
use crate::schema::Pose;

/// The point of the world that a renderer takes for its zero. An `f32` has steps of 16 mm at 200 km, so keep it near
/// the camera.
///
/// ```
/// use tradelane::{Origin, Pose, glam::DVec3};
///
/// let (mut origin, camera) = (Origin::default(), DVec3::new(200_000.0, 0.0, 0.0));
/// origin.keep_near(camera, 1000.0);
/// assert_eq!(origin.locate(&Pose::at(camera + DVec3::X / 1024.0)).position, [1.0 / 1024.0, 0.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Origin(pub Position);

/// A pose for a renderer, relative to an [`Origin`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NearPose {
    /// From the origin.
    pub position: [f32; 3],
    /// A quaternion's x, y, z and w.
    pub rotation: [f32; 4],
}

impl Origin {
    /// Moves the origin to `point` if that is further than `within_m`. Returns whether it moved, in which case the game
    /// must place everything again. A point that is not finite is ignored.
    pub fn keep_near(&mut self, point: impl Into<Position>, within_m: f64) -> bool {
        let point = point.into();
        let is_far = point.is_finite() && DVec3::from(point.0).distance(self.0.0.into()) > within_m;
        if is_far {
            self.0 = point;
        }
        is_far
    }

    /// For a pose in the world, as [`Scene::pose`](crate::Scene::pose) gives it.
    pub fn locate(self, pose: &Pose) -> NearPose {
        let position = (pose.position - DVec3::from(self.0.0)).as_vec3().into();
        NearPose { position, rotation: pose.rotation.as_quat().into() }
    }

    /// Where a renderer's point is in the world.
    pub fn to_world(self, near: [f32; 3]) -> Position {
        (DVec3::from(self.0.0) + DVec3::from(near.map(f64::from))).into()
    }
}
