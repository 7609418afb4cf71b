//! Drawing models afresh in each frame. Entities are kept from frame to frame, by design.

use bevy::mesh::MeshTag;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use tradelane::Pose;

use super::lens::Lens;
use super::models::{Design, Models};

struct Appearance {
    pose: Pose,
    within: Transform,
    shine: MeshTag,
}

#[derive(Default)]
struct Troupe {
    wanted: Vec<Appearance>,
    entities: Vec<Entity>,
}

/// What is to be drawn in this frame.
#[derive(Resource, Default)]
pub struct Cast(HashMap<Design, Troupe>);

impl Cast {
    /// `within` is in the axes of `pose`.
    pub fn add(&mut self, design: Design, pose: &Pose, within: Transform, shine: &MeshTag) {
        self.0.entry(design).or_default().wanted.push(Appearance { pose: *pose, within, shine: shine.clone() });
    }
}

pub fn stage(
    mut commands: Commands,
    (mut cast, lens): (ResMut<Cast>, Res<Lens>),
    mut models: Models,
    mut actors: Query<(&mut Transform, &mut MeshTag)>,
) {
    for (&design, Troupe { wanted, entities }) in &mut cast.0 {
        entities.drain(wanted.len().min(entities.len())..).for_each(|spare| commands.entity(spare).despawn());
        for (place, Appearance { pose, within, shine }) in wanted.drain(..).enumerate() {
            let near = Transform::from_translation((pose.position - lens.origin).as_vec3());
            let wanted = near.with_rotation(pose.rotation.as_quat().normalize()) * within;
            match entities.get(place).and_then(|&entity| actors.get_mut(entity).ok()) {
                Some((mut transform, mut tag)) => _ = (transform.set_if_neq(wanted), tag.set_if_neq(shine)),
                None => entities.push(commands.spawn((models.get(design), wanted, shine)).id()),
            }
        }
    }
}
