//! The vectors and quaternions of mint and glam.

use super::Replicate;
use super::capture::Capture;
use super::options::{Options, Takes};
use super::restore::Restore;
use super::scalars::by_way_of;
use super::shaping::Shaping;
use crate::codec::{Kind, Shape};

macro_rules! arrays {
    ($($vector:ty as $array:ty),* $(,)?) => {
        $(by_way_of!($vector as $array, <$array>::TAKES, Into::into, Into::into);)*
    };
}

macro_rules! quaternion {
    ($quaternion:ty, $float:ty, $from_array:expr) => {
        impl Replicate for $quaternion {
            const TAKES: Takes = Takes { degrees: true, axes: 3, ..Takes::NOTHING };

            fn shape(options: &Options, shaping: &mut Shaping) -> Shape {
                match options.rotation_scale(shaping.view) {
                    Some(scale) => Shape::new(Kind::Rotation { scale }),
                    None => <[$float; 4]>::shape(options, shaping).into_quaternion(),
                }
            }

            #[inline(always)]
            fn capture(&self, options: &Options, out: &mut Capture) {
                let parts: [$float; 4] = (*self).into();
                match options.rotation_scale(out.view) {
                    Some(scale) => out.rotation(parts.map(f64::from), scale),
                    None => parts.capture(options, out),
                }
            }

            #[inline(always)]
            fn restore(options: &Options, input: &mut Restore) -> Self {
                $from_array(match options.rotation_scale(input.view) {
                    Some(_) => {
                        let [x, y, z, w] = unit_quaternion(input);
                        [x as $float, y as $float, z as $float, w as $float]
                    }
                    None => <[$float; 4]>::restore(options, input),
                })
            }
        }
    };
}

#[inline(always)]
fn unit_quaternion(input: &mut Restore) -> [f64; 4] {
    let [x, y, z, w] = input.numbers(1.0);
    let length = (x * x + y * y + z * z + w * w).sqrt();
    [x / length, y / length, z / length, w / length]
}

arrays!(mint::Vector2<f32> as [f32; 2], mint::Vector3<f32> as [f32; 3], mint::Vector4<f32> as [f32; 4]);
arrays!(mint::Vector2<f64> as [f64; 2], mint::Vector3<f64> as [f64; 3], mint::Vector4<f64> as [f64; 4]);
arrays!(mint::Point2<f32> as [f32; 2], mint::Point3<f32> as [f32; 3]);
arrays!(mint::Point2<f64> as [f64; 2], mint::Point3<f64> as [f64; 3]);
quaternion!(mint::Quaternion<f32>, f32, Self::from);
quaternion!(mint::Quaternion<f64>, f64, Self::from);

macro_rules! matrices {
    ($($matrix:ty as $columns:ty),*) => {$(
        by_way_of!($matrix as $columns, <$columns>::TAKES, |matrix| matrix.to_cols_array_2d(), |columns| {
            Self::from_cols_array_2d(&columns)
        });
    )*};
}

macro_rules! glam_types {
    ($module:ident, $glam:ident) => {
        mod $module {
            use $glam::*;

            use super::*;

            arrays!(Vec2 as [f32; 2], Vec3 as [f32; 3], Vec3A as [f32; 3], Vec4 as [f32; 4]);
            arrays!(DVec2 as [f64; 2], DVec3 as [f64; 3], DVec4 as [f64; 4]);
            arrays!(IVec2 as [i32; 2], IVec3 as [i32; 3], IVec4 as [i32; 4]);
            arrays!(UVec2 as [u32; 2], UVec3 as [u32; 3], UVec4 as [u32; 4]);
            arrays!(I64Vec2 as [i64; 2], I64Vec3 as [i64; 3], I64Vec4 as [i64; 4]);
            arrays!(U64Vec2 as [u64; 2], U64Vec3 as [u64; 3], U64Vec4 as [u64; 4]);
            arrays!(I16Vec2 as [i16; 2], I16Vec3 as [i16; 3], I16Vec4 as [i16; 4]);
            arrays!(U16Vec2 as [u16; 2], U16Vec3 as [u16; 3], U16Vec4 as [u16; 4]);
            arrays!(I8Vec2 as [i8; 2], I8Vec3 as [i8; 3], I8Vec4 as [i8; 4]);
            arrays!(U8Vec2 as [u8; 2], U8Vec3 as [u8; 3], U8Vec4 as [u8; 4]);
            arrays!(BVec2 as [bool; 2], BVec3 as [bool; 3], BVec4 as [bool; 4]);
            quaternion!(Quat, f32, Self::from_array);
            quaternion!(DQuat, f64, Self::from_array);

            matrices!(Mat2 as [[f32; 2]; 2], Mat3 as [[f32; 3]; 3], Mat3A as [[f32; 3]; 3], Mat4 as [[f32; 4]; 4]);
            matrices!(DMat2 as [[f64; 2]; 2], DMat3 as [[f64; 3]; 3], DMat4 as [[f64; 4]; 4]);
            matrices!(
                Affine2 as [[f32; 2]; 3],
                Affine3A as [[f32; 3]; 4],
                DAffine2 as [[f64; 2]; 3],
                DAffine3 as [[f64; 3]; 4]
            );
        }
    };
}

glam_types!(glam_0_32_types, glam);
#[cfg(feature = "bevy_0_20")]
glam_types!(glam_0_33_types, glam_0_33);
