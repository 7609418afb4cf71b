//! The server's methods for giving a body inputs of its own.

use smallvec::SmallVec;

use super::Server;
use crate::error::EntityError;
use crate::ids::NetId;
use crate::limits::MAX_COMMAND_LEAD;
use crate::predict::{ServersInput, Shift, Target, presses};
use crate::schema::{Role, TypeIndex};
use crate::time::Tick;
use crate::value::{Replicate, View};

struct Held {
    input: TypeIndex,
    /// Its [`ServersInput`].
    component: TypeIndex,
    words: Vec<i64>,
    used_on: Option<Tick>,
}

pub(super) struct Driver {
    shift: Shift,
    held: SmallVec<[Held; 1]>,
}

impl Server {
    /// Gives a body this input, in place of any owner's, until this is called again or the body is
    /// [released](Self::release). It goes through the same step as a player's: a creature, a patrol or an autopilot.
    /// A `press` is true for one tick.
    ///
    /// If an owner is predicting the body, the server takes over on the first tick that the owner has not predicted,
    /// about a round trip from now. The owner then predicts with the server's latest input, so nothing jumps.
    pub fn drive<I: Replicate + Default>(&mut self, body: NetId, input: &I) -> Result<(), EntityError> {
        let index = self.schema.require::<I>(Role::Input)?;
        self.contains(body).then_some(()).ok_or(EntityError::NoSuchEntity(body))?;
        // An input with no fields is the same whoever gives it.
        let Some(component) = self.schema.find::<ServersInput<I>>(Role::Component) else { return Ok(()) };
        self.capture(input, View::Others)?;
        if !self.drivers.contains_key(&body) {
            let shift = Shift { from: self.handover_tick(body), until: None };
            self.drivers.insert(body, Driver { shift, held: SmallVec::new() });
        }
        let (driver, words) =
            (self.drivers.get_mut(&body).expect("it is there"), &mut self.words[View::Others as usize]);
        driver.shift.until = None;
        match driver.held.iter_mut().find(|held| held.input == index) {
            Some(held) => {
                if held.used_on.take().is_none() {
                    presses::carry_over(self.schema[index].shape(View::Others), &held.words, words);
                }
                held.words.clone_from(words);
            }
            None => driver.held.push(Held { input: index, component, words: words.clone(), used_on: None }),
        }
        Ok(())
    }

    /// Like [`drive`](Self::drive), for a game that keeps its input from tick to tick: it then sets the `press` fields
    /// of `input` back to false.
    pub fn take_drive<I: Replicate + Default>(&mut self, body: NetId, input: &mut I) -> Result<(), EntityError> {
        self.drive(body, input).map(|()| input.release_presses())
    }

    /// Gives a body back to its owner's inputs, with the same delay as [`drive`](Self::drive). Until then the last input
    /// holds.
    pub fn release(&mut self, body: NetId) {
        if self.drivers.get(&body).is_some_and(|driver| driver.shift.until.is_none()) {
            let until = Some(self.handover_tick(body));
            self.drivers.entry(body).and_modify(|driver| driver.shift.until = until);
        }
    }

    /// Whether this tick's input for a body is the server's.
    pub fn is_driven(&self, body: NetId) -> bool {
        self.drivers.get(&body).is_some_and(|driver| driver.shift.covers(self.tick()))
    }

    /// The state says when, and is sent in every round, so a few losses are allowed for and not the worst run.
    fn handover_tick(&self, body: NetId) -> Tick {
        const UNLIKELY: f32 = 0.05;
        let (now, rates) = (self.tick(), self.ticker.rates);
        let owner = self.replicator.owner(body).map(|seat| &self.connections[seat]);
        let Some(owner) = owner.filter(|owner| owner.inputs.driven(now, rates.tick).any(|one| one == body)) else {
            return now;
        };
        let on_its_way = owner.round_trip_but_for(UNLIKELY, rates).min(MAX_COMMAND_LEAD / 2);
        owner.inputs.newest().unwrap_or_default().max(now) + (rates.tick.ticks_in(on_its_way) + 1)
    }

    /// The input for this tick, if the server gives it. It also keeps the owner told.
    pub(super) fn driven_input<I: Replicate>(&mut self, target: Target) -> Result<Option<I>, EntityError> {
        let (tick, body) = (self.tick(), target.entity);
        let Some(Driver { shift, held }) = self.drivers.get_mut(&body) else { return Ok(None) };
        let Some(held) = held.iter_mut().find(|held| held.input == target.input) else { return Ok(None) };
        let (shift, is_due) = (*shift, shift.covers(tick));
        if is_due && *held.used_on.get_or_insert(tick) != tick {
            presses::release(self.schema[target.input].shape(View::Others), &mut held.words);
        }
        let input = is_due.then(|| self.schema.restore_input(&held.words));
        if self.replicator.owner(body).is_some() {
            let mut steady: I = self.schema.restore_input(&held.words);
            steady.release_presses();
            self.set(body, &ServersInput(Some(steady)))?;
            self.set(body, &shift)?;
        }
        Ok(input)
    }

    pub(super) fn end_shifts(&mut self, tick: Tick) {
        let Self { drivers, replicator, schema, ticker, .. } = self;
        drivers.retain(|&body, Driver { shift, held }| {
            let is_over = shift.until.is_some_and(|until| until <= tick);
            for component in held.iter().map(|held| held.component).chain(schema.shift).filter(|_| is_over) {
                replicator.remove(body, (component, &schema[component]), ticker.write_tick()).ok();
            }
            !is_over && replicator.contains(body)
        });
    }
}
