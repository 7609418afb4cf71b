// Everything in the world is drawn by this. Light is worked out for each vertex, so that a pixel costs little.

#import bevy_pbr::{mesh_functions, mesh_view_bindings::{view, globals}}

struct Atmosphere {
    sun_direction: vec3<f32>,
    air: f32,
    sunlight: vec3<f32>,
    stars: f32,
    skylight: vec3<f32>,
    submerged: f32,
    horizon: vec3<f32>,
    fog_start: f32,
    zenith: vec3<f32>,
    fog_end: f32,
    sunset: vec3<f32>,
    planet: f32,
    origin: vec3<f32>,
    wind: f32,
    maps: array<vec4<f32>, 3>,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> sky: Atmosphere;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var tiles: texture_2d_array<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var tile_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(3) var noise: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(4) var noise_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(5) var maps: texture_2d_array<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(6) var map_sampler: sampler;

const PLANET_KM: f32 = 900.0;
const CLOUDS_M: f32 = 260.0;
// The land lies between its lakes and its highest hills.
const LAKES_M: f32 = -8.0;
const PEAKS_M: f32 = 45.0;
// Hills stand out as far as this, and further land is flat.
const RELIEF_M: f32 = 2000.0;
const RELIEF_STEPS: i32 = 28;
// The colour of land that is too far away for its lakes to be told apart.
const MEAN_LAND: vec3<f32> = vec3(0.14, 0.3, 0.1);
const TORCH: vec3<f32> = vec3(1.25, 0.82, 0.45);
// These are the bits that `light_tag` sets.
const OWN_LIGHT: u32 = 256u;
const FLASH: u32 = 512u;

struct Vertex {
    @builtin(instance_index) instance: u32,
    @location(0) position: vec3<f32>,
    @location(1) uv: vec2<f32>,
    @location(2) tint: vec4<f32>,
    @location(3) light: vec4<u32>,
    @location(4) normal: vec4<f32>,
}

struct Point {
    @builtin(position) clip: vec4<f32>,
    @location(0) way: vec3<f32>,
    @location(1) uv: vec2<f32>,
    @location(2) light: vec3<f32>,
    @location(3) @interpolate(flat) layer: u32,
}

fn brightness(level: f32) -> f32 {
    return level * level * (0.25 + 0.75 * level);
}

@vertex
fn surface_vertex(in: Vertex) -> Point {
    let to_world = mesh_functions::get_world_from_local(in.instance);
    let position = to_world * vec4(in.position, 1.0);
    let normal = normalize((to_world * vec4(in.normal.xyz, 0.0)).xyz);
    let tag = mesh_functions::get_tag(in.instance);
    var levels = vec3<f32>(in.light.xyz) / 255.0;
    if (tag & OWN_LIGHT) != 0u {
        levels = vec3(f32(tag & 15u) / 15.0, f32((tag >> 4u) & 15u) / 15.0, levels.z);
    }
    let facing = 0.88 + 0.12 * normal.y + 0.07 * normal.z;
    let direct = max(dot(normal, sky.sun_direction), 0.0) * smoothstep(0.8, 1.0, levels.x);
    let day = (sky.skylight * facing + sky.sunlight * direct) * brightness(levels.x);
    let glow = TORCH * brightness(levels.y) * facing;
    let lit = (max(day, glow) + 0.15 * min(day, glow) + 0.022 * facing) * levels.z;
    var light = in.tint.rgb * in.tint.rgb * mix(lit, vec3(1.0), in.tint.a);
    if (tag & FLASH) != 0u {
        light = mix(light, vec3(1.2, 0.1, 0.08), 0.6);
    }
    return Point(view.clip_from_world * position, position.xyz - view.world_position, in.uv, light, in.light.w);
}

fn noise_at(at: vec2<f32>) -> vec4<f32> {
    return textureSampleLevel(noise, noise_sampler, at, 0.0);
}

// The clear sky, which far things fade into.
fn haze(direction: vec3<f32>) -> vec3<f32> {
    let height_km = max(view.world_position.y + sky.origin.y, 0.0) / 1000.0;
    let low = 1.0 - saturate(direction.y + sqrt(2.0 * height_km / (PLANET_KM + 1.5 * height_km)));
    let low4 = low * low * low * low;
    let band = mix(low4 * low4 * low4 * low4 * low4 * low4 * low4 * low4, low4, sky.air);
    let sunward = max(dot(direction, sky.sun_direction) * 0.5 + 0.5, 0.0);
    let sunward4 = sunward * sunward * sunward * sunward;
    return mix(sky.zenith, sky.horizon, band) + sky.sunset * sunward4 * (0.12 * sky.air + band);
}

// The colour and the height of the land, from the finest map that has the place.
fn land_at(place: vec2<f32>) -> vec4<f32> {
    for (var level = 0; level < 3; level++) {
        let map = sky.maps[level];
        let offset = place - map.xy;
        if max(abs(offset.x), abs(offset.y)) < map.z * 0.49 {
            let texel = textureSampleLevel(maps, map_sampler, offset / map.z + 0.5, level, 0.0);
            return vec4(texel.rgb, texel.a * 127.5 - 64.0);
        }
    }
    return vec4(MEAN_LAND, 0.0);
}

// How far away a ray first goes into the land, or a negative number if it does not nearby.
fn distance_to_relief(direction: vec3<f32>, eye_m: f32) -> f32 {
    let rise = select(direction.y, 1e-5, abs(direction.y) < 1e-5);
    let ends = (vec2(PEAKS_M, LAKES_M - 1.0) - eye_m) / rise;
    let first = max(min(ends.x, ends.y), 16.0);
    let last = min(max(ends.x, ends.y), RELIEF_M);
    if first >= last {
        return -1.0;
    }
    var before = vec2(first, 0.0);
    for (var taken = 0; taken <= RELIEF_STEPS; taken++) {
        let distance = first * pow(last / first, f32(taken) / f32(RELIEF_STEPS));
        let clearance = eye_m + rise * distance - land_at(view.world_position.xz + direction.xz * distance).a;
        if clearance <= 0.0 && before.y > 0.0 {
            return mix(before.x, distance, before.y / (before.y - clearance));
        }
        before = vec2(distance, clearance);
    }
    return -1.0;
}

// The land beyond the chunks is only painted.
fn backdrop(direction: vec3<f32>) -> vec3<f32> {
    let clear = haze(direction);
#ifdef PLANET
    let eye = view.world_position + sky.origin;
    let height_km = max(eye.y, 1.0) / 1000.0;
    let along = -direction.y * (PLANET_KM + height_km);
    let beyond = height_km * (2.0 * PLANET_KM + height_km);
    let root = sqrt(max(along * along - beyond, 0.0));
    let relief_m = distance_to_relief(direction, eye.y);
    let distance_km = select(beyond / max(along + root, 1e-3), relief_m / 1000.0, relief_m > 0.0);
    let way = direction.xz * distance_km * 1000.0;
    let wide = noise_at((eye.xz + way) / 131072.0 + 0.37);
    let blur = max(smoothstep(6000.0, 12000.0, length(way)), smoothstep(8.0, 30.0, distance_km));
    let land = mix(land_at(view.world_position.xz + way).rgb, MEAN_LAND * (0.15 + wide.b * wide.g * 2.5), blur);
    let clouded = mix(land, vec3(0.95), smoothstep(0.55, 0.75, wide.a) * smoothstep(3.0, 9.0, height_km));
    let lit = clouded * (sky.skylight + sky.sunlight * max(sky.sun_direction.y, 0.0));
    let is_land = select(saturate(root / max(along, 1e-3) * 4.0) * step(0.0, along), 1.0, relief_m > 0.0);
    return mix(clear, lit, exp(-distance_km / (1.5 + 7.0 * height_km)) * is_land * sky.planet);
#else
    return clear;
#endif
}

fn fogged(colour: vec3<f32>, way: vec3<f32>) -> vec3<f32> {
    let distance = length(way);
    // What is high above the land is not hidden where the land ends.
    let is_low = 1.0 - smoothstep(55.0, 90.0, way.y + view.world_position.y + sky.origin.y);
    let edge = smoothstep(sky.fog_start, sky.fog_end, distance) * max(is_low, sky.submerged);
    let thin = distance / (distance + 1800.0) * sky.air * 0.8;
    let faded = mix(colour, sky.horizon, thin);
    if edge <= 0.0 {
        return faded;
    }
    return mix(faded, backdrop(way / distance), edge);
}

@fragment
fn solid(in: Point) -> @location(0) vec4<f32> {
    let texel = textureSample(tiles, tile_sampler, in.uv, in.layer);
    return vec4(fogged(texel.rgb * mix(in.light, vec3(1.0), texel.a), in.way), 1.0);
}

@fragment
fn water(in: Point) -> @location(0) vec4<f32> {
    let at = floor((in.way.xz + view.world_position.xz + sky.origin.xz) * 8.0) / 256.0;
    let ripple = noise_at(at * 2.0 + globals.time * 0.012).xy + noise_at(at * 4.0 - globals.time * 0.02).zw - 1.0;
    let normal = normalize(vec3(ripple.x * 0.35, 1.0, ripple.y * 0.35));
    let direction = normalize(in.way);
    let mirrored = reflect(direction, normal);
    let grazing = 1.0 - abs(dot(direction, normal));
    let open = saturate(in.light.b / max(sky.skylight.b, 0.01));
    let mirror = (0.06 + 0.7 * grazing * grazing * grazing * grazing) * open;
    let glint = smoothstep(0.992, 0.998, dot(mirrored, sky.sun_direction)) * open;
    let colour = mix(vec3(0.02, 0.17, 0.34) * in.light, haze(vec3(mirrored.x, abs(mirrored.y), mirrored.z)), mirror);
    let opacity = max(0.66 + 0.45 * mirror + glint, smoothstep(sky.fog_start, sky.fog_end, length(in.way)));
    return vec4(fogged(colour + sky.sunlight * glint * 2.0, in.way), saturate(opacity));
}

@fragment
fn shadow(in: Point) -> @location(0) vec4<f32> {
    let near = 1.0 - smoothstep(sky.fog_start * 0.5, sky.fog_start, length(in.way));
    return vec4(0.0, 0.01, 0.02, 0.5 * near * (1.0 - smoothstep(0.45, 1.0, length(in.uv))));
}

@vertex
fn sky_vertex(in: Vertex) -> Point {
    let ahead = vec3(in.position.xy / vec2(view.clip_from_view[0][0], view.clip_from_view[1][1]), -1.0);
    let way = (view.world_from_view * vec4(ahead, 0.0)).xyz;
    return Point(vec4(in.position.xy, 0.0, 1.0), way, in.uv, vec3(0.0), 0u);
}

fn starlight(direction: vec3<f32>) -> f32 {
    // They turn with the sun.
    let sun = sky.sun_direction;
    let pole = normalize(cross(sun, vec3(0.0, 0.33, 1.0)));
    let at = vec3(dot(direction, sun), dot(direction, pole), dot(direction, cross(sun, pole))) * 110.0;
    let cell = bitcast<vec3<u32>>(vec3<i32>(floor(at)));
    var hash = (cell.x * 73856093u) ^ (cell.y * 19349663u) ^ (cell.z * 83492791u);
    hash = (hash ^ (hash >> 13u)) * 1274126177u;
    let size = saturate((f32(hash >> 22u) - 1000.0) / 24.0);
    return size * size * (1.0 - smoothstep(0.1, 0.42, length(fract(at) - 0.5)));
}

@fragment
fn heavens(in: Point) -> @location(0) vec4<f32> {
    let direction = normalize(in.way);
    let eye = view.world_position + sky.origin;
    let height_km = max(eye.y, 0.0) / 1000.0;
    let above = smoothstep(0.0, 0.06, direction.y + sqrt(2.0 * height_km / (PLANET_KM + 1.5 * height_km)));
    // At night the moon stands in for the sun, and `wind` is negative.
    let towards = dot(direction, sky.sun_direction);
    let disc = smoothstep(0.9988, 0.9992, towards) * select(vec3(0.75, 0.8, 0.9), vec3(4.0, 3.4, 2.2), sky.wind >= 0.0);
    let near = saturate(towards * 25.0 - 24.0);
    let lights = disc + near * near * near * near * sky.sunlight * (0.08 + 0.5 * sky.air) + starlight(direction) * sky.stars;
    let behind = backdrop(direction);
    // Painted hills hide the sun and the clouds.
    let is_open = f32(all(abs(behind - haze(direction)) < vec3(0.002)));
    var colour = behind + lights * above * is_open * (1.0 - sky.submerged);

    let distance = (CLOUDS_M - eye.y) / direction.y;
    let drifted = (eye.xz + direction.xz * distance + vec2(abs(sky.wind), 0.0)) / 4096.0;
    let cover = noise_at(drifted).r;
    let seen = smoothstep(30.0, 160.0, distance) * saturate(1.0 - distance / 4500.0) * max(is_open, step(CLOUDS_M, eye.y)) * (1.0 - sky.submerged);
    let lit = sky.skylight * 1.15 + sky.sunlight * (1.0 - smoothstep(0.6, 0.8, cover) * 0.8) + sky.sunset * 0.3;
    return vec4(mix(colour, lit * 0.85, smoothstep(0.53, 0.66, cover) * seen * 0.92), 1.0);
}
