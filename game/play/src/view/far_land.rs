//! Maps of the land beyond the chunks, made from the world's own generator. The shader paints that land from them.
//!
//! Each map is a square around the camera, and is four times as wide as the one before.

use std::sync::{Arc, LazyLock};

use bevy::asset::RenderAssetUsages;
use bevy::image::ImageSampler;
use bevy::math::{DVec2, DVec3};
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use bevy::tasks::futures::check_ready;
use bevy::tasks::{AsyncComputeTaskPool, Task};
use tradelane_sandbox::{Town, generator};
use tradelane_voxel::{BlockPos, Hills};

use super::atmosphere::shows_far_land;
use super::camera_view::CameraView;
use crate::art::{Rgb, rgb};
use crate::game::LastFrame;

const TEXELS: usize = 256;
const TEXEL_M: [f64; 3] = [8.0, 32.0, 128.0];
/// A map is made again when the camera is this share of its width from its centre.
const DRIFT_SHARE: f64 = 0.1;
/// A texel's alpha is its height above this, in halves of a metre. The shader has the same.
const LOWEST_M: i32 = -64;

static MENU_LAND: LazyLock<Arc<Hills>> = LazyLock::new(|| Arc::new(generator(0)));

#[derive(Clone)]
struct Map {
    centre: DVec2,
    /// Colour and height, with x fastest.
    texels: Arc<[[u8; 4]]>,
}

fn width_m(texel_m: f64) -> f64 {
    texel_m * TEXELS as f64
}

fn colour(place: DVec3, height: i32) -> Rgb {
    let from_town_m = place.distance(Town::nearest(place).centre());
    rgb(match height {
        _ if from_town_m < Town::SQUARE_M => 0xc4bcac,
        _ if from_town_m < Town::RADIUS_M => 0x76ad4c,
        _ if height < Hills::WATER_Y => 0x2f6496,
        _ if height <= Hills::WATER_Y + 1 => 0xdfcf98,
        // Grass, darkened by its trees.
        _ => 0x649c42,
    })
}

impl Map {
    async fn around(eye: DVec2, texel_m: f64, land: &Hills) -> Self {
        let centre = (eye / texel_m).round() * texel_m;
        let place = |texel: usize| {
            let from_corner = DVec2::new((texel % TEXELS) as f64, (texel / TEXELS) as f64) + 0.5;
            (centre + (from_corner - TEXELS as f64 / 2.0) * texel_m).extend(0.0).xzy()
        };
        let mut heights = Vec::with_capacity(TEXELS * TEXELS);
        for row in 0..TEXELS {
            super::time_slice::turn().await;
            heights.extend(
                (row * TEXELS..(row + 1) * TEXELS).map(|texel| land.surface(BlockPos::containing(place(texel))).y),
            );
        }
        let top = |texel: usize| heights[texel].max(Hills::WATER_Y);
        let paint = |texel: usize| {
            // Slopes that face the noon sun are brighter.
            let slope = f64::from(top(texel.checked_sub(TEXELS).unwrap_or(texel)) - top(texel)) / texel_m;
            let [r, g, b] =
                colour(place(texel), heights[texel]).map(|part| (f64::from(part) * (1.0 + 0.4 * slope)) as u8);
            [r, g, b, ((top(texel) - LOWEST_M) * 2) as u8]
        };
        Self { centre, texels: (0..TEXELS * TEXELS).map(paint).collect() }
    }
}

#[derive(Resource, Default)]
pub struct FarLand {
    /// The maps that are shown, and the land that they are of.
    maps: Option<([Map; 3], Arc<Hills>)>,
    making: Option<Task<([Map; 3], Arc<Hills>)>>,
    /// The maps as the layers of a texture.
    pub texture: Option<Handle<Image>>,
}

impl FarLand {
    /// For each map, its centre's x and z from the floating origin, and its width. With no map the width is zero.
    pub fn places(&self, origin: DVec3) -> [Vec4; 3] {
        let Some((maps, _)) = &self.maps else { return [Vec4::ZERO; 3] };
        std::array::from_fn(|level| {
            (maps[level].centre - origin.xz()).extend(width_m(TEXEL_M[level])).as_vec3().extend(0.0)
        })
    }
}

/// The texture of some maps, or of none.
pub fn texture(texels: impl Iterator<Item = [u8; 4]>) -> Image {
    let size = Extent3d { width: TEXELS as u32, height: TEXELS as u32, depth_or_array_layers: TEXEL_M.len() as u32 };
    let data = texels.chain(std::iter::repeat([0; 4])).take(TEXELS * TEXELS * TEXEL_M.len()).flatten().collect();
    let image =
        Image::new(size, TextureDimension::D2, data, TextureFormat::Rgba8UnormSrgb, RenderAssetUsages::RENDER_WORLD);
    Image { sampler: ImageSampler::linear(), ..image }
}

pub fn keep_mapped(
    (last_frame, camera_view): (Res<LastFrame>, Res<CameraView>),
    (mut far_land, mut images): (ResMut<FarLand>, ResMut<Assets<Image>>),
) {
    if let Some(made) = far_land.making.as_mut().and_then(check_ready) {
        let texture = Some(images.add(texture(made.0.iter().flat_map(|map| map.texels.iter().copied()))));
        *far_land = FarLand { maps: Some(made), making: None, texture };
    }
    let (eye, land) = (camera_view.eye.position, last_frame.picture.far_land.as_ref().unwrap_or(&MENU_LAND).clone());
    far_land.maps.take_if(|(_, mapped)| !Arc::ptr_eq(mapped, &land));
    let kept: [_; 3] = std::array::from_fn(|level| {
        let (map, width_m) = (&far_land.maps.as_ref()?.0[level], width_m(TEXEL_M[level]));
        // From higher than it is wide, a map is too small to matter.
        (map.centre.distance(eye.xz()) < width_m * DRIFT_SHARE || eye.y > width_m).then(|| map.clone())
    });
    let is_loading = last_frame.stage.is_some() && last_frame.picture.me.is_none();
    if far_land.making.is_none()
        && kept.iter().any(Option::is_none)
        && !is_loading
        && shows_far_land(&last_frame, eye.y) > 0.0
    {
        let make = async move {
            let map = async |level: usize| match &kept[level] {
                Some(map) => map.clone(),
                None => Map::around(eye.xz(), TEXEL_M[level], &land).await,
            };
            ([map(0).await, map(1).await, map(2).await], land.clone())
        };
        far_land.making = Some(AsyncComputeTaskPool::get().spawn(make));
    }
}

#[cfg(test)]
mod tests {
    use tradelane_sandbox::KINDS;
    use tradelane_voxel::Generator;

    use super::*;

    #[test]
    fn a_map_has_lakes_and_hills_where_the_chunks_have_them() {
        let (land, mut lakes, mut hills) = (generator(7), 0, 0);
        let map = bevy::tasks::block_on(Map::around(DVec2::new(9001.0, -3000.0), TEXEL_M[0], &land));
        for [x, z] in (0..60).map(|step| [step * 4, 255 - step * 3]) {
            let [r, g, b, height] = map.texels[z * TEXELS + x];
            let column = map.centre.as_ivec2() + (IVec2::new(x as i32, z as i32) - 128) * 8 + 4;
            let top = BlockPos::new(column.x, i32::from(height) / 2 + LOWEST_M - 1, column.y);
            let block = land.generate(top.chunk()).blocks().nth(top.cell().index()).unwrap();
            assert_eq!(block == KINDS.hills.water, b > r.max(g), "at {top}");
            lakes += usize::from(block == KINDS.hills.water);
            hills += usize::from(block == KINDS.hills.grass && top.y > 5);
        }
        assert!(lakes > 2 && hills > 2, "{lakes} {hills}");
    }
}
