//! The server's state that a prediction starts from, and is checked against.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::prediction::{Confirmed, InputHistory};
use super::replicas::Replicas;
use crate::base::{NetId, Tick};
use crate::codec::TypeIndex;
use crate::schema::{MotionState, Schema, ServerControl};

/// The server's newest state of a component. A resting entity that was not sent counts as confirmed up to `quiet`.
pub(super) fn confirmed<'a>(
    (entity, component): (NetId, TypeIndex),
    quiet: Tick,
    (replicas, inputs, schema): (&'a Replicas, &InputHistory, &Schema),
) -> Option<Confirmed<'a>> {
    let shown = replicas.get(entity).filter(|shown| !shown.is_local || entity.is_provisional())?;
    let (words, motion) = (shown.latest.state.get(component)?, MotionState::of(&shown.latest.state, schema));
    // A body that is given inputs is sent in every round, so for it silence means loss and not rest.
    let is_quiet = !(motion.is_moving || shown.is_local || inputs.last_recorded(entity).is_some());
    let tick = if is_quiet { shown.as_of.max(quiet) } else { shown.as_of };
    let is_driven = shown.is_owned() && ServerControl::of(&shown.latest.state, schema).is_some();
    let teleports = (!shown.is_local).then_some(motion.teleports);
    let relayed = shown.latest.state.components().filter(|&(other, _)| schema[other].declared.is_relayed_input);
    let relayed_inputs = relayed.fold(0, |digest, (_, words)| FxBuildHasher.hash_one((digest, words)));
    Some(Confirmed { tick, words, view: shown.latest.view, teleports, is_driven, relayed_inputs })
}
