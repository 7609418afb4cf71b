//! The one material, and the textures that it reads.

use bevy::asset::{RenderAssetUsages, embedded_asset};
use bevy::camera::visibility::NoFrustumCulling;
use bevy::image::{ImageAddressMode, ImageFilterMode, ImageSampler, ImageSamplerDescriptor};
use bevy::mesh::{MeshTag, MeshVertexBufferLayoutRef};
use bevy::pbr::{MaterialPipeline, MaterialPipelineKey};
use bevy::prelude::*;
use bevy::render::render_resource::{
    AsBindGroup, Extent3d, RenderPipelineDescriptor, SpecializedMeshPipelineError, TextureDimension, TextureFormat,
};
use bevy::shader::ShaderRef;
use tradelane_voxel::Light;

use super::atmosphere::Atmosphere;
use super::shapes::{self, MeshData};
use crate::art::{self, SIDE, Tile};

const SHADER: &str = "embedded://tradelane_play/view/paint.wgsl";
const NOISE_SIDE: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MaterialKind {
    Solid,
    Water,
    Shadow,
    Sky,
}

/// The key that selects a shader variant. Drawing the planet is costly, so it is left out for a player on the ground.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    kind: MaterialKind,
    has_planet: bool,
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
#[bind_group_data(Variant)]
pub struct WorldMaterial {
    #[uniform(0)]
    pub atmosphere: Atmosphere,
    #[texture(1, dimension = "2d_array")]
    #[sampler(2)]
    tiles: Handle<Image>,
    #[texture(3)]
    #[sampler(4)]
    noise: Handle<Image>,
    #[texture(5, dimension = "2d_array")]
    #[sampler(6)]
    pub maps: Handle<Image>,
    kind: MaterialKind,
}

impl From<&WorldMaterial> for Variant {
    fn from(paint: &WorldMaterial) -> Self {
        Self { kind: paint.kind, has_planet: paint.atmosphere.planet > 0.0 }
    }
}

impl Material for WorldMaterial {
    fn vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        match self.kind {
            MaterialKind::Solid => AlphaMode::Opaque,
            // Masking draws the sky after all solid meshes, and so only where the sky is visible.
            MaterialKind::Sky => AlphaMode::Mask(0.0),
            MaterialKind::Water | MaterialKind::Shadow => AlphaMode::Blend,
        }
    }

    fn enable_prepass() -> bool {
        false
    }

    fn enable_shadows() -> bool {
        false
    }

    fn specialize(
        _: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        layout: &MeshVertexBufferLayoutRef,
        key: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let Variant { kind, has_planet } = key.bind_group_data;
        let attributes: Vec<_> =
            (0..).zip(shapes::ATTRIBUTES).map(|(place, one)| one.at_shader_location(place)).collect();
        descriptor.vertex.buffers = vec![layout.0.get_layout(&attributes)?];
        descriptor.vertex.entry_point =
            Some(if kind == MaterialKind::Sky { "sky_vertex" } else { "surface_vertex" }.into());
        descriptor.primitive.cull_mode.take_if(|_| kind != MaterialKind::Solid);
        if let Some(fragment) = &mut descriptor.fragment {
            fragment.entry_point = Some(["solid", "water", "shadow", "heavens"][kind as usize].into());
            fragment.shader_defs.extend(has_planet.then(|| "PLANET".into()));
        }
        Ok(())
    }
}

#[derive(Resource)]
pub struct WorldMaterials(pub [Handle<WorldMaterial>; 4]);

impl WorldMaterials {
    pub fn get(&self, kind: MaterialKind) -> MeshMaterial3d<WorldMaterial> {
        MeshMaterial3d(self.0[kind as usize].clone())
    }
}

impl FromWorld for WorldMaterials {
    fn from_world(world: &mut World) -> Self {
        let (tiles, noise) = (world.add_asset(tiles()), world.add_asset(noise()));
        let maps = world.add_asset(super::far_land::texture(std::iter::empty()));
        let paint = |kind| WorldMaterial {
            atmosphere: Atmosphere::default(),
            tiles: tiles.clone(),
            noise: noise.clone(),
            maps: maps.clone(),
            kind,
        };
        Self(
            [MaterialKind::Solid, MaterialKind::Water, MaterialKind::Shadow, MaterialKind::Sky]
                .map(|kind| world.add_asset(paint(kind))),
        )
    }
}

/// Packs the light for a whole model, which replaces its vertices' light. Unknown light counts as daylight.
pub fn light_tag(light: Option<Light>, is_flashing: bool) -> MeshTag {
    let [sun, glow] = light.map_or([15, 0], |light| [light.sun().get(), light.glow().get()]).map(u32::from);
    MeshTag(sun | glow << 4 | 1 << 8 | u32::from(is_flashing) << 9)
}

fn repeating(filter: ImageFilterMode) -> ImageSampler {
    let mut sampler = ImageSamplerDescriptor::nearest();
    sampler.set_address_mode(ImageAddressMode::Repeat);
    ImageSampler::Descriptor(ImageSamplerDescriptor { mag_filter: filter, min_filter: filter, ..sampler })
}

/// The array texture, with a layer and mipmaps for each tile. Alpha marks the emissive pixels.
fn tiles() -> Image {
    let (levels, mut data) = (SIDE.ilog2() + 1, Vec::new());
    for tile in Tile::ALL {
        let pixels: Vec<_> = tile
            .pixels()
            .map(|([r, g, b], shines)| UVec4::from([r, g, b, 255 * u8::from(shines)].map(u32::from)))
            .collect();
        for (span, side) in (0..levels).map(|level| (1 << level, SIDE >> level)) {
            for corner in (0..side * side).map(|place| (place / side * SIDE + place % side) * span) {
                let sum: UVec4 =
                    (0..span * span).map(|place| pixels[(corner + place / span * SIDE + place % span) as usize]).sum();
                data.extend((sum / (span * span)).to_array().map(|part| part as u8));
            }
        }
    }
    let size = Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: Tile::ALL.len() as u32 };
    let mut image =
        Image::new_uninit(size, TextureDimension::D2, TextureFormat::Rgba8UnormSrgb, RenderAssetUsages::RENDER_WORLD);
    image.texture_descriptor.mip_level_count = levels;
    Image { data: Some(data), sampler: repeating(ImageFilterMode::Nearest), ..image }
}

fn noise() -> Image {
    let (size, data) = (Extent3d { width: NOISE_SIDE, height: NOISE_SIDE, ..default() }, art::clouds(NOISE_SIDE));
    let image =
        Image::new(size, TextureDimension::D2, data, TextureFormat::Rgba8Unorm, RenderAssetUsages::RENDER_WORLD);
    Image { sampler: repeating(ImageFilterMode::Linear), ..image }
}

/// Keeps every shader variant compiled, by drawing a face of no size. Compiling one later would stall a frame, or hide
/// the meshes that wait for it.
fn warm_up_shaders(
    mut commands: Commands,
    materials: Res<WorldMaterials>,
    mut assets: ResMut<Assets<WorldMaterial>>,
    mut meshes: ResMut<Assets<Mesh>>,
) {
    let empty_face = meshes.add(MeshData::of(|shape| shape.panel([Vec3::ZERO; 4], Vec2::ONE, Tile::Plain.into())));
    for (handle, planet) in materials.0.iter().flat_map(|handle| [(handle, 0.0), (handle, 1.0)]) {
        let Some(mut paint) = assets.get(handle).cloned() else { continue };
        paint.atmosphere.planet = planet;
        commands.spawn((Mesh3d(empty_face.clone()), MeshMaterial3d(assets.add(paint)), NoFrustumCulling));
    }
}

pub fn plugin(app: &mut App) {
    embedded_asset!(app, "paint.wgsl");
    app.add_plugins(MaterialPlugin::<WorldMaterial>::default())
        .init_resource::<WorldMaterials>()
        .add_systems(Startup, warm_up_shaders);
}
