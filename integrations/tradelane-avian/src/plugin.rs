//! What the plugins for 2D and 3D both do.

use bevy_app::App;
use bevy_transform::components::Transform;
use tradelane_bevy::{PostSimulate, ReplicateApp};

use crate::bodies::{self, Body};
use crate::{collisions, mismatch, setup};

pub fn build<B: Body>(app: &mut App) {
    bodies::add::<B>(app);
    setup::add::<B>(app);
    collisions::add::<B>(app);
    mismatch::add::<B>(app);
    B::add_systems(app);
}

/// Panics if the game's set-up would be predicted wrongly.
pub fn finish<B: Body>(app: &App) {
    let [prepare, ..] = B::sets();
    let is_replayed =
        app.get_schedule(PostSimulate).is_some_and(|schedule| schedule.graph().system_sets.get_key(prepare).is_some());
    assert!(is_replayed, "a rollback could not replay the physics: add avian as `PhysicsPlugins::new(PostSimulate)`");
    assert!(
        !app.is_replicated::<Transform>(),
        "the server's `Transform` would overwrite predicted bodies: do not register it. The physics plugin sends those of bodies \
         and colliders, and of any entity that has `SendTransform`"
    );
}
