//! What the binding cannot do for a game, and says so in the log.

use std::io::Read;

use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time, Virtual};
use bevy_transform::components::Transform;

use crate::party::*;
use tradelane_bevy::*;

/// The errors that are logged on this thread while `run` runs. They must fit in a pipe's buffer.
fn errors_of(run: impl FnOnce()) -> Vec<String> {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::ERROR);
    tracing::subscriber::with_default(logger.with_writer(std::sync::Mutex::new(writer)).finish(), run);
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    text.lines().map(str::to_string).collect()
}

#[track_caller]
fn assert_one_error(party: &mut Party, words: &str) {
    let errors = errors_of(|| party.wait(3.0));
    assert!(matches!(&errors[..], [only] if only.contains(words)), "{errors:?}");
}

#[test]
fn a_transform_that_is_moved_by_a_parent_which_clients_lack_is_reported_once() {
    let mut party = Party::hosted(60, |app| _ = app.replicate::<Transform>());
    let scene = party.server().world_mut().spawn(Transform::IDENTITY).id();
    let folder = party.server().world_mut().spawn(ChildOf(scene)).id();
    let cart = party.spawn((Transform::from_xyz(1.0, 0.0, 0.0), ChildOf(folder)));
    party.spawn((Transform::IDENTITY, ChildOf(cart)));
    assert_eq!(errors_of(|| party.wait(3.0)), [""; 0]);

    party.server().world_mut().entity_mut(scene).insert(Transform::from_xyz(5.0, 0.0, 0.0));
    assert_one_error(&mut party, &format!("{cart} is in the wrong place on clients"));
}

#[test]
fn scaling_the_time_of_a_running_game_is_reported_once() {
    let mut party = Party::hosted(60, |_| {});
    party.server().world_mut().resource_mut::<Time<Virtual>>().set_relative_speed(0.5);
    assert_one_error(&mut party, "for slow motion");
}

#[test]
fn changing_the_timestep_of_a_running_game_is_reported_once() {
    let mut party = Party::hosted(60, |_| {});
    party.server().world_mut().resource_mut::<Time<Fixed>>().set_timestep_hz(20.0);
    assert_one_error(&mut party, "keeps its server's tick rate");
}

#[test]
fn a_hosts_write_over_movement_that_is_not_drawn_yet_is_reported_unless_it_is_a_teleport() {
    #[derive(Resource, Clone, Copy)]
    enum Write {
        OtherAxis,
        Teleport,
        Shove,
    }

    fn write(mut commands: Commands, write: If<Res<Write>>, mut body: Single<(Entity, &mut Transform)>) {
        match **write {
            Write::OtherAxis => body.1.translation.y += 1.0,
            Write::Teleport => {
                body.1.translation.x = 0.0;
                commands.mark_teleport(body.0);
            }
            Write::Shove => body.1.translation.x += 1.0,
        }
        commands.remove_resource::<Write>();
    }

    let mut party = Party::hosted(144, |app| {
        let slide = |mut body: Single<&mut Transform>| body.translation.x += 0.1;
        app.interpolate::<Transform>().add_systems(bevy_app::FixedUpdate, slide).add_systems(bevy_app::Update, write);
    });
    // A rotation that a game keeps turning drifts from unit length.
    party.spawn(Transform::from_rotation(bevy_math::Quat::IDENTITY * 0.99999));
    party.wait(1.0);
    for harmless in [Write::OtherAxis, Write::Teleport] {
        party.server().insert_resource(harmless);
        assert_eq!(errors_of(|| party.wait(1.0)), [""; 0]);
    }
    party.server().insert_resource(Write::Shove);
    assert_one_error(&mut party, "mark_teleport");
}
