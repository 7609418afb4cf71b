//! A client's actions that await their verdicts, and what they are expected to do.

mod forecast;

use std::sync::Arc;

pub use forecast::Forecast;
pub(crate) use forecast::PredictActionFn;

use crate::base::{NetId, Tick};
use crate::client::prediction::Predictor;
use crate::client::replicas::{Overlay, Replicas};
use crate::error::ActionError;
use crate::messages::{ActionHeader, ActionId};
use crate::schema::{Event, Schema};

pub(crate) struct PendingAction {
    pub id: ActionId,
    pub header: ActionHeader,
    /// The tick that the action is predicted to run on, which moves on if the action is late.
    pub expected_on: Tick,
    pub value: Arc<Event>,
    pub spawned: Vec<NetId>,
}

/// What actions are run against.
type ForecastBase<'a> = (&'a Schema, &'a Replicas, &'a Predictor);

/// The actions that await their verdicts, and the overlay of their predicted changes.
#[derive(Default)]
pub(crate) struct PendingActions {
    /// In the order that they were taken.
    actions: Vec<PendingAction>,
    pub overlay: Overlay,
    actions_taken: u64,
    ids_made: u64,
}

impl PendingActions {
    pub fn count(&self) -> usize {
        self.actions.len()
    }

    /// Adds an action to the overlay, unless its prediction fails.
    pub fn add(
        &mut self,
        header: ActionHeader,
        value: Arc<Event>,
        base: ForecastBase,
    ) -> Result<ActionId, ActionError> {
        let id = ActionId(self.actions_taken);
        let mut pending = PendingAction { id, header, expected_on: header.tick, value, spawned: Vec::new() };
        pending.run(&mut self.overlay, &mut self.ids_made, base)?;
        self.actions.push(pending);
        self.actions_taken += 1;
        Ok(id)
    }

    /// The server has passed `tick`. Actions that it had not run by then are expected on the next tick, so that a
    /// replay does not undo what is still to come. `count_run` is the header's `actions_run`.
    pub fn postpone(&mut self, tick: Tick, count_run: Option<u8>, predictor: &mut Predictor) {
        let first = self.actions.first().map_or(0, |first| first.id.0 as u8);
        let have_run = count_run.map(|count| usize::from(count.wrapping_sub(first))).filter(|&run| run <= self.count());
        for late in self.actions[have_run.unwrap_or(0)..].iter_mut().filter(|pending| pending.expected_on <= tick) {
            late.move_to(tick.next(), predictor);
        }
    }

    pub fn is_answered(&self, action: ActionId) -> bool {
        action.0 < self.actions_taken && self.expected_on(action).is_none()
    }

    pub fn expected_on(&self, action: ActionId) -> Option<Tick> {
        self.actions.iter().find(|pending| pending.id == action).map(|pending| pending.expected_on)
    }

    /// The tick of the action that has spawned a provisional entity.
    pub fn spawn_tick(&self, entity: NetId) -> Option<Tick> {
        self.actions.iter().find(|pending| pending.spawned.contains(&entity)).map(|pending| pending.header.tick)
    }

    /// The overlay is out of date until the next [`rerun`](Self::rerun).
    pub fn take(&mut self, action: ActionId) -> Option<PendingAction> {
        self.actions.iter().position(|pending| pending.id == action).map(|place| self.actions.remove(place))
    }

    pub fn rerun(&mut self, base: ForecastBase) {
        self.overlay.clear();
        for pending in &mut self.actions {
            // A failed prediction leaves the action pending, as the server may still accept it.
            pending.run(&mut self.overlay, &mut self.ids_made, base).ok();
        }
    }
}

impl PendingAction {
    /// Moves the action to another tick, for replays and for matching its events.
    pub fn move_to(&mut self, tick: Tick, predictor: &mut Predictor) {
        let (body, was_on) = (self.header.body, std::mem::replace(&mut self.expected_on, tick));
        predictor.schedule.move_action(body, self.id, was_on, Some(tick));
        predictor.fired.postpone_action(body, [was_on, tick]);
        self.spawned.iter().for_each(|&entity| predictor.fired.postpone_spawn(entity, tick.since(self.header.tick)));
    }

    fn run(
        &mut self,
        overlay: &mut Overlay,
        ids_made: &mut u64,
        (schema, replicas, predictor): ForecastBase,
    ) -> Result<(), ActionError> {
        let Self { header, value, spawned, .. } = self;
        let (header, earlier, changes) = (*header, &*overlay, Overlay::new());
        let mut forecast =
            Forecast { schema, replicas, predictor, header, earlier, changes, spawned, spawn_count: 0, ids_made };
        let outcome = schema[value.index]
            .declared
            .forecast
            .and_then(|erased| erased.downcast_ref::<PredictActionFn>())
            .map_or(Ok(()), |predict| predict(value, &mut forecast));
        let Forecast { changes, spawn_count, .. } = forecast;
        spawned.truncate(if outcome.is_ok() { spawn_count } else { 0 });
        outcome?;
        changes.into_iter().for_each(|(entity, components)| overlay.entry(entity).or_default().extend(components));
        Ok(())
    }
}
