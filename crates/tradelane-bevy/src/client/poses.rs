//! Where to draw an entity, through any parents and relative to a floating origin.

use bevy_ecs::prelude::*;
use tradelane::{NearPose, Origin, Pose, Posed};

use super::drawn::{Drawable, Drawn};
use crate::base::markers::Appeared;
use crate::endpoint::client::NetClient;

/// The point that each [`DrawnPose`] is relative to. The game moves it, to keep it near the camera.
#[derive(Resource, Clone, Copy, Debug, Default)]
pub struct DrawOrigin {
    current: Origin,
    /// It takes effect when the next frame is drawn, so that one frame never has two.
    pub wanted: Origin,
}

impl DrawOrigin {
    /// The one that this frame's poses use. The resource is marked as changed when that moves.
    pub fn get(&self) -> Origin {
        self.current
    }
}

/// Where a [posed](crate::ReplicateApp::posed) entity is to be drawn in this frame, through any parents that it is
/// attached to. It is absent while one of those is. Put `near` in a `Transform` that has no `ChildOf`.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DrawnPose {
    /// In the world.
    pub world: Pose,
    /// Relative to the [`DrawOrigin`].
    pub near: NearPose,
}

pub(crate) fn move_origin(mut origin: ResMut<DrawOrigin>) {
    if origin.current != origin.wanted {
        origin.current = origin.wanted;
    }
}

type DrawData<T> = (Entity, &'static Drawn<T>, Option<&'static Appeared>, Option<&'static mut DrawnPose>);

pub(crate) fn draw<T: Drawable + Posed>(
    mut commands: Commands,
    (client, origin): (Option<Res<NetClient>>, Res<DrawOrigin>),
    mut drawables: Query<DrawData<T>>,
    mut undrawn: RemovedComponents<Drawn<T>>,
) {
    undrawn.read().filter(|&entity| !drawables.contains(entity)).for_each(|entity| {
        commands.get_entity(entity).map(|mut entity| _ = entity.try_remove::<DrawnPose>()).ok();
    });
    let scene = client.as_ref().map(|client| client.drawn()).unwrap_or_default();
    for (entity, drawn, appeared, old) in &mut drawables {
        let world = appeared.map_or_else(|| scene.in_world(&drawn.pose()), |&Appeared(id)| scene.pose(id));
        match (world.map(|world| DrawnPose { world, near: origin.current.locate(&world) }), old) {
            (Some(new), Some(mut old)) => _ = old.set_if_neq(new),
            (Some(new), None) => _ = commands.entity(entity).try_insert(new),
            (None, Some(_)) => _ = commands.entity(entity).try_remove::<DrawnPose>(),
            (None, None) => {}
        }
    }
}
