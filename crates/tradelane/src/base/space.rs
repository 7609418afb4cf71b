//! Places, rooms and ranges, as a game states them.

use super::ids::NetId;

/// A point in the game's world, in 2D or 3D and in any unit that ranges share.
///
/// Arrays of two or three `f32` or `f64` convert into it, as do glam's and mint's vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Position(pub [f64; 3]);

impl Position {
    #[inline]
    pub(crate) fn distance_squared(self, other: Self) -> f64 {
        (0..3).map(|axis| (self.0[axis] - other.0[axis]).powi(2)).sum()
    }

    #[inline]
    pub(crate) fn is_finite(self) -> bool {
        self.0.iter().all(|axis| axis.abs() < f64::INFINITY)
    }
}

impl<F: Into<f64>> From<[F; 3]> for Position {
    fn from(point: [F; 3]) -> Self {
        Self(point.map(Into::into))
    }
}

impl<F: Into<f64>> From<[F; 2]> for Position {
    fn from([x, y]: [F; 2]) -> Self {
        Self([x.into(), y.into(), 0.0])
    }
}

macro_rules! by_way_of_arrays {
    ($($vector:ty as $array:ty),*) => {$(
        impl From<$vector> for Position {
            #[inline]
            fn from(point: $vector) -> Self {
                Into::<$array>::into(point).into()
            }
        }
    )*};
}

by_way_of_arrays!(mint::Point2<f32> as [f32; 2], mint::Point3<f32> as [f32; 3], mint::Point2<f64> as [f64; 2], mint::Point3<f64> as [f64; 3]);
by_way_of_arrays!(mint::Vector2<f32> as [f32; 2], mint::Vector3<f32> as [f32; 3], mint::Vector2<f64> as [f64; 2], mint::Vector3<f64> as [f64; 3]);
by_way_of_arrays!(glam::Vec2 as [f32; 2], glam::Vec3 as [f32; 3], glam::DVec2 as [f64; 2], glam::DVec3 as [f64; 3]);

/// A place that a player sees from.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias("area of interest", "AOI", "observer"))]
pub enum Viewpoint {
    /// Wherever this entity, or the nearest one above it in its chain, is [placed](crate::Server::place).
    Entity(NetId),
    /// A fixed point, such as a remote camera.
    At(Position),
}

/// A team, a map or any other group of entities that only some players may see. The game numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias("interest management", "channel", "instance"))]
pub struct Room(pub u64);
