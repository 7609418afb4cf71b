//! Static scenery that is not replicated: the sky, the lanes' rings, the jump gate, the towns' pads, and the ship behind the menu.

use bevy::camera::visibility::NoFrustumCulling;
use bevy::math::{DQuat, DVec3};
use bevy::prelude::*;
use tradelane::Pose;
use tradelane_sandbox::{Form, JUMP_GATE, JUMP_GATE_RADIUS_M, Town, lanes};

use super::camera_view::{CameraView, MENU_EYE};
use super::draw_list::DrawList;
use super::models::{ModelId, Models};
use super::paint::light_tag;
use super::things;
use crate::game::LastFrame;

const RING_EVERY_M: f64 = 1250.0;
const RINGS_SEEN_WITHIN_M: f64 = 9000.0;
/// A pad behind the first row is drawn while a ship is this near to it.
const ON_PAD_M: f64 = 6.0;
/// The scale of the rings between a lane's gates.
const LESSER_RING: f64 = 0.8;

pub fn spawn_sky(mut commands: Commands, mut models: Models) {
    commands.spawn((models.get(ModelId::Sky), NoFrustumCulling));
}

pub fn show(
    last_frame: Res<LastFrame>,
    camera_view: Res<CameraView>,
    time: Res<Time<Real>>,
    mut draw_list: ResMut<DrawList>,
) {
    let day = light_tag(None, false);
    for lane in lanes() {
        let [start, end] = lane.gates;
        let (rotation, gaps) = (
            DQuat::from_rotation_arc(DVec3::Z, (end - start).normalize()),
            (start.distance(end) / RING_EVERY_M) as u32,
        );
        for ring in 0..=gaps {
            let pose = Pose { rotation, ..Pose::at(start.lerp(end, f64::from(ring) / f64::from(gaps))) };
            let radius_m = lane.gate_radius_m * if ring % gaps == 0 { 1.0 } else { LESSER_RING };
            if pose.position.distance(camera_view.eye.position) < RINGS_SEEN_WITHIN_M {
                draw_list.add(ModelId::Ring, &pose, Transform::from_scale(Vec3::splat(radius_m as f32)), &day);
            }
        }
    }
    if last_frame.picture.system.gate_to.is_some() && JUMP_GATE.distance(camera_view.eye.position) < RINGS_SEEN_WITHIN_M
    {
        // Three rings turn within each other, so that the gate is not taken for a lane's.
        for (axis, size) in [(DVec3::Z, 1.0), (DVec3::X, 0.9), (DVec3::Y, 0.8)] {
            let turn = DQuat::from_scaled_axis(DVec3::ONE * (1.0 - size) * time.elapsed_secs_f64());
            let pose = Pose { rotation: turn * DQuat::from_rotation_arc(axis, DVec3::X), ..Pose::at(JUMP_GATE) };
            draw_list.add(
                ModelId::Ring,
                &pose,
                Transform::from_scale(Vec3::splat((JUMP_GATE_RADIUS_M * size) as f32)),
                &day,
            );
        }
    }
    let ships = last_frame.picture.things.iter().filter(|thing| matches!(thing.form, Form::Ship { .. }));
    for (number, pad) in (0..Town::PADS).map(|number| (number, Town::nearest(camera_view.eye.position).pad(number))) {
        if number < Town::PADS_IN_A_ROW || ships.clone().any(|ship| ship.pose.position.distance(pad) < ON_PAD_M) {
            draw_list.add(ModelId::Pad, &Pose::at(pad.with_y(0.0)), Transform::IDENTITY, &day);
        }
    }
    if last_frame.picture.me.is_none() {
        let sway = (time.elapsed_secs_f64() * 0.6).sin();
        let rotation = DQuat::from_euler(EulerRot::YXZ, 2.35, 0.12, 0.45 + 0.1 * sway);
        let position = MENU_EYE + DVec3::new(-15.0, -2.2 + 0.25 * sway, -5.0);
        let pose = Pose { rotation, velocity: rotation * DVec3::NEG_Z * 110.0, ..Pose::at(position) };
        things::ship(&mut draw_list, &pose, false, &day, time.elapsed_secs());
    }
}
