//! Where to draw an entity, through any parents and relative to a floating origin.

use bevy_ecs::prelude::*;
use tradelane::{NearPose, Origin, Pose, Posed};

use super::drawn::Drawn;
use crate::base::mapping::Drawable;
use crate::base::markers::Appeared;
use crate::endpoint::client::NetClient;

/// The point that each [`DrawnPose`] is relative to. The game moves the origin to keep it near the camera.
#[derive(Resource, Clone, Copy, Debug, Default)]
#[doc(alias = "floating origin", alias = "origin rebasing")]
pub struct DrawOrigin {
    current: Origin,
    /// The next origin, which takes effect when the next frame is drawn, so that one frame never has two origins.
    pub wanted: Origin,
}

impl DrawOrigin {
    /// The origin that this frame's poses use. The resource is marked as changed when this origin moves.
    pub fn get(&self) -> Origin {
        self.current
    }
}

/// Where to draw a [posed](crate::ReplicateApp::posed) entity in this frame, through any parents that the entity is
/// attached to. The component is absent while a parent is absent. Put `near` in a `Transform` that has no `ChildOf`.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias = "interpolation", alias = "transform")]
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
