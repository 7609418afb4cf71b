//! The interpolated or predicted values that a frame draws.

use std::ops::Deref;
use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryFilter;

use crate::base::entities::NetEntity;
use crate::base::mapping::{Blended, Comparable};
use crate::base::markers::{Appeared, Replicated};
use crate::endpoint::client::NetClient;

/// The value of an interpolated or predicted `T` to [draw](tradelane::Client::drawn) in this frame. The value is up to
/// date from `Update` on, and is marked as changed only when it differs.
///
/// `Drawn<T>` is inserted when the entity appears, so observe its `Add` to give the entity its looks. On an entity that
/// is not replicated, such as one that was torn away, the value follows `T`. A headless server has no `Drawn<T>`, and
/// an entity that was never replicated has no `Drawn<Transform>`.
#[derive(Component, Debug, PartialEq)]
#[doc(alias = "interpolation", alias = "interpolated", alias = "smoothing")]
pub struct Drawn<T: Comparable>(T);

impl<T: Comparable> Deref for Drawn<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Has an entity drawn with its newest values.
#[derive(Component)]
pub(crate) struct Undelayed {
    pub until: Duration,
}

type DrawData<T> = (
    Entity,
    Option<&'static Appeared>,
    Option<&'static T>,
    Option<&'static mut Drawn<T>>,
    Option<&'static NetEntity>,
    (Has<Replicated>, Has<Undelayed>),
);
type Drawables<T, F> = Or<((With<T>, F), With<Drawn<T>>)>;

/// `F` selects the entities that get a `Drawn`.
pub(crate) fn draw<M: Blended, F: QueryFilter>(
    mut commands: Commands,
    client: Option<Res<NetClient>>,
    mut drawables: Query<DrawData<M::Component>, Drawables<M::Component, F>>,
    mut next: Local<Option<M::Component>>,
) {
    let scene = client.as_ref().map(|client| client.drawn()).unwrap_or_default();
    let next = next.get_or_insert_with(M::default_value);
    for (entity, appeared, own, drawn, id, (is_replicated, is_undelayed)) in &mut drawables {
        // A host draws its own entities from their first tick, before its client has heard of them.
        let id_in_scene = appeared.map(|appeared| appeared.0).or(id.filter(|_| is_replicated).map(NetEntity::id));
        let read = |value: &mut M::Component| match (id_in_scene, own) {
            (_, Some(own)) if is_undelayed || (id_in_scene.is_none() && id.is_none() && !is_replicated) => {
                value.clone_from(own);
                true
            }
            (Some(id), _) => M::edit(value, |wire| scene.get_into(id, wire)),
            (None, _) => false,
        };
        let Some(mut drawn) = drawn else {
            let mut first = own.cloned().unwrap_or_else(M::default_value);
            if read(&mut first) {
                commands.entity(entity).try_insert(Drawn(first));
            }
            continue;
        };
        next.clone_from(&drawn.0);
        if !read(next) {
            commands.entity(entity).try_remove::<Drawn<M::Component>>();
        } else if *next != drawn.0 {
            std::mem::swap(next, &mut drawn.0);
        }
    }
}
