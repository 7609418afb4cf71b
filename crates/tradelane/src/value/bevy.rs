//! Bevy's own types, for each version of Bevy. Rust allows these implementations only in the crate of the trait.

use std::hash::{BuildHasher, Hash};

use super::Replicate;
use super::capture::Capture;
use super::collections::{capture_entries, map, map_shape};
use super::options::{Options, Takes};
use super::restore::Restore;
use super::scalars::by_way_of;
use super::shaping::Shaping;
use crate::codec::Shape;

/// Fine enough to be predicted in metres or in pixels: a body is rounded to this after every tick. The step is a power of
/// two, so an `f32` holds each multiple exactly.
#[derive(Replicate)]
struct WireTransform {
    #[replicate(step = 1.0 / 4096.0)]
    translation: [f32; 3],
    #[replicate(degrees = 0.002)]
    rotation: mint::Quaternion<f32>,
    scale: [f32; 3],
}

macro_rules! bevy_types {
    ($module:ident: $ecs:ident, $math:ident, $platform:ident, $transform:ident) => {
        mod $module {
            use $ecs::name::Name;
            use $math::{Dir2, Dir3, Quat, Rot2, Vec2, Vec3};
            use $platform::collections::{HashMap, HashSet};
            use $transform::components::Transform;

            use super::*;

            map!(HashMap, HashSet, [Eq + Hash], S);

            // A peer may send any numbers, and rounding changes a length, so these are normalised as they arrive.
            by_way_of!(Dir2 as Vec2, Vec2::TAKES, Into::into, direction);
            by_way_of!(Dir3 as Vec3, Vec3::TAKES, Into::into, |way| match way.is_normalized() {
                true => Dir3::new_unchecked(way),
                false => Dir3::new(way).unwrap_or(Dir3::X),
            });
            by_way_of!(Rot2 as Vec2, Vec2::TAKES, |turn| Vec2::new(turn.cos, turn.sin), |way| {
                let way = direction(way);
                Rot2 { cos: way.x, sin: way.y }
            });
            by_way_of!(
                Transform as WireTransform,
                Takes::NOTHING,
                |Transform { translation, rotation, scale }| WireTransform {
                    translation: translation.into(),
                    rotation: rotation.to_array().into(),
                    scale: scale.into(),
                },
                |WireTransform { translation, rotation, scale }| Transform {
                    translation: translation.into(),
                    rotation: Quat::from_array(rotation.into()),
                    scale: scale.into(),
                }
            );

            fn direction(way: Vec2) -> Dir2 {
                if way.is_normalized() { Dir2::new_unchecked(way) } else { Dir2::new(way).unwrap_or(Dir2::X) }
            }

            impl Replicate for Name {
                const TAKES: Takes = String::TAKES;

                fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
                    String::shape(options, shaping)
                }

                fn capture(&self, options: &Options, out: &mut Capture) {
                    String::from(self).capture(options, out);
                }

                fn restore(options: &Options, input: &mut Restore) -> Self {
                    String::restore(options, input).into()
                }
            }
        }
    };
}

#[cfg(feature = "bevy_0_19")]
bevy_types!(v0_19: bevy_ecs, bevy_math, bevy_platform, bevy_transform);
#[cfg(feature = "bevy_0_20")]
bevy_types!(v0_20: bevy_ecs_0_20, bevy_math_0_20, bevy_platform_0_20, bevy_transform_0_20);
