//! The camera, and the floating origin that keeps nearby positions precise.

use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::light::cluster::{ClusterConfig, GlobalClusterSettings};
use bevy::math::{DQuat, DVec3};
use bevy::prelude::*;
use bevy::render::renderer::RenderAdapterInfo;
use bevy::render::view::NoIndirectDrawing;
use tradelane::Pose;
use tradelane_sandbox::Me;

use crate::game::LastFrame;
use crate::settings::Settings;

const NEAR_M: f32 = 0.05;
/// WebGL's depth is coarse far away, in proportion to how near the near plane is. Only a camera on foot needs `NEAR_M`.
const CHASE_NEAR_M: f32 = if cfg!(target_family = "wasm") { 0.4 } else { NEAR_M };
const ORIGIN_GRID_M: f64 = 512.0;
/// A step up, or a crouch, is smoothed if it is no higher than this.
const STEP_M: f64 = 1.3;
const STEP_EASING_PER_S: f64 = 14.0;
/// The field of view widens by up to this much with a ship's speed.
const SPEED_FOV_DEG: f32 = 16.0;
pub const MENU_EYE: DVec3 = DVec3::new(520.0, 440.0, -420.0);

/// Where an entity is in the world. Its `Transform`'s translation follows from this.
#[derive(Component, Clone, Copy, PartialEq)]
#[require(Transform, Visibility)]
pub struct WorldPosition(pub DVec3);

#[derive(Resource, Default)]
pub struct CameraView {
    pub eye: Pose,
    /// The floating origin: the world position that the renderer takes for zero.
    pub origin: DVec3,
    fov_deg: f32,
    /// The eye's own height in the last frame, and how far the camera trails that.
    step: [f64; 2],
}

impl CameraView {
    /// A world position, in the camera's axes.
    pub fn way_to(&self, point: DVec3) -> Vec3 {
        (self.eye.rotation.conjugate() * (point - self.eye.position)).as_vec3()
    }

    /// Projects a point in the camera's axes. The result is right and down from the middle of the screen, in halves of
    /// its height.
    pub fn project(&self, way: Vec3) -> Option<Vec2> {
        (way.z <= -NEAR_M).then(|| Vec2::new(way.x, -way.y) / (-way.z * (self.fov_deg.to_radians() / 2.0).tan()))
    }

    fn eased_step(&mut self, me: &Me, seconds: f64) -> DVec3 {
        let ([last, trail], height) = (self.step, me.eye.position.y);
        let is_afoot = me.cockpit.is_none() && me.character.is_grounded && me.character.parent.0.is_none();
        let jolt = if is_afoot && (height - last).abs() < STEP_M { last - height } else { 0.0 };
        self.step = [height, (trail + jolt).clamp(-STEP_M, STEP_M) * (-STEP_EASING_PER_S * seconds).exp()];
        DVec3::Y * self.step[1]
    }
}

pub fn spawn_camera(
    mut commands: Commands,
    adapter: Res<RenderAdapterInfo>,
    mut clusters: ResMut<GlobalClusterSettings>,
) {
    // The game uses none of Bevy's lights, so there is nothing to cluster.
    clusters.gpu_clustering = None;
    let projection = Projection::from(PerspectiveProjection { near: NEAR_M, far: f32::MAX, ..default() });
    let plain = (Tonemapping::None, DebandDither::Disabled, ClusterConfig::Single, NoIndirectDrawing);
    let is_software = format!("{:?}", adapter.device_type) == "Cpu";
    commands.spawn((Camera3d::default(), projection, plain, if is_software { Msaa::Off } else { Msaa::Sample4 }));
}

pub fn aim(
    (last_frame, settings, time): (Res<LastFrame>, Res<Settings>, Res<Time<Real>>),
    mut camera_view: ResMut<CameraView>,
    camera: Single<(&mut Transform, &mut Projection), With<Camera>>,
) {
    let (me, seconds) = (last_frame.picture.me.as_ref(), time.delta_secs_f64());
    camera_view.eye = match me {
        Some(me) => Pose { position: me.eye.position + camera_view.eased_step(me, seconds), ..me.eye },
        None => {
            let yaw = 1.62 + 0.06 * (time.elapsed_secs_f64() * 0.08).sin();
            Pose { rotation: DQuat::from_rotation_y(yaw) * DQuat::from_rotation_x(0.06), ..Pose::at(MENU_EYE) }
        }
    };
    let speed = me.and_then(|me| me.cockpit).map_or(0.0, |cockpit| cockpit.ship.pose.velocity.length() as f32);
    let fov_deg = settings.field_of_view + SPEED_FOV_DEG * speed / (speed + 300.0);
    camera_view.fov_deg = if camera_view.fov_deg == 0.0 {
        fov_deg
    } else {
        camera_view.fov_deg.lerp(fov_deg, (seconds as f32 * 6.0).min(1.0))
    };
    if camera_view.origin.distance(camera_view.eye.position) > ORIGIN_GRID_M {
        camera_view.origin = (camera_view.eye.position / ORIGIN_GRID_M).round() * ORIGIN_GRID_M;
    }
    let (mut transform, mut projection) = camera.into_inner();
    transform.translation = (camera_view.eye.position - camera_view.origin).as_vec3();
    transform.rotation = camera_view.eye.rotation.as_quat().normalize();
    if let Projection::Perspective(perspective) = &mut *projection {
        perspective.fov = camera_view.fov_deg.to_radians();
        perspective.near = if me.is_some_and(|me| me.cockpit.is_none()) { NEAR_M } else { CHASE_NEAR_M };
    }
}

pub fn place(
    camera_view: Res<CameraView>,
    mut last_origin: Local<DVec3>,
    mut placed: Query<(Ref<WorldPosition>, &mut Transform)>,
) {
    let has_shifted = std::mem::replace(&mut *last_origin, camera_view.origin) != camera_view.origin;
    for (place, mut transform) in placed.iter_mut().filter(|(place, _)| has_shifted || place.is_changed()) {
        transform.translation = (place.0 - camera_view.origin).as_vec3();
    }
}
