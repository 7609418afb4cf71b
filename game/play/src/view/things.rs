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
use super::cast::Cast;
use super::figures::{Limb, Outfit, posture};
use super::lens::Lens;
use super::models::Design;
use super::paint::shine;
use super::vessels::NOZZLE_Z;
use crate::art::rgb;
use crate::game::Shown;

const SWING: Duration = Duration::from_millis(220);
const FLASH: Duration = Duration::from_millis(200);
/// A figure whose shoulders are nearer than this would fill the view.
const INSIDE_M: f64 = 0.6;
/// The own hand is drawn this small and near, so that it never sinks into a wall.
const HAND_SCALE: f32 = 0.25;

/// What is remembered of an entity from frame to frame.
#[derive(Default)]
pub struct Memory {
    swung_at: Option<Duration>,
    hurt_at: Option<Duration>,
    soundness: f32,
    seen_at: Duration,
}

impl Memory {
    /// From 0 to 1 during a swing, and otherwise 0.
    fn swing(&self) -> f32 {
        self.swung_at.map(|at| (self.seen_at - at).div_duration_f32(SWING)).filter(|&share| share < 1.0).unwrap_or(0.0)
    }

    /// Returns whether it has just been hurt.
    fn follow(&mut self, form: &Form, now: Duration) -> bool {
        let soundness = match form {
            Form::Person(person) => person.health.points(),
            Form::Ship(armour) | Form::Patrol(armour) => armour.hull + armour.shield,
            _ => 0.0,
        };
        if soundness < std::mem::replace(&mut self.soundness, soundness) {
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
    (shown, lens, time): (Res<Shown>, Res<Lens>, Res<Time<Real>>),
    mut cast: ResMut<Cast>,
    mut memories: Local<HashMap<NetId, Memory>>,
) {
    let (now, Some(me)) = (time.elapsed(), &shown.picture.me) else { return };
    for happening in &shown.happenings {
        if let &Happening::Swing(entity) = happening {
            // It starts a little way in, so that even one slow frame shows it.
            memories.entry(entity).or_default().swung_at = Some(now.saturating_sub(SWING / 6));
        }
    }
    for thing in &shown.picture.things {
        let memory = memories.entry(thing.entity).or_default();
        let tag = shine(thing.light, memory.follow(&thing.form, now));
        let is_small = matches!(thing.form, Form::Person(_) | Form::Prop(_) | Form::Loot(_));
        match &thing.form {
            Form::Person(person) if thing.entity == me.body && !me.health.is_dead() => {
                own_hand(&mut cast, (me, &lens.eye), person, memory.swing())
            }
            _ if is_small && thing.pose.position.distance(lens.eye.position) > view_m(&shown).max(100.0).into() => {}
            Form::Person(_) if thing.pose.point(DVec3::Y * 1.4).distance(lens.eye.position) < INSIDE_M => {}
            Form::Person(person) if person.character.mode == Mode::Seated => {}
            Form::Person(person) => figure(&mut cast, (&thing.pose, &tag), person, memory.swing()),
            _ => object(&mut cast, thing, &tag, now.as_secs_f32()),
        }
        shadow(&mut cast, thing);
    }
    memories.retain(|_, memory| memory.seen_at == now);
    if let Some(bounds) = me.pointed_at {
        let size = (bounds.max - bounds.min).as_vec3();
        cast.add(Design::Outline, &Pose::at(bounds.centre()), sized(size), &MeshTag(0));
    }
}

fn object(cast: &mut Cast, Thing { pose, form, entity, .. }: &Thing, tag: &MeshTag, seconds: f32) {
    let (design, within) = match form {
        Form::Ship(_) | Form::Patrol(_) => return ship(cast, pose, matches!(form, Form::Patrol(_)), tag, seconds),
        Form::Bolt => {
            let along = Quat::from_rotation_arc(Vec3::Z, pose.velocity.as_vec3().normalize_or(Vec3::Z));
            (
                Design::Spark(rgb(0xffb040)),
                sized([0.7, 0.7, 9.0]).with_rotation(pose.rotation.as_quat().conjugate() * along),
            )
        }
        Form::Prop(PropShape::Ball { radius_m }) => (Design::Ball, sized([*radius_m as f32 * 2.0; 3])),
        Form::Prop(PropShape::Crate { half_size }) => (Design::Crate, sized(half_size.as_vec3() * 2.0)),
        Form::Loot(item) => {
            let (design, phase) = (Design::of(item), seconds * 1.5 + crate::art::speck(entity) * TAU);
            let size = sized([if let Design::Block(_) = design { 0.28 } else { 0.5 }; 3]);
            (
                design,
                size.with_translation(Vec3::Y * (0.32 + 0.05 * phase.sin()))
                    .with_rotation(Quat::from_rotation_y(phase)),
            )
        }
        Form::Fixture(Model::Lift) => (Design::Lift, Transform::IDENTITY),
        Form::Fixture(Model::Turret) => (Design::Turret, Transform::IDENTITY),
        Form::Station => (Design::Station, Transform::IDENTITY),
        Form::Fixture(Model::Creature) | Form::Person(_) | Form::Prop(_) => return,
    };
    cast.add(design, pose, within, tag);
}

pub fn ship(cast: &mut Cast, pose: &Pose, is_patrol: bool, tag: &MeshTag, seconds: f32) {
    cast.add(Design::Ship { is_patrol }, pose, Transform::IDENTITY, tag);
    let speed = pose.velocity.dot(pose.rotation * DVec3::NEG_Z) as f32;
    if speed > 2.0 {
        let length = 6.0 * speed / (speed + 120.0) * (1.0 + 0.08 * (seconds * 43.0).sin());
        cast.add(Design::Flames, pose, sized([1.0, 1.0, length]).with_translation(Vec3::Z * NOZZLE_Z), tag);
    }
}

/// An item in the fist at the end of an arm.
fn gripped(design: Design) -> Transform {
    match design {
        Design::Sprite(sprite) => {
            let upright = if sprite == crate::art::Sprite::Pick { FRAC_PI_4 } else { 0.0 };
            let rotation =
                Quat::from_rotation_x(-FRAC_PI_2) * Quat::from_rotation_y(FRAC_PI_2) * Quat::from_rotation_z(upright);
            sized([0.55; 3]).with_rotation(rotation).with_translation(vec3(0.0, -0.52, -0.18))
        }
        _ => sized([0.3; 3]).with_rotation(Quat::from_rotation_x(-FRAC_PI_2)).with_translation(vec3(0.0, -0.62, -0.1)),
    }
}

fn figure(cast: &mut Cast, (pose, tag): (&Pose, &MeshTag), Person { name, character, held, .. }: &Person, swing: f32) {
    let (limbs, outfit) = (posture(character, swing, held.is_some()), Outfit::of(name.as_deref()));
    limbs.iter().for_each(|&(limb, place)| cast.add(Design::Limb(limb, outfit), pose, place, tag));
    if let Some(design) = held.as_ref().map(Design::of) {
        cast.add(design, pose, limbs[5].1 * gripped(design), tag);
    }
}

fn own_hand(cast: &mut Cast, (me, eye): (&Me, &Pose), Person { name, character, .. }: &Person, swing: f32) {
    if !matches!(character.mode, Mode::Walking | Mode::Ghost) {
        return;
    }
    let (strike, (sway, bob)) = ((swing * PI).sin(), (character.stride * TAU).sin_cos());
    let vigour = (character.velocity.with_y(0.0).length() as f32 / 5.0).min(1.0) * 0.015;
    let shoulder =
        vec3(0.72 + sway * vigour - strike * 0.12, -0.72 + bob.abs() * vigour + strike * 0.12, -0.62 - strike * 0.15);
    let rotation = Quat::from_rotation_y(0.25 + strike * 0.3) * Quat::from_rotation_x(1.85 - strike * 0.4);
    let arm = sized([HAND_SCALE; 3]) * Transform::from_translation(shoulder).with_rotation(rotation);
    let tag = shine(me.light, false);
    cast.add(Design::Limb(Limb::Arm, Outfit::of(name.as_deref())), eye, arm, &tag);
    if let Some(design) = me.bag.held().map(|(_, stack)| Design::of(&stack.item)) {
        cast.add(design, eye, arm * gripped(design), &tag);
    }
}

fn shadow(cast: &mut Cast, Thing { pose, ground, form, .. }: &Thing) {
    let (across_m, fades_by_m) = match form {
        Form::Person(person) if person.character.mode == Mode::Walking => (1.0, 4.0),
        Form::Ship(_) | Form::Patrol(_) => (9.5, 24.0),
        Form::Prop(_) => (1.8, 4.0),
        Form::Loot(_) => (0.5, 2.0),
        Form::Fixture(Model::Lift) => (8.0, 24.0),
        _ => return,
    };
    let Some(ground) = ground.filter(|ground| pose.position.y - ground.y < fades_by_m) else { return };
    let size = across_m * (1.0 - (pose.position.y - ground.y).max(0.0) / fades_by_m).sqrt();
    let flat = Pose { rotation: DQuat::IDENTITY, ..Pose::at(ground + DVec3::Y * 0.02) };
    cast.add(Design::Shadow, &flat, sized([size as f32; 3]), &MeshTag(0));
}
