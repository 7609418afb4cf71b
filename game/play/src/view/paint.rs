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
use super::shapes::{self, Shape};
use crate::art::{self, SIDE, Tile};

const SHADER: &str = "embedded://tradelane_play/view/paint.wgsl";
const NOISE_SIDE: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Finish {
    Solid,
    Water,
    Shadow,
    Sky,
}

/// What decides the shader. Painting the planet is costly, so it is left out near the ground.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    finish: Finish,
    has_planet: bool,
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
#[bind_group_data(Variant)]
pub struct Paint {
    #[uniform(0)]
    pub atmosphere: Atmosphere,
    #[texture(1, dimension = "2d_array")]
    #[sampler(2)]
    tiles: Handle<Image>,
    #[texture(3)]
    #[sampler(4)]
    noise: Handle<Image>,
    finish: Finish,
}

impl From<&Paint> for Variant {
    fn from(paint: &Paint) -> Self {
        Self { finish: paint.finish, has_planet: paint.atmosphere.planet > 0.0 }
    }
}

impl Material for Paint {
    fn vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        match self.finish {
            Finish::Solid => AlphaMode::Opaque,
            // That draws it after all that is solid, and so only where it shows.
            Finish::Sky => AlphaMode::Mask(0.0),
            Finish::Water | Finish::Shadow => AlphaMode::Blend,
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
        let Variant { finish, has_planet } = key.bind_group_data;
        let attributes: Vec<_> =
            (0..).zip(shapes::ATTRIBUTES).map(|(place, one)| one.at_shader_location(place)).collect();
        descriptor.vertex.buffers = vec![layout.0.get_layout(&attributes)?];
        descriptor.vertex.entry_point =
            Some(if finish == Finish::Sky { "sky_vertex" } else { "surface_vertex" }.into());
        descriptor.primitive.cull_mode.take_if(|_| finish != Finish::Solid);
        if let Some(fragment) = &mut descriptor.fragment {
            fragment.entry_point = Some(["solid", "water", "shadow", "heavens"][finish as usize].into());
            fragment.shader_defs.extend(has_planet.then(|| "PLANET".into()));
        }
        Ok(())
    }
}

#[derive(Resource)]
pub struct Paints(pub [Handle<Paint>; 4]);

impl Paints {
    pub fn get(&self, finish: Finish) -> MeshMaterial3d<Paint> {
        MeshMaterial3d(self.0[finish as usize].clone())
    }
}

impl FromWorld for Paints {
    fn from_world(world: &mut World) -> Self {
        let (tiles, noise) = (world.add_asset(tiles()), world.add_asset(noise()));
        let paint =
            |finish| Paint { atmosphere: Atmosphere::default(), tiles: tiles.clone(), noise: noise.clone(), finish };
        Self([Finish::Solid, Finish::Water, Finish::Shadow, Finish::Sky].map(|finish| world.add_asset(paint(finish))))
    }
}

/// How a model is lit as a whole, in place of its vertices' light. Where the light is unknown, it is day.
pub fn shine(light: Option<Light>, is_flashing: bool) -> MeshTag {
    let [sun, glow] = light.map_or([15, 0], |light| [light.sun().get(), light.glow().get()]).map(u32::from);
    MeshTag(sun | glow << 4 | 1 << 8 | u32::from(is_flashing) << 9)
}

fn repeating(filter: ImageFilterMode) -> ImageSampler {
    let mut sampler = ImageSamplerDescriptor::nearest();
    sampler.set_address_mode(ImageAddressMode::Repeat);
    ImageSampler::Descriptor(ImageSamplerDescriptor { mag_filter: filter, min_filter: filter, ..sampler })
}

/// Each tile is a layer, with its smaller copies. Alpha says where it shines.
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

/// Keeps every shader in use, on a face of no size. Compiling one takes a long frame, or hides what waits for it.
fn keep_warm(
    mut commands: Commands,
    paints: Res<Paints>,
    mut assets: ResMut<Assets<Paint>>,
    mut meshes: ResMut<Assets<Mesh>>,
) {
    let speck = meshes.add(Shape::of(|shape| shape.panel([Vec3::ZERO; 4], Vec2::ONE, Tile::Plain.into())));
    for (handle, planet) in paints.0.iter().flat_map(|handle| [(handle, 0.0), (handle, 1.0)]) {
        let Some(mut paint) = assets.get(handle).cloned() else { continue };
        paint.atmosphere.planet = planet;
        commands.spawn((Mesh3d(speck.clone()), MeshMaterial3d(assets.add(paint)), NoFrustumCulling));
    }
}

pub fn plugin(app: &mut App) {
    embedded_asset!(app, "paint.wgsl");
    app.add_plugins(MaterialPlugin::<Paint>::default()).init_resource::<Paints>().add_systems(Startup, keep_warm);
}
