//! Smoothing `Transform`. It holds the drawn value from the end of a frame's ticks until the next frame starts, and the real
//! one during the ticks and while changes are sent.

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use bevy_transform::components::Transform;

use super::drawn::Drawn;
use crate::base::mapping::Comparable;

/// A field that the game writes outside the ticks is not smoothed for this long, which is longer than a host draws behind.
/// So a field that is moved in every frame is left alone.
const LEFT_ALONE_FOR: Duration = Duration::from_millis(200);

#[derive(Component, Default)]
pub(crate) struct Smoothing {
    /// The real value, while `Transform` has the smoothed one.
    real: Option<Transform>,
    smoothed: Transform,
    /// For the translation, the rotation and the scale.
    left_alone_until: [Duration; 3],
}

fn equal_fields(a: &Transform, b: &Transform) -> [bool; 3] {
    [a.translation == b.translation, a.rotation == b.rotation, a.scale == b.scale]
}

/// The fields of `chosen` that `takes` names, and the rest from `other`.
fn mix(takes: [bool; 3], chosen: &Transform, other: &Transform) -> Transform {
    let [translation, rotation, scale] = takes.map(|takes| if takes { chosen } else { other });
    Transform { translation: translation.translation, rotation: rotation.rotation, scale: scale.scale }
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
            if std::mem::replace(&mut smoothing.smoothed, smoothed) != smoothed {
                transform.set_changed();
            }
        }
    }
}

/// Puts the real values back, except in the fields that the game has written since.
pub(crate) fn unsmooth(time: Res<Time<Real>>, mut entities: Query<(&mut Transform, &mut Smoothing)>) {
    for (mut transform, mut smoothing) in &mut entities {
        let Some(real) = smoothing.real.take() else { continue };
        let is_unwritten = equal_fields(&transform, &smoothing.smoothed);
        *transform.bypass_change_detection() = mix(is_unwritten, &real, &transform);
        for (until, _) in
            smoothing.left_alone_until.iter_mut().zip(is_unwritten).filter(|&(_, is_unwritten)| !is_unwritten)
        {
            *until = time.elapsed() + LEFT_ALONE_FOR;
        }
    }
}
