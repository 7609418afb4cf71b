//! Server-driven bodies, which take their inputs from the server in place of their owners.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::world::World;
use crate::base::{NetId, Tick};
use crate::codec::TypeIndex;
use crate::schema::{Schema, ServerControl};
use crate::sim::presses;
use crate::value::View;

/// One type of input that the server is giving a body.
pub(crate) struct HeldInput {
    pub input: TypeIndex,
    /// The component type of the input's [`ServersInput`].
    pub component: TypeIndex,
    pub words: Vec<i64>,
    /// The first tick that used this input. Its presses count only on that tick.
    pub used_on: Option<Tick>,
}

pub(crate) struct Driver {
    pub control: ServerControl,
    pub held: SmallVec<[HeldInput; 1]>,
}

impl Driver {
    /// Replaces the input of one type, keeping the presses that no tick has used.
    pub fn hold(&mut self, [input, component]: [TypeIndex; 2], words: &mut Vec<i64>, schema: &Schema) {
        let Some(held) = self.held.iter_mut().find(|held| held.input == input) else {
            return self.held.push(HeldInput { input, component, words: words.clone(), used_on: None });
        };
        if held.used_on.take().is_none() {
            presses::carry_over(schema[input].shape(View::Others), &held.words, words);
        }
        held.words.clone_from(words);
    }
}

#[derive(Default)]
pub(crate) struct Drivers(pub BTreeMap<NetId, Driver>);

impl Drivers {
    /// Forgets the bodies whose control returns to their owners on `tick`, and those that are despawned.
    pub fn end_expired(&mut self, tick: Tick, world: &mut World, schema: &Schema) {
        self.0.retain(|&body, Driver { control, held }| {
            let is_over = control.until.is_some_and(|until| until <= tick);
            for component in held.iter().map(|held| held.component).chain(schema.control).filter(|_| is_over) {
                world.remove(body, (component, &schema[component]), tick).ok();
            }
            !is_over && world.contains(body)
        });
    }
}
