//! The state of the server's entities on every tick, and checks of a client's copies against that state.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::engine::Sighting;
use super::workload::{RANGE_M, Scale};
use super::world::{Health, Name, Plain};
use crate::body::{Body, CopyChecker};

/// Allows for a hysteresis of a tenth, and for the slack of a spatial index.
const FURTHEST_SEEN_M: f32 = RANGE_M * 1.141;

struct TickState {
    movers: Vec<Body>,
    healths: Vec<Health>,
}

impl TickState {
    fn of(plain: &Plain) -> Rc<Self> {
        Rc::new(Self { movers: plain.movers().to_vec(), healths: plain.healths.clone() })
    }
}

pub struct GroundTruth {
    plain: Plain,
    is_ranged: bool,
    numbers: HashMap<Name, usize>,
    now: Rc<TickState>,
    /// The state on each of the engine's ticks. Ticks in which nothing moved share a state.
    history: BTreeMap<u64, Rc<TickState>>,
    checker: CopyChecker,
}

impl GroundTruth {
    pub fn new(scale: &Scale) -> Self {
        let plain = Plain::new(scale);
        let (numbers, now) = (plain.names.iter().cloned().zip(0..).collect(), TickState::of(&plain));
        Self {
            plain,
            is_ranged: scale.is_ranged,
            numbers,
            now,
            history: BTreeMap::new(),
            checker: CopyChecker { is_rounded_twice: scale.is_played, ..CopyChecker::default() },
        }
    }

    /// `players` are the bodies that clients drive, as the server has moved them.
    pub fn add_frame(&mut self, is_moving: bool, tick: u64, players: &[Body]) {
        if is_moving {
            self.plain.step();
        }
        if is_moving || !self.plain.bodies.starts_with(players) {
            self.plain.bodies[..players.len()].copy_from_slice(players);
            self.now = TickState::of(&self.plain);
        }
        self.history.insert(tick, self.now.clone());
    }

    pub fn plain(&self) -> &Plain {
        &self.plain
    }

    pub fn states_checked(&self) -> u64 {
        self.checker.copies_checked
    }

    /// Checks that each copy equals its entity on the tick that the client says the copy is from.
    pub fn check(&mut self, sightings: &[Sighting]) -> Result<()> {
        sightings.iter().try_for_each(|sighting| {
            let state = self.history.get(&sighting.tick).cloned();
            self.check_copy(sighting, &*state.with_context(|| format!("{sighting:?} is from no tick that was run"))?)?;
            Ok(())
        })
    }

    /// Checks that the client holds the current state of every entity that it should see, and nothing else.
    pub fn check_converged(&mut self, client: usize, sightings: &[Sighting]) -> Result<()> {
        let (now, mut held) = (self.now.clone(), vec![false; self.plain.bodies.len()]);
        for sighting in sightings {
            let number = self.check_copy(sighting, &now)?;
            ensure!(!std::mem::replace(&mut held[number], true), "a client holds {:?} twice", sighting.name);
        }
        if !self.is_ranged {
            ensure!(sightings.len() == held.len(), "a client holds {} of {} entities", sightings.len(), held.len());
            return Ok(());
        }
        let viewpoint = self.plain.bodies[client].position;
        for (body, is_held) in self.plain.bodies.iter().zip(held) {
            let distance = body.position.distance(viewpoint);
            ensure!(is_held || distance > RANGE_M, "a client lacks an entity {distance} m away");
            ensure!(!is_held || distance <= FURTHEST_SEEN_M, "a client holds an entity {distance} m away");
        }
        Ok(())
    }

    /// Returns the entity's number.
    fn check_copy(&mut self, Sighting { name, body, health, .. }: &Sighting, state: &TickState) -> Result<usize> {
        let &number =
            self.numbers.get(name).with_context(|| format!("a client holds {name:?}, which no entity has"))?;
        self.checker.check(body, state.movers.get(number).unwrap_or(&self.plain.bodies[number]))?;
        let truth = state.healths[number];
        ensure!(*health == truth, "a client holds {health:?} where the server had {truth:?}");
        Ok(number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scale::Workload;

    fn view(truth: &GroundTruth, tick: u64, range_m: f32) -> Vec<Sighting> {
        let Plain { bodies, healths, names, .. } = &truth.plain;
        let near = (0..bodies.len()).filter(|&n| bodies[n].position.distance(bodies[0].position) <= range_m);
        near.map(|n| Sighting { tick, name: names[n].clone(), body: bodies[n], health: healths[n] }).collect()
    }

    #[test]
    fn an_old_copy_is_right_only_for_its_own_tick() {
        let mut truth = GroundTruth::new(&Workload::Crowd.scale(1));
        truth.add_frame(true, 1, &[]);
        let (honest, mislabelled) = (view(&truth, 1, RANGE_M), view(&truth, 2, RANGE_M));
        truth.add_frame(true, 2, &[]);
        assert!(truth.check(&honest).is_ok());
        assert!(truth.check(&mislabelled).is_err());
        assert!(truth.check_converged(0, &honest).is_err());
    }

    #[test]
    fn a_settled_view_has_all_that_is_near_and_nothing_far() {
        let mut truth = GroundTruth::new(&Workload::Crowd.scale(1));
        let passes =
            [90.0, 100.0, 110.0, 125.0].map(|range_m| truth.check_converged(0, &view(&truth, 0, range_m)).is_ok());
        assert_eq!(passes, [false, true, true, false]);
    }
}
