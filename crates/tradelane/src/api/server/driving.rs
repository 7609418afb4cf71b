//! The server's methods for giving a body inputs of its own.

use smallvec::SmallVec;

use crate::base::{MAX_COMMAND_LEAD, NetId, Tick};
use crate::error::EntityError;
use crate::messages::InputTarget;
use crate::schema::{Role, ServerControl, ServersInput};
use crate::server::{Driver, Server};
use crate::sim::presses;
use crate::value::{Replicate, View};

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
        if !self.drivers.0.contains_key(&body) {
            let control = ServerControl { from: self.handover_tick(body), until: None };
            self.drivers.0.insert(body, Driver { control, held: SmallVec::new() });
        }
        let driver = self.drivers.0.get_mut(&body).expect("it is there");
        driver.control.until = None;
        driver.hold([index, component], &mut self.quantiser.by_view[View::Others as usize], &self.schema);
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
        if self.drivers.0.get(&body).is_some_and(|driver| driver.control.until.is_none()) {
            let until = Some(self.handover_tick(body));
            self.drivers.0.entry(body).and_modify(|driver| driver.control.until = until);
        }
    }

    /// Whether this tick's input for a body is the server's.
    pub fn is_driven(&self, body: NetId) -> bool {
        self.drivers.0.get(&body).is_some_and(|driver| driver.control.covers(self.tick()))
    }

    /// The first tick that the owner will not have predicted by the time that it hears of a change of control. Every
    /// round's state repeats the change, so this allows for a few lost packets and not for the worst run.
    fn handover_tick(&self, body: NetId) -> Tick {
        const UNLIKELY: f32 = 0.05;
        let (now, rates) = (self.tick(), self.ticker.rates);
        let owner = self.world.owner(body).map(|slot| &self.peers[slot]);
        let Some(owner) = owner.filter(|owner| owner.inputs.predicted_bodies(now, rates.tick).any(|one| one == body))
        else {
            return now;
        };
        let on_its_way = owner.round_trip_with_losses(UNLIKELY, rates).min(MAX_COMMAND_LEAD / 2);
        owner.inputs.newest().unwrap_or_default().max(now) + (rates.tick.ticks_in(on_its_way) + 1)
    }

    /// The input for this tick, if the server drives the body. It also replicates the held input to the owner.
    pub(super) fn driven_input<I: Replicate>(&mut self, target: InputTarget) -> Result<Option<I>, EntityError> {
        let (tick, body) = (self.tick(), target.entity);
        let Some(Driver { control, held }) = self.drivers.0.get_mut(&body) else { return Ok(None) };
        let Some(held) = held.iter_mut().find(|held| held.input == target.input) else { return Ok(None) };
        let (control, is_due) = (*control, control.covers(tick));
        if is_due && *held.used_on.get_or_insert(tick) != tick {
            presses::release(self.schema[target.input].shape(View::Others), &mut held.words);
        }
        let input = is_due.then(|| self.schema.restore_input(&held.words));
        if self.world.owner(body).is_some() {
            let mut steady: I = self.schema.restore_input(&held.words);
            steady.release_presses();
            self.set(body, &ServersInput(Some(steady)))?;
            self.set(body, &control)?;
        }
        Ok(input)
    }
}
