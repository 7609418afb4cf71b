//! The sky, the light and the fog, from the hour and the camera's height.

use std::f32::consts::TAU;
use std::time::Duration;

use bevy::prelude::*;
use bevy::render::render_resource::ShaderType;
use tradelane_sandbox::hour_at;
use tradelane_voxel::SIDE;

use super::camera_view::CameraView;
use super::far_land::FarLand;
use super::paint::{WorldMaterial, WorldMaterials};
use crate::game::LastFrame;

/// The sky moves in steps too small to see, as each change has every material prepared again.
const STEP: Duration = Duration::from_millis(100);
const MENU_HOUR: f32 = 17.1;
/// The shader's noise repeats over this distance.
const PERIOD_M: f64 = 131_072.0;
const WIND_M_PER_S: f64 = 3.0;
const UNDERWATER_VIEW_M: f32 = 28.0;

/// Colours are linear. The shader has the same fields.
#[derive(ShaderType, Clone, Copy, Debug, Default, PartialEq)]
pub struct Atmosphere {
    /// The direction of the sun, or of the moon at night.
    sun_direction: Vec3,
    /// From 1 on the ground to 0 in space.
    air: f32,
    sunlight: Vec3,
    stars: f32,
    skylight: Vec3,
    submerged: f32,
    horizon: Vec3,
    fog_start: f32,
    zenith: Vec3,
    fog_end: f32,
    sunset: Vec3,
    /// How clearly the painted land below shows.
    pub planet: f32,
    origin: Vec3,
    /// How far the clouds have drifted. It is negative at night.
    wind: f32,
    /// As [`FarLand::places`].
    maps: [Vec4; 3],
}

fn ramp(from: f32, to: f32, value: f32) -> f32 {
    EaseFunction::SmoothStep.sample_clamped((value - from) / (to - from))
}

impl Atmosphere {
    fn at(hour: f32, height_m: f32, view_m: f32) -> Self {
        let (rise, east) = ((hour - 6.0) / 24.0 * TAU).sin_cos();
        let sun = Vec3::new(east, rise * 0.9, rise * 0.436);
        let air = 1.0 - ramp(1000.0, 14_000.0, height_m);
        // From space the sun is never far below the horizon, and the stations are always lit a little.
        let (day, dusk) = (ramp(-0.22, 0.2, sun.y), 1.0 - ramp(0.0, 0.36, (sun.y - 0.02).abs()));
        let is_day = sun.y > -0.12;
        let sunlight = match is_day {
            true => vec3(0.62, 0.56, 0.44).lerp(vec3(0.95, 0.48, 0.18), dusk * air) * ramp(-0.12, 0.06, sun.y),
            false => vec3(0.05, 0.065, 0.11) * ramp(-0.12, -0.3, sun.y),
        };
        let night_sky = vec3(0.045, 0.058, 0.11).lerp(vec3(0.14, 0.16, 0.22), 1.0 - air);
        Self {
            sun_direction: if is_day { sun } else { -sun },
            air,
            sunlight: sunlight * (1.0 + 0.5 * (1.0 - air)),
            stars: (1.0 - ramp(0.0, 0.5, day)).max(1.0 - air),
            skylight: night_sky.lerp(vec3(0.5, 0.57, 0.68).lerp(vec3(0.48, 0.42, 0.5), dusk), day),
            horizon: vec3(0.014, 0.022, 0.05).lerp(vec3(0.56, 0.72, 0.92).lerp(vec3(0.56, 0.45, 0.52), dusk), day),
            zenith: vec3(0.002, 0.004, 0.014).lerp(vec3(0.1, 0.28, 0.75).lerp(vec3(0.07, 0.14, 0.4), dusk), day) * air,
            sunset: vec3(0.85, 0.26, -0.12) * dusk * ramp(-0.12, 0.0, sun.y),
            fog_start: view_m * 0.6,
            fog_end: view_m,
            wind: if is_day { 1.0 } else { -1.0 },
            ..default()
        }
    }

    fn under_water(self) -> Self {
        let murk = vec3(0.03, 0.2, 0.36) * (self.skylight + self.sunlight * 0.5);
        let [sunlight, skylight] = [self.sunlight, self.skylight].map(|light| light * vec3(0.55, 0.85, 1.0));
        let (fog_start, fog_end) = (-UNDERWATER_VIEW_M / 2.0, UNDERWATER_VIEW_M);
        Self {
            submerged: 1.0,
            horizon: murk,
            zenith: murk,
            sunset: Vec3::ZERO,
            sunlight,
            skylight,
            fog_start,
            fog_end,
            ..self
        }
    }
}

/// How clearly the painted land shows. A pilot always has it, as a ship can outrun its chunks.
pub fn shows_far_land(last_frame: &LastFrame, height_m: f64) -> f32 {
    let is_pilot = last_frame.picture.me.as_ref().is_some_and(|me| me.cockpit.is_some() && !me.is_submerged);
    if is_pilot { 1.0 } else { ramp(45.0, 90.0, height_m.round() as f32) }
}

/// The view distance of the land.
pub fn view_m(last_frame: &LastFrame) -> f32 {
    last_frame.picture.view.map_or(1.0, |view| f32::from(view.chunks())) * SIDE as f32
}

pub fn follow_clock(
    last_frame: Res<LastFrame>,
    camera_view: Res<CameraView>,
    (materials, far_land): (Res<WorldMaterials>, Res<FarLand>),
    mut assets: ResMut<Assets<WorldMaterial>>,
) {
    let (clock, me) =
        (STEP.mul_f64(last_frame.picture.clock.div_duration_f64(STEP).floor()), last_frame.picture.me.as_ref());
    let hour = if me.is_some() { hour_at(clock) as f32 } else { MENU_HOUR };
    let mut atmosphere = Atmosphere::at(hour, camera_view.eye.position.y.round() as f32, view_m(&last_frame));
    if me.is_some_and(|me| me.is_submerged) {
        atmosphere = atmosphere.under_water();
    }
    atmosphere.wind *= 1.0 + (clock.as_secs_f64() * WIND_M_PER_S % PERIOD_M) as f32;
    atmosphere.origin = (camera_view.origin % PERIOD_M).with_y(camera_view.origin.y).as_vec3();
    atmosphere.planet = shows_far_land(&last_frame, camera_view.eye.position.y);
    atmosphere.maps = far_land.places(camera_view.origin);
    for handle in &materials.0 {
        if assets.get(handle).is_some_and(|paint| paint.atmosphere != atmosphere)
            && let Some(mut paint) = assets.get_mut(handle)
        {
            paint.atmosphere = atmosphere;
            far_land.texture.iter().for_each(|texture| paint.maps = texture.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noon_is_bright_and_midnight_starry_with_no_jump_in_between() {
        let at = |minute: u32| Atmosphere::at(minute as f32 / 60.0, 0.0, 128.0);
        let (noon, midnight) = (at(12 * 60), at(0));
        assert!(noon.skylight.length() > 5.0 * midnight.skylight.length());
        assert_eq!([noon.stars, midnight.stars], [0.0, 1.0]);
        for (one, next) in (0..24 * 60).map(|minute| (at(minute), at(minute + 1))) {
            let steps = [one.sunlight - next.sunlight, one.horizon - next.horizon, one.sunset - next.sunset];
            assert!(steps.iter().all(|step| step.length() < 0.05), "{one:?}");
        }
    }
}
