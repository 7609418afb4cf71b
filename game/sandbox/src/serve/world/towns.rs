//! Which towns have people in them, and where the next one starts.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use tradelane_kit::glam::DVec3;

use super::players::Whereabouts;
use crate::rules::town::Town;

/// A player this near to a town's centre is in it.
const OUTSKIRTS_M: f64 = 250.0;
const SPAWN_RING_M: f64 = 5.0;
/// The golden angle, which spreads any number of players evenly round the ring.
const SPAWN_STEP_RAD: f64 = 2.399_963;

#[derive(Resource)]
pub struct Towns {
    /// A newcomer passes over a town that has this many.
    size: usize,
    /// Of the first town, and of any other that has someone.
    people: BTreeMap<Town, usize>,
    spawned: u32,
}

impl Towns {
    pub fn new(size: u16) -> Self {
        Self { size: size.max(1).into(), people: [(Town::FIRST, 0)].into(), spawned: 0 }
    }

    pub fn alive(&self) -> impl Iterator<Item = Town> {
        self.people.keys().copied()
    }

    pub fn is_alive(&self, town: Town) -> bool {
        self.people.contains_key(&town)
    }

    /// In the first town that has room.
    pub fn place_for_newcomer(&mut self) -> DVec3 {
        let has_room = |town: &Town| self.people.get(town).is_none_or(|&count| count < self.size);
        self.place_in(Town::all().find(has_room).expect("the towns never end"))
    }

    /// In the nearest town if that is alive, or else as for a newcomer.
    pub fn place_near(&mut self, position: DVec3) -> DVec3 {
        match Town::nearest(position) {
            town if self.is_alive(town) => self.place_in(town),
            _ => self.place_for_newcomer(),
        }
    }

    fn place_in(&mut self, town: Town) -> DVec3 {
        *self.people.entry(town).or_default() += 1;
        self.spawned = self.spawned.wrapping_add(1);
        town.centre() + (DVec3::X * SPAWN_RING_M).rotate_y(f64::from(self.spawned) * SPAWN_STEP_RAD)
    }
}

pub fn count_people(mut towns: ResMut<Towns>, avatars: Query<&Whereabouts>) {
    towns.people.values_mut().for_each(|count| *count = 0);
    for &Whereabouts { feet, .. } in &avatars {
        let town = Town::nearest(feet);
        if feet.distance(town.centre()) < OUTSKIRTS_M {
            *towns.people.entry(town).or_default() += 1;
        }
    }
    towns.people.retain(|&town, &mut count| count > 0 || town == Town::FIRST);
}
