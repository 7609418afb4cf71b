//! The inputs of a listen server's own player, which reach the next tick without crossing a link.

use std::collections::BTreeMap;

use crate::base::{NetId, Tick};
use crate::codec::TypeIndex;
use crate::messages::InputTarget;
use crate::schema::Schema;
use crate::sim::presses;
use crate::value::View;

#[derive(Default)]
struct Pending {
    words: Vec<i64>,
    used_on: Option<Tick>,
}

/// Each body's input, which serves one tick.
#[derive(Default)]
pub(crate) struct HostInputs(BTreeMap<(NetId, TypeIndex), Pending>);

impl HostInputs {
    /// Replaces a body's input, keeping the presses that no tick has used.
    pub fn set(&mut self, target: InputTarget, words: &mut Vec<i64>, schema: &Schema) {
        let pending = self.0.entry((target.entity, target.input)).or_default();
        if pending.used_on.take().is_none() && !pending.words.is_empty() {
            presses::carry_over(schema[target.input].shape(View::Others), &pending.words, words);
        }
        pending.words.clone_from(words);
    }

    /// The input to step with, or `None` for the default.
    pub fn take(&mut self, target: InputTarget, tick: Tick) -> Option<&[i64]> {
        let pending = self.0.get_mut(&(target.entity, target.input))?;
        (*pending.used_on.get_or_insert(tick) == tick).then_some(&pending.words)
    }

    pub fn retain(&mut self, keeps: impl Fn(NetId) -> bool) {
        self.0.retain(|&(body, _), _| keeps(body));
    }
}
