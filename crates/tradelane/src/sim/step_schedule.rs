//! Commands and actions, by the tick and the body that they are for.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::{NetId, Tick};
use crate::messages::ActionId;
use crate::schema::Event;

pub(crate) struct StepMessage {
    pub value: Arc<Event>,
    /// `None` for a command.
    pub action: Option<ActionId>,
}

impl StepMessage {
    pub fn of<T: 'static>(messages: &[Self], are_actions: bool) -> impl Iterator<Item = &T> {
        messages
            .iter()
            .filter(move |message| message.action.is_some() == are_actions)
            .filter_map(|message| message.value.get())
    }
}

#[derive(Default)]
pub(crate) struct StepSchedule {
    by_tick: BTreeMap<(Tick, NetId), Vec<StepMessage>>,
    count: usize,
}

impl StepSchedule {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn add(&mut self, tick: Tick, body: NetId, message: StepMessage) {
        self.by_tick.entry((tick, body)).or_default().push(message);
        self.count += 1;
    }

    pub fn on(&self, tick: Tick, body: NetId) -> &[StepMessage] {
        self.by_tick.get(&(tick, body)).map_or(&[], Vec::as_slice)
    }

    /// Moves an action from the tick `from` to the tick `to`, or drops it if `to` is `None`.
    pub fn move_action(&mut self, body: NetId, action: ActionId, from: Tick, to: Option<Tick>) {
        let Some(messages) = self.by_tick.get_mut(&(from, body)).filter(|_| Some(from) != to) else { return };
        let Some(place) = messages.iter().position(|message| message.action == Some(action)) else { return };
        let message = messages.remove(place);
        self.count -= 1;
        if let Some(to) = to {
            self.add(to, body, message);
            self.by_tick.entry((to, body)).or_default().sort_by_key(|message| message.action);
        }
    }

    pub fn forget_before(&mut self, tick: Tick) {
        while let Some(first) = self.by_tick.first_entry().filter(|first| first.key().0 < tick) {
            self.count -= first.remove().len();
        }
    }

    /// Moves the messages of earlier ticks, which a pause has skipped, to `tick`.
    pub fn postpone_to(&mut self, tick: Tick) {
        let mut skipped = BTreeMap::<NetId, Vec<StepMessage>>::new();
        while let Some(first) = self.by_tick.first_entry().filter(|first| first.key().0 < tick) {
            skipped.entry(first.key().1).or_default().extend(first.remove());
        }
        for (body, messages) in skipped {
            self.by_tick.entry((tick, body)).or_default().splice(..0, messages);
        }
    }
}
