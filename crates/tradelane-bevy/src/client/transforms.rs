//! Smoothing `Transform`. It holds the drawn value from the end of a frame's ticks until the next frame starts, and the real
//! one during the ticks and while changes are sent.

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use bevy_transform::components::Transform;

use super::drawn::{Drawn, Undelayed};
use crate::base::entities::NetEntity;
use crate::base::mapping::Comparable;
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;

/// A part that the game writes outside the ticks is not smoothed for this long, which is longer than a host draws behind.
/// So a part that is moved in every frame is left alone.
const LEFT_ALONE_FOR: Duration = Duration::from_millis(200);
/// A `Transform`'s parts are the axes of its translation and of its scale, and its rotation.
const PARTS: usize = 7;
/// A drawn value may differ from the real one by this much through rounding alone.
const ROUNDING: f32 = 1e-3;

#[derive(Component, Default)]
pub(crate) struct Smoothing {
    /// The real value, while `Transform` has the smoothed one.
    real: Option<Transform>,
    smoothed: Transform,
    left_alone_until: [Duration; PARTS],
    /// The parent in the last frame, once there has been one.
    last_parent: Option<Option<Entity>>,
}

fn equal_parts(a: &Transform, b: &Transform) -> [bool; PARTS] {
    std::array::from_fn(|part| match part {
        0..3 => a.translation[part] == b.translation[part],
        3..6 => a.scale[part - 3] == b.scale[part - 3],
        _ => a.rotation == b.rotation,
    })
}

/// The parts of `chosen` that `takes` names, and the rest from `other`.
fn mix(takes: [bool; PARTS], chosen: &Transform, other: &Transform) -> Transform {
    let from = takes.map(|takes| if takes { chosen } else { other });
    Transform {
        translation: [0, 1, 2].map(|axis| from[axis].translation[axis]).into(),
        scale: [0, 1, 2].map(|axis| from[axis + 3].scale[axis]).into(),
        rotation: from[6].rotation,
    }
}

type Parented = (Entity, Option<&'static ChildOf>, &'static mut Smoothing, Option<&'static Undelayed>);

/// A new parent takes effect as it arrives, so its child is drawn with no delay until the delayed values are relative to it too.
pub(crate) fn follow_parents(
    mut commands: Commands,
    (time, client): (Res<Time<Real>>, Option<Res<NetClient>>),
    mut entities: Query<Parented>,
) {
    for (entity, link, mut smoothing, undelayed) in &mut entities {
        let parent = link.map(ChildOf::parent);
        if smoothing.last_parent.replace(parent).is_some_and(|last| last != parent) {
            let delay = client.as_ref().map(|client| client.prediction().view_delay).unwrap_or_default();
            commands.entity(entity).try_insert(Undelayed { until: time.elapsed() + delay + LEFT_ALONE_FOR });
        } else if undelayed.is_some_and(|undelayed| undelayed.until <= time.elapsed()) {
            commands.entity(entity).try_remove::<Undelayed>();
        }
    }
}

type Smoothed<T> = (&'static Drawn<T>, &'static mut Transform, &'static mut Smoothing);

/// The system that has `place` put each `Drawn<T>` in its entity's `Transform`.
pub(crate) fn smooth<T: Comparable>(place: fn(&T, &mut Transform)) -> impl FnMut(Res<Time<Real>>, Query<Smoothed<T>>) {
    move |time, mut entities| {
        for (drawn, mut transform, mut smoothing) in &mut entities {
            let (real, mut placed) = (*smoothing.real.get_or_insert(*transform), *transform);
            place(drawn, &mut placed);
            let smoothed = mix(smoothing.left_alone_until.map(|until| until <= time.elapsed()), &placed, &real);
            *transform.bypass_change_detection() = smoothed;
            // A physics engine may have put the real value in `GlobalTransform` during the ticks.
            if std::mem::replace(&mut smoothing.smoothed, smoothed) != smoothed || smoothed != real {
                transform.set_changed();
            }
        }
    }
}

fn is_about_equal(a: &Transform, b: &Transform) -> bool {
    a.translation.abs_diff_eq(b.translation, ROUNDING)
        && a.scale.abs_diff_eq(b.scale, ROUNDING)
        && [b.rotation, -b.rotation].into_iter().any(|rotation| a.rotation.abs_diff_eq(rotation, ROUNDING))
}

/// Reports a host's write, outside the ticks, to a part that the ticks are moving. If the game added to that part, it added to the
/// drawn value, and the movement that was not drawn yet is lost.
pub(crate) fn report_writes_over_movement(
    server: Option<Res<NetServer>>,
    entities: Query<(Entity, &NetEntity, &Transform, &Smoothing)>,
    mut has_reported: Local<bool>,
) {
    let Some(server) = server.filter(|_| !*has_reported) else { return };
    let loses_movement =
        |&(_, id, written, Smoothing { real, smoothed, .. }): &(_, &NetEntity, &Transform, &Smoothing)| {
            let Some(real) = real.filter(|_| written != smoothed && !server.has_teleported(id.0)) else { return false };
            let kept = mix(equal_parts(written, smoothed), &real, smoothed);
            !is_about_equal(&kept, &real)
        };
    if let Some((entity, ..)) = entities.iter().find(loses_movement) {
        *has_reported = true;
        tracing::error!(
            "the `Transform` of {entity} moves in the ticks, and is also written in `Update`, where a host has the drawn value: \
             write it in `FixedUpdate` or `Simulate`, or call `commands.mark_teleport` if this puts it in a new place"
        );
    }
}

/// Puts the real values back, except in the parts that the game has written since.
pub(crate) fn unsmooth(time: Res<Time<Real>>, mut entities: Query<(&mut Transform, &mut Smoothing)>) {
    for (mut transform, mut smoothing) in &mut entities {
        let Some(real) = smoothing.real.take() else { continue };
        let is_unwritten = equal_parts(&transform, &smoothing.smoothed);
        *transform.bypass_change_detection() = mix(is_unwritten, &real, &transform);
        for (until, _) in
            smoothing.left_alone_until.iter_mut().zip(is_unwritten).filter(|&(_, is_unwritten)| !is_unwritten)
        {
            *until = time.elapsed() + LEFT_ALONE_FOR;
        }
    }
}
