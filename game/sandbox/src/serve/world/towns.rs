//! Which towns have players in them, and where the next player spawns.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use tradelane_kit::glam::DVec3;

use super::players::Location;
use crate::rules::town::Town;

/// A player this near to a town's centre is in it.
const MEMBERSHIP_RADIUS_M: f64 = 250.0;
const SPAWN_RING_M: f64 = 5.0;
/// The golden angle, which spreads any number of players evenly round the ring.
const SPAWN_STEP_RAD: f64 = 2.399_963;

#[derive(Resource)]
pub struct Towns {
    /// A newcomer skips a town that has this many players.
    size: usize,
    /// The population of each active town: the first town, and any other that has a player.
    population: BTreeMap<Town, usize>,
    spawned: u32,
}

impl Towns {
    pub fn new(size: u16) -> Self {
        Self { size: size.max(1).into(), population: [(Town::FIRST, 0)].into(), spawned: 0 }
    }

    pub fn active(&self) -> impl Iterator<Item = Town> {
        self.population.keys().copied()
    }

    /// The active towns that have a player.
    pub fn inhabited(&self) -> impl Iterator<Item = Town> {
        self.population.iter().filter(|&(_, &count)| count > 0).map(|(&town, _)| town)
    }

    pub fn is_active(&self, town: Town) -> bool {
        self.population.contains_key(&town)
    }

    /// A spawn point in the first town that has room.
    pub fn place_for_newcomer(&mut self) -> DVec3 {
        let has_room = |town: &Town| self.population.get(town).is_none_or(|&count| count < self.size);
        self.place_in(Town::all().find(has_room).expect("the towns never end"))
    }

    /// A spawn point in the nearest town if that town is active, or else as for a newcomer.
    pub fn place_near(&mut self, position: DVec3) -> DVec3 {
        match Town::nearest(position) {
            town if self.is_active(town) => self.place_in(town),
            _ => self.place_for_newcomer(),
        }
    }

    fn place_in(&mut self, town: Town) -> DVec3 {
        *self.population.entry(town).or_default() += 1;
        // The first has the whole square ahead.
        let from_centre = (DVec3::Z * SPAWN_RING_M).rotate_y(f64::from(self.spawned) * SPAWN_STEP_RAD);
        self.spawned = self.spawned.wrapping_add(1);
        town.centre() + from_centre
    }
}

pub fn count_players(mut towns: ResMut<Towns>, avatars: Query<&Location>) {
    towns.population.values_mut().for_each(|count| *count = 0);
    for &Location { feet, .. } in &avatars {
        let town = Town::nearest(feet);
        if feet.distance(town.centre()) < MEMBERSHIP_RADIUS_M {
            *towns.population.entry(town).or_default() += 1;
        }
    }
    towns.population.retain(|&town, &mut count| count > 0 || town == Town::FIRST);
}
