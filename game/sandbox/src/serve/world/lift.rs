//! A platform beside the spawn that rises and sinks, and takes along whoever steps on it.

use std::f64::consts::TAU;

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{AttachedTo, Pose, Posed};
use tradelane_bevy::{BodyCommands, NetEntity, NetServer, Replicated};
use tradelane_kit::glam::{DVec2, DVec3};
use tradelane_kit::{Character, CharacterCommand, Deck, Fixture, Mode};

use super::seen_within;
use crate::rules::Model;

pub const FOOT: DVec3 = DVec3::new(20.0, 0.1, 0.0);
const RISE_M: f64 = 12.0;
const ROUND_TRIP_S: f64 = 16.0;
const SEEN_WITHIN_M: f64 = 200.0;

#[derive(Component)]
pub struct Lift;

pub fn plugin(app: &mut App) {
    let deck = Deck { height_m: 0.0, half_size: DVec2::splat(3.0), has_rails: false };
    app.world_mut().spawn((Replicated, Lift, Model::Lift, Fixture(Pose::at(FOOT)), deck, seen_within(SEEN_WITHIN_M)));
}

pub fn run(server: Res<NetServer>, mut lift: Single<&mut Fixture, With<Lift>>) {
    let (sin, cos) = (server.clocks().game.as_secs_f64() / ROUND_TRIP_S * TAU).sin_cos();
    lift.0.position = FOOT + DVec3::Y * RISE_M * (1.0 - cos) / 2.0;
    lift.0.velocity = DVec3::Y * RISE_M * sin / 2.0 * TAU / ROUND_TRIP_S;
}

pub fn take_aboard(
    mut commands: Commands,
    lift: Single<(&NetEntity, &Fixture, &Deck), With<Lift>>,
    characters: Query<(Entity, &Character)>,
) {
    let (id, Fixture(pose), deck) = *lift;
    for (entity, character) in &characters {
        let is_loose = character.parent == AttachedTo::NOTHING && character.mode == Mode::Walking;
        if is_loose && deck.is_under(pose.take_aboard(id.id(), &character.pose()).position) {
            commands.command_body(entity, CharacterCommand::Board(id.id()));
        }
    }
}
