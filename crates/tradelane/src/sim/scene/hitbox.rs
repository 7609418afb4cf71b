//! Rays and overlaps against the entities of a scene.

use parry3d_f64::math::{Pose, Rotation, Vector};
use parry3d_f64::query;
use parry3d_f64::shape::{Ball, Capsule, Cuboid, Shape};

use super::{Reach, Scene};
use crate::base::{NetId, Position};
use crate::schema::Role;
use crate::value::Replicate;

/// A solid in the world. In 2D, every position has a z of zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Volume {
    /// All within a radius of a point.
    Ball {
        /// The point.
        centre: Position,
        /// The radius.
        radius: f64,
    },
    /// All within a radius of a line.
    Capsule {
        /// The line's ends.
        ends: [Position; 2],
        /// The radius.
        radius: f64,
    },
    /// A box.
    Cuboid {
        /// Its middle.
        centre: Position,
        /// How it is turned, as a quaternion's x, y, z and w.
        rotation: [f64; 4],
        /// From its middle to its faces.
        half_extents: [f64; 3],
    },
}

/// A line from a point. One with no direction, or with a number that is not finite, hits nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    /// Where it starts.
    pub origin: Position,
    /// Of any length.
    pub direction: [f64; 3],
    /// How far it reaches, which may be infinite.
    pub length: f64,
}

/// Where a ray first meets an entity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit<P> {
    /// The entity.
    pub entity: NetId,
    /// The part of its hitbox.
    pub part: P,
    /// The distance from the ray's origin. It is zero if the origin is inside the part.
    pub distance: f64,
    /// The point of the hit.
    pub point: Position,
}

/// Where a moving ball first meets a solid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    /// The share of the motion before the contact, from 0 to 1.
    pub fraction: f64,
    /// The unit vector out of the solid.
    pub normal: [f64; 3],
    /// How far the ball was inside at the start, if it was.
    pub depth: f64,
}

/// A component that gives its entity a shape to be hit.
///
/// The parts follow from replicated state alone, such as a pose and the phase of a stride. So a server with no
/// meshes animates them as a client does, and rewinding the state rewinds the animation.
///
/// ```
/// use tradelane::{Hitbox, NetId, Replicate, Scene, Volume};
///
/// #[derive(Replicate, Default)]
/// struct Windmill {
///     #[replicate(step = 0.5, wrap = 360)]
///     sail_deg: f64,
/// }
///
/// impl Hitbox for Windmill {
///     type Part = &'static str;
///
///     fn parts(&self, _: NetId, _: &Scene) -> impl IntoIterator<Item = (&'static str, Volume)> {
///         let (sin, cos) = self.sail_deg.to_radians().sin_cos();
///         let [hub, tip] = [[0.0, 8.0].into(), [4.0 * cos, 8.0 + 4.0 * sin].into()];
///         [
///             ("tower", Volume::Capsule { ends: [[0.0, 0.0].into(), hub], radius: 1.0 }),
///             ("sail", Volume::Capsule { ends: [hub, tip], radius: 0.3 }),
///         ]
///     }
/// }
/// ```
#[doc(alias("collider", "lag compensation"))]
pub trait Hitbox: Replicate + Default {
    /// Tells the parts apart, as a head from a leg.
    type Part;

    /// For a [posed](crate::Protocol::posed) component, how far any part may be from its entity's position. With it, a
    /// query tries only the entities that are near. Without it, a query tries each one in the scene.
    ///
    /// The value is checked. A type's first query measures every hitbox, and each later query measures those that it tries.
    /// If one reaches further, an error is logged, and that query and all later ones use the measured reach.
    const REACH_M: f64 = f64::INFINITY;

    /// Its parts, in the world. `scene` has the entity's other components, as of the same moment.
    fn parts(&self, entity: NetId, scene: &Scene) -> impl IntoIterator<Item = (Self::Part, Volume)>;
}

impl Ray {
    /// From any 2D or 3D vectors.
    pub fn new(origin: impl Into<Position>, direction: impl Into<Position>, length: f64) -> Self {
        Self { origin: origin.into(), direction: direction.into().0, length }
    }

    /// The point at a distance along it. With no direction, that is its origin.
    pub fn at(self, distance: f64) -> Position {
        Position((Vector::from(self.origin.0) + Vector::from(self.direction).normalize_or_zero() * distance).into())
    }
}

impl Volume {
    /// A ball, or in 2D a disc.
    pub fn ball(centre: impl Into<Position>, radius: f64) -> Self {
        Self::Ball { centre: centre.into(), radius }
    }

    /// A box in 2D, turned from x towards y.
    pub fn rectangle(centre: impl Into<Position>, half_extents: impl Into<Position>, angle_rad: f64) -> Self {
        let [x, y, _] = half_extents.into().0;
        Self::Cuboid {
            centre: centre.into(),
            rotation: Rotation::from_rotation_z(angle_rad).into(),
            half_extents: [x, y, 1.0],
        }
    }

    /// Calls `ask` with this volume as a parry shape, posed relative to `origin` so that precision does not depend on
    /// where in the world it is. `None` if a number is not finite or a size is negative.
    fn with_shape<R>(self, origin: Position, ask: impl FnOnce(&Pose, &dyn Shape) -> Option<R>) -> Option<R> {
        let local =
            |point: Position| Some(Vector::from(point.0) - Vector::from(origin.0)).filter(|one| one.is_finite());
        let size = |size: f64| Some(size).filter(|size| (0.0..f64::INFINITY).contains(size));
        match self {
            Self::Ball { centre, radius } => ask(&Pose::from_translation(local(centre)?), &Ball::new(size(radius)?)),
            Self::Capsule { ends: [a, b], radius } => {
                ask(&Pose::IDENTITY, &Capsule::new(local(a)?, local(b)?, size(radius)?))
            }
            Self::Cuboid { centre, rotation, half_extents: [x, y, z] } => {
                let rotation = Rotation::from_array(rotation);
                let rotation = Some(rotation / rotation.length()).filter(|unit| unit.is_finite())?;
                let cuboid = Cuboid::new(Vector::new(size(x)?, size(y)?, size(z)?));
                ask(&Pose::from_parts(local(centre)?, rotation), &cuboid)
            }
        }
    }

    /// The distance along the ray at which it first meets this volume.
    pub fn cast_ray(self, ray: Ray) -> Option<f64> {
        let from_origin = query::Ray::new(Vector::ZERO, Vector::from(ray.direction).try_normalize()?);
        let distance = self.with_shape(ray.origin, |pose, shape| shape.cast_ray(pose, &from_origin, f64::MAX, true));
        distance.filter(|&distance| distance <= ray.length)
    }

    /// Where a ball that moves from `from` by `motion` first meets this volume.
    pub fn sweep_ball(self, radius: f64, from: impl Into<Position>, motion: impl Into<Position>) -> Option<Touch> {
        let (ball, motion) = (Ball::new(radius), Vector::from(motion.into().0));
        (radius >= 0.0 && radius.is_finite() && motion.is_finite()).then_some(())?;
        self.with_shape(from.into(), |pose, shape| {
            let bounds = shape.compute_bounding_sphere(pose);
            (bounds.center.length() <= bounds.radius + radius + motion.length()).then_some(())?;
            let nearest = query::contact(pose, shape, &Pose::IDENTITY, &ball, motion.length()).ok()??;
            if nearest.dist <= 0.0 {
                return Some(Touch { fraction: 0.0, normal: nearest.normal1.into(), depth: -nearest.dist });
            }
            // Casting is slow, and needless if the ball stays on its side of the plane between the two.
            (nearest.dist + motion.dot(nearest.normal1) <= 0.0).then_some(())?;
            let options = query::ShapeCastOptions::with_max_time_of_impact(1.0);
            let hit = query::cast_shapes(pose, Vector::ZERO, shape, &Pose::IDENTITY, motion, &ball, options).ok()??;
            Some(Touch { fraction: hit.time_of_impact, normal: (pose.rotation * hit.normal1).into(), depth: 0.0 })
        })
    }

    /// Transforms this volume from a body's own axes by `pose`.
    #[must_use]
    pub fn placed(self, pose: &crate::schema::Pose) -> Self {
        let point = |own: Position| pose.point(own.0.into()).into();
        match self {
            Self::Ball { centre, radius } => Self::Ball { centre: point(centre), radius },
            Self::Capsule { ends, radius } => Self::Capsule { ends: ends.map(point), radius },
            Self::Cuboid { centre, rotation, half_extents } => {
                let rotation = (pose.rotation * glam::DQuat::from_array(rotation)).into();
                Self::Cuboid { centre: point(centre), rotation, half_extents }
            }
        }
    }

    /// All within some distance of a point in it, which includes the whole volume.
    fn bounds(self) -> Reach {
        match self {
            Self::Ball { centre, radius } => Reach::around(centre.0.into(), radius),
            Self::Capsule { ends, radius } => {
                let [from, to] = ends.map(|end| glam::DVec3::from(end.0));
                Reach { from, way: (to - from).normalize_or_zero(), length_m: from.distance(to), within_m: radius }
            }
            Self::Cuboid { centre, half_extents, .. } => {
                Reach::around(centre.0.into(), glam::DVec3::from(half_extents).length())
            }
        }
    }

    /// Whether the two have any point in common.
    pub fn overlaps(self, other: Self) -> bool {
        let (Self::Ball { centre: origin, .. }
        | Self::Cuboid { centre: origin, .. }
        | Self::Capsule { ends: [origin, _], .. }) = self;
        let test = self.with_shape(origin, |pose, shape| {
            other.with_shape(origin, |other_pose, other| query::intersection_test(pose, shape, other_pose, other).ok())
        });
        test.is_some_and(|test| test.intersecting)
    }
}

impl Scene<'_> {
    /// The parts of `H`s within `reach` for which `test` has a result, in the order of their entities' ids.
    fn test_parts<H: Hitbox, R>(&self, reach: Reach, test: impl Fn(Volume) -> Option<R>) -> Vec<(NetId, H::Part, R)> {
        /// Allows for rounding.
        const MARGIN: f64 = 1.001;
        let found = self.source.and_then(|source| Some((source, source.schema().find::<H>(Role::Component)?)));
        let Some((source, component)) = found else { return Vec::new() };
        let is_bounded = H::REACH_M.is_finite() && source.schema()[component].declared.pose.is_some();
        let assumed_m = source.scene_memory().reach_m(component).filter(|_| is_bounded);
        let candidates = match assumed_m {
            Some(m) => source.candidates_near(&self.time, component, Reach { within_m: reach.within_m + m, ..reach }),
            None => source.candidates(&self.time, component),
        };
        let (mut results, mut widest_m) = (Vec::new(), None::<f64>);
        for (entity, hitbox) in candidates.into_iter().filter_map(|entity| Some((entity, self.get::<H>(entity)?))) {
            let pose = is_bounded.then(|| self.pose(entity)).flatten();
            for (part, volume) in hitbox.parts(entity, self) {
                let reach_m = pose.map(|pose| volume.bounds().furthest_from(pose.position)).filter(|m| m.is_finite());
                widest_m = reach_m.into_iter().chain(widest_m).reduce(f64::max);
                results.extend(test(volume).map(|result| (entity, part, result)));
            }
        }
        if let Some(widest_m) = widest_m.filter(|&widest_m| assumed_m.is_none_or(|assumed_m| widest_m > assumed_m)) {
            if widest_m > H::REACH_M * MARGIN {
                tracing::error!(
                    "`{}` has a part {widest_m} m from its position: raise its `Hitbox::REACH_M`",
                    H::name()
                );
            }
            source.scene_memory().widen_reach(component, widest_m.max(H::REACH_M) * MARGIN);
            if assumed_m.is_some() {
                return self.test_parts::<H, R>(reach, test);
            }
        }
        results
    }

    /// The entities with an `H` that a ray meets, nearest first. Give `H` a [`REACH_M`](Hitbox::REACH_M), or it tries each.
    pub fn cast_ray<H: Hitbox>(&self, ray: Ray) -> Vec<Hit<H::Part>> {
        let (from, way) = (ray.origin.0.into(), glam::DVec3::from(ray.direction).normalize_or_zero());
        let reach = Reach { from, way, length_m: ray.length, within_m: 0.0 };
        let mut met = self.test_parts::<H, _>(reach, |volume| volume.cast_ray(ray));
        met.sort_by(|a, b| a.0.cmp(&b.0).then(a.2.total_cmp(&b.2)));
        met.dedup_by_key(|&mut (entity, ..)| entity);
        let hit = |(entity, part, distance)| Hit { entity, part, distance, point: ray.at(distance) };
        let mut hits: Vec<_> = met.into_iter().map(hit).collect();
        hits.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        hits
    }

    /// The nearest hit of [`cast_ray`](Self::cast_ray).
    pub fn first_hit<H: Hitbox>(&self, ray: Ray) -> Option<Hit<H::Part>> {
        self.cast_ray::<H>(ray).into_iter().next()
    }

    /// Every part of an entity with an `H` that overlaps a volume.
    pub fn overlapping<H: Hitbox>(&self, volume: Volume) -> Vec<(NetId, H::Part)> {
        let met = self.test_parts::<H, _>(volume.bounds(), |other| volume.overlaps(other).then_some(()));
        met.into_iter().map(|(entity, part, ())| (entity, part)).collect()
    }
}
