//! What differs between Bevy 0.19 and 0.20.

use bevy_ecs::prelude::*;
#[cfg(feature = "bevy_0_20")]
pub(crate) use bevy_state::state::NextState::PendingIfDifferent;
#[cfg(not(feature = "bevy_0_20"))]
pub(crate) use bevy_state::state::NextState::PendingIfNeq as PendingIfDifferent;

#[cfg(not(feature = "bevy_0_20"))]
pub(crate) type OnInsert<'w, 't, T> = On<'w, 't, Insert, T>;
#[cfg(not(feature = "bevy_0_20"))]
pub(crate) type OnRemove<'w, 't, T> = On<'w, 't, Remove, T>;

#[cfg(feature = "bevy_0_20")]
pub(crate) type OnInsert<'w, 't, T> = On<'w, 't, Insert<T>>;
#[cfg(feature = "bevy_0_20")]
pub(crate) type OnRemove<'w, 't, T> = On<'w, 't, Remove<T>>;
