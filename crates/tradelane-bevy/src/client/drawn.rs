//! The interpolated or predicted values that a frame draws.

use std::ops::Deref;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use tradelane::Replicate;

use crate::base::entities::NetEntity;
use crate::base::markers::{Appeared, Replicated};
use crate::endpoint::client::NetClient;

/// What a component needs in order to be interpolated or predicted. Every type that qualifies implements this trait.
pub trait Drawable: Component<Mutability = Mutable> + Replicate + Default + Clone + PartialEq {}

impl<T: Component<Mutability = Mutable> + Replicate + Default + Clone + PartialEq> Drawable for T {}

/// The value of an interpolated or predicted `T` to [draw](tradelane::Client::drawn) in this frame. The value is up to
/// date from `Update` on, and is marked as changed only when it differs.
///
/// `Drawn<T>` is inserted when the entity appears, so observe its `Add` to give the entity its looks. On an entity that
/// is not replicated, such as one that was torn away, the value follows `T`. A headless server has no `Drawn<T>`.
#[derive(Component, Debug, PartialEq)]
#[doc(alias = "interpolation", alias = "interpolated", alias = "smoothing")]
pub struct Drawn<T: Drawable>(T);

impl<T: Drawable> Deref for Drawn<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

type DrawData<T> = (
    Entity,
    Option<&'static Appeared>,
    Option<&'static T>,
    Option<&'static mut Drawn<T>>,
    Has<NetEntity>,
    Has<Replicated>,
);
type HasEither<T> = Or<(With<T>, With<Drawn<T>>)>;

pub(crate) fn draw<T: Drawable>(
    mut commands: Commands,
    client: Option<Res<NetClient>>,
    mut drawables: Query<DrawData<T>, HasEither<T>>,
    mut next: Local<T>,
) {
    let scene = client.as_ref().map(|client| client.drawn()).unwrap_or_default();
    for (entity, appeared, own, drawn, has_id, is_replicated) in &mut drawables {
        let read = |value: &mut T| match (appeared, own) {
            (Some(&Appeared(id)), _) => scene.get_into(id, value),
            (None, Some(own)) if !has_id && !is_replicated => {
                value.clone_from(own);
                true
            }
            (None, _) => false,
        };
        let Some(mut drawn) = drawn else {
            let mut first = T::default();
            if read(&mut first) {
                commands.entity(entity).try_insert(Drawn(first));
            }
            continue;
        };
        next.clone_from(&drawn.0);
        if !read(&mut next) {
            commands.entity(entity).try_remove::<Drawn<T>>();
        } else if *next != drawn.0 {
            std::mem::swap(&mut *next, &mut drawn.0);
        }
    }
}
