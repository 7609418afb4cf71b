//! Immediate-mode drawing of models. Bevy entities are pooled for each model, and reused from frame to frame.

use bevy::mesh::MeshTag;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use tradelane::Pose;

use super::camera_view::CameraView;
use super::models::{ModelId, Models};

struct ModelInstance {
    pose: Pose,
    within: Transform,
    light_tag: MeshTag,
}

#[derive(Default)]
struct ModelBatch {
    wanted: Vec<ModelInstance>,
    entities: Vec<Entity>,
}

/// What is to be drawn in this frame.
#[derive(Resource, Default)]
pub struct DrawList(HashMap<ModelId, ModelBatch>);

impl DrawList {
    /// Draws a model in this frame. `within` is in the axes of `pose`.
    pub fn add(&mut self, model_id: ModelId, pose: &Pose, within: Transform, light_tag: &MeshTag) {
        self.0.entry(model_id).or_default().wanted.push(ModelInstance {
            pose: *pose,
            within,
            light_tag: light_tag.clone(),
        });
    }
}

pub fn sync_entities(
    mut commands: Commands,
    (mut draw_list, camera_view): (ResMut<DrawList>, Res<CameraView>),
    mut models: Models,
    mut pooled: Query<(&mut Transform, &mut MeshTag)>,
) {
    for (&model_id, ModelBatch { wanted, entities }) in &mut draw_list.0 {
        entities.drain(wanted.len().min(entities.len())..).for_each(|spare| commands.entity(spare).despawn());
        for (place, ModelInstance { pose, within, light_tag }) in wanted.drain(..).enumerate() {
            let near = Transform::from_translation((pose.position - camera_view.origin).as_vec3());
            let wanted = near.with_rotation(pose.rotation.as_quat().normalize()) * within;
            match entities.get(place).and_then(|&entity| pooled.get_mut(entity).ok()) {
                Some((mut transform, mut tag)) => _ = (transform.set_if_neq(wanted), tag.set_if_neq(light_tag)),
                None => entities.push(commands.spawn((models.get(model_id), wanted, light_tag)).id()),
            }
        }
    }
}
