//! Commands and actions, by the tick and the body that they are for.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::action::ActionId;
use crate::event::Event;
use crate::ids::NetId;
use crate::time::Tick;

pub(crate) struct Order {
    pub value: Arc<Event>,
    /// `None` for a command.
    pub action: Option<ActionId>,
}

impl Order {
    pub fn of<T: 'static>(orders: &[Self], are_actions: bool) -> impl Iterator<Item = &T> {
        orders.iter().filter(move |order| order.action.is_some() == are_actions).filter_map(|order| order.value.get())
    }
}

#[derive(Default)]
pub(crate) struct Orders {
    by_tick: BTreeMap<(Tick, NetId), Vec<Order>>,
    count: usize,
}

impl Orders {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn add(&mut self, tick: Tick, body: NetId, order: Order) {
        self.by_tick.entry((tick, body)).or_default().push(order);
        self.count += 1;
    }

    pub fn on(&self, tick: Tick, body: NetId) -> &[Order] {
        self.by_tick.get(&(tick, body)).map_or(&[], Vec::as_slice)
    }

    /// With no tick to go to, it is dropped.
    pub fn move_action(&mut self, body: NetId, action: ActionId, from: Tick, to: Option<Tick>) {
        let Some(orders) = self.by_tick.get_mut(&(from, body)).filter(|_| Some(from) != to) else { return };
        let Some(place) = orders.iter().position(|order| order.action == Some(action)) else { return };
        let order = orders.remove(place);
        self.count -= 1;
        if let Some(to) = to {
            self.add(to, body, order);
            self.by_tick.entry((to, body)).or_default().sort_by_key(|order| order.action);
        }
    }

    pub fn forget_before(&mut self, tick: Tick) {
        while let Some(first) = self.by_tick.first_entry().filter(|first| first.key().0 < tick) {
            self.count -= first.remove().len();
        }
    }

    /// Moves those for earlier ticks, which a pause has skipped, to this one.
    pub fn postpone_to(&mut self, tick: Tick) {
        let mut skipped = BTreeMap::<NetId, Vec<Order>>::new();
        while let Some(first) = self.by_tick.first_entry().filter(|first| first.key().0 < tick) {
            skipped.entry(first.key().1).or_default().extend(first.remove());
        }
        for (body, orders) in skipped {
            self.by_tick.entry((tick, body)).or_default().splice(..0, orders);
        }
    }
}
