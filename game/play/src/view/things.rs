//! Showing the picture's entities, and what is in the player's own hand.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI, TAU};
use std::time::Duration;

use bevy::math::{DQuat, DVec3};
use bevy::mesh::MeshTag;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use tradelane::{NetId, Pose};
use tradelane_kit::{Inventory, Mode, PropShape};
use tradelane_sandbox::{Form, Happening, Me, Model, Person, Thing};

use super::atmosphere::view_m;
use super::camera_view::CameraView;
use super::draw_list::DrawList;
use super::figures::{Limb, Outfit, posture};
use super::models::ModelId;
use super::paint::light_tag;
use super::ships::NOZZLE_Z;
use crate::art::{Sprite, rgb};
use crate::game::LastFrame;

const SWING: Duration = Duration::from_millis(220);
const FLASH: Duration = Duration::from_millis(200);
/// A figure whose shoulders are nearer than this would fill the view.
const INSIDE_M: f64 = 0.6;
/// The player's own hand is drawn this small and near, so that it never sinks into a wall.
const HAND_SCALE: f32 = 0.25;

/// What is remembered of an entity from frame to frame.
#[derive(Default)]
pub struct AnimationState {
    swung_at: Option<Duration>,
    hurt_at: Option<Duration>,
    hit_points: f32,
    seen_at: Duration,
}

impl AnimationState {
    /// From 0 to 1 during a swing, and otherwise 0.
    fn swing(&self) -> f32 {
        self.swung_at.map(|at| (self.seen_at - at).div_duration_f32(SWING)).filter(|&share| share < 1.0).unwrap_or(0.0)
    }

    /// Updates the state for this frame. Returns whether the entity has just been hurt.
    fn follow(&mut self, form: &Form, now: Duration) -> bool {
        let hit_points = match form {
            Form::Person(person) => person.health.points(),
            Form::Ship { armour, .. } | Form::Patrol(armour) => armour.hull + armour.shield,
            _ => 0.0,
        };
        if hit_points < std::mem::replace(&mut self.hit_points, hit_points) {
            self.hurt_at = Some(now);
        }
        self.seen_at = now;
        self.hurt_at.is_some_and(|at| now < at + FLASH)
    }
}

fn sized(size: impl Into<Vec3>) -> Transform {
    Transform::from_scale(size.into())
}

pub fn show(
    (last_frame, camera_view, time): (Res<LastFrame>, Res<CameraView>, Res<Time<Real>>),
    mut draw_list: ResMut<DrawList>,
    mut animations: Local<HashMap<NetId, AnimationState>>,
) {
    let (now, Some(me)) = (time.elapsed(), &last_frame.picture.me) else { return };
    for happening in &last_frame.happenings {
        if let &Happening::Swing(entity) = happening {
            // The swing starts a little way in, so that even one slow frame shows it.
            animations.entry(entity).or_default().swung_at = Some(now.saturating_sub(SWING / 6));
        }
    }
    for thing in &last_frame.picture.things {
        let animation = animations.entry(thing.entity).or_default();
        let tag = light_tag(thing.light, animation.follow(&thing.form, now));
        let is_small = matches!(thing.form, Form::Person(_) | Form::Prop(_) | Form::Loot(_));
        match &thing.form {
            Form::Person(person) if thing.entity == me.body && !me.health.is_dead() => {
                own_hand(&mut draw_list, (me, &camera_view.eye), person, animation.swing())
            }
            _ if is_small
                && thing.pose.position.distance(camera_view.eye.position) > view_m(&last_frame).max(100.0).into() => {}
            Form::Person(_) if thing.pose.point(DVec3::Y * 1.4).distance(camera_view.eye.position) < INSIDE_M => {}
            Form::Person(person) if person.character.mode == Mode::Seated => {}
            Form::Person(person) => figure(&mut draw_list, (&thing.pose, &tag), person, animation.swing()),
            _ => object(&mut draw_list, thing, &tag, now.as_secs_f32()),
        }
        shadow(&mut draw_list, thing);
    }
    animations.retain(|_, animation| animation.seen_at == now);
    if let Some(bounds) = me.pointed_at {
        let size = (bounds.max - bounds.min).as_vec3();
        draw_list.add(ModelId::Outline, &Pose::at(bounds.centre()), sized(size), &MeshTag(0));
    }
}

fn object(draw_list: &mut DrawList, Thing { pose, form, entity, .. }: &Thing, tag: &MeshTag, seconds: f32) {
    let (model_id, within) = match form {
        Form::Ship { .. } | Form::Patrol(_) => {
            return ship(draw_list, pose, matches!(form, Form::Patrol(_)), tag, seconds);
        }
        Form::Bolt => {
            let along = Quat::from_rotation_arc(Vec3::Z, pose.velocity.as_vec3().normalize_or(Vec3::Z));
            (
                ModelId::Spark(rgb(0xffb040)),
                sized([0.7, 0.7, 9.0]).with_rotation(pose.rotation.as_quat().conjugate() * along),
            )
        }
        Form::Prop(PropShape::Ball { radius_m }) => (ModelId::Ball, sized([*radius_m as f32 * 2.0; 3])),
        Form::Prop(PropShape::Crate { half_size }) => (ModelId::Crate, sized(half_size.as_vec3() * 2.0)),
        Form::Loot(item) => {
            let (model_id, phase) = (ModelId::of(item), seconds * 1.5 + crate::art::hash_noise(entity) * TAU);
            let size = sized([if let ModelId::Block(_) = model_id { 0.28 } else { 0.5 }; 3]);
            (
                model_id,
                size.with_translation(Vec3::Y * (0.32 + 0.05 * phase.sin()))
                    .with_rotation(Quat::from_rotation_y(phase)),
            )
        }
        Form::Fixture(Model::Lift) => (ModelId::Lift, Transform::IDENTITY),
        Form::Fixture(Model::Turret) => (ModelId::Turret, Transform::IDENTITY),
        Form::Station => (ModelId::Station, Transform::IDENTITY),
        Form::Fixture(Model::Creature) | Form::Person(_) | Form::Prop(_) => return,
    };
    draw_list.add(model_id, pose, within, tag);
}

pub fn ship(draw_list: &mut DrawList, pose: &Pose, is_patrol: bool, tag: &MeshTag, seconds: f32) {
    draw_list.add(ModelId::Ship { is_patrol }, pose, Transform::IDENTITY, tag);
    let speed = pose.velocity.dot(pose.rotation * DVec3::NEG_Z) as f32;
    if speed > 2.0 {
        let length = 6.0 * speed / (speed + 120.0) * (1.0 + 0.08 * (seconds * 43.0).sin());
        draw_list.add(ModelId::Flames, pose, sized([1.0, 1.0, length]).with_translation(Vec3::Z * NOZZLE_Z), tag);
    }
}

/// An item in the fist at the end of an arm.
fn gripped(model_id: ModelId) -> Transform {
    match model_id {
        ModelId::Sprite(sprite) => {
            let upright = if matches!(sprite, Sprite::Pick | Sprite::PowerPick) { FRAC_PI_4 } else { 0.0 };
            let rotation =
                Quat::from_rotation_x(-FRAC_PI_2) * Quat::from_rotation_y(FRAC_PI_2) * Quat::from_rotation_z(upright);
            sized([0.55; 3]).with_rotation(rotation).with_translation(vec3(0.0, -0.52, -0.18))
        }
        _ => sized([0.3; 3]).with_rotation(Quat::from_rotation_x(-FRAC_PI_2)).with_translation(vec3(0.0, -0.62, -0.1)),
    }
}

fn figure(
    draw_list: &mut DrawList,
    (pose, tag): (&Pose, &MeshTag),
    Person { name, character, held, .. }: &Person,
    swing: f32,
) {
    let (limbs, outfit) = (posture(character, swing, held.is_some()), Outfit::of(name.as_deref()));
    limbs.iter().for_each(|&(limb, place)| draw_list.add(ModelId::Limb(limb, outfit), pose, place, tag));
    if let Some(model_id) = held.as_ref().map(ModelId::of) {
        draw_list.add(model_id, pose, limbs[5].1 * gripped(model_id), tag);
    }
}

fn own_hand(draw_list: &mut DrawList, (me, eye): (&Me, &Pose), Person { name, character, .. }: &Person, swing: f32) {
    if !matches!(character.mode, Mode::Walking | Mode::Ghost) {
        return;
    }
    let (strike, (sway, bob)) = ((swing * PI).sin(), (character.stride * TAU).sin_cos());
    let vigour = (character.velocity.with_y(0.0).length() as f32 / 5.0).min(1.0) * 0.015;
    let shoulder =
        vec3(0.72 + sway * vigour - strike * 0.12, -0.72 + bob.abs() * vigour + strike * 0.12, -0.62 - strike * 0.15);
    let rotation = Quat::from_rotation_y(0.25 + strike * 0.3) * Quat::from_rotation_x(1.85 - strike * 0.4);
    let arm = sized([HAND_SCALE; 3]) * Transform::from_translation(shoulder).with_rotation(rotation);
    let tag = light_tag(me.light, false);
    draw_list.add(ModelId::Limb(Limb::Arm, Outfit::of(name.as_deref())), eye, arm, &tag);
    if let Some(model_id) = me.bag.held().map(|(_, stack)| ModelId::of(&stack.item)) {
        draw_list.add(model_id, eye, arm * gripped(model_id), &tag);
    }
}

fn shadow(draw_list: &mut DrawList, Thing { pose, ground, form, .. }: &Thing) {
    let (across_m, fades_by_m) = match form {
        Form::Person(person) if person.character.mode == Mode::Walking => (1.0, 4.0),
        Form::Ship { .. } | Form::Patrol(_) => (9.5, 24.0),
        Form::Prop(_) => (1.8, 4.0),
        Form::Loot(_) => (0.5, 2.0),
        Form::Fixture(Model::Lift) => (8.0, 24.0),
        _ => return,
    };
    let Some(ground) = ground.filter(|ground| pose.position.y - ground.y < fades_by_m) else { return };
    let size = across_m * (1.0 - (pose.position.y - ground.y).max(0.0) / fades_by_m).sqrt();
    let flat = Pose { rotation: DQuat::IDENTITY, ..Pose::at(ground + DVec3::Y * 0.02) };
    draw_list.add(ModelId::Shadow, &flat, sized([size as f32; 3]), &MeshTag(0));
}
