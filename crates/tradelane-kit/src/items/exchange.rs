//! Moves between a container and an inventory of any kind.

use tradelane::{Action, ActionError, Forecast, Replicate};

use super::{Carried, Inventory, ItemError, Slot, Slots, Stack};

/// The action of putting items in the container that it is [aimed at](tradelane::Client::act_at), or of taking them out. All
/// of the stack moves, or none. On the server, [`Lids::check`](crate::Lids::check) must pass first.
#[derive(Replicate, Clone)]
pub struct Exchange<V: Inventory> {
    /// What to move.
    pub stack: Stack<V::Item>,
    /// The container's slot to take it from. With `None` it is put in.
    pub take_from: Option<Slot>,
}

impl<V: Inventory> Exchange<V> {
    /// Makes the move, or changes nothing.
    pub fn apply(&self, own: &mut V, container: &mut Slots<V::Item>) -> Result<(), ItemError> {
        let (mut new_own, mut new_container) = (own.clone(), container.clone());
        let rest = match self.take_from {
            Some(slot) => new_container.remove_at(slot, &self.stack).map(|()| new_own.add(self.stack.clone()))?,
            None if !container.allows(&self.stack.item) => return Err(ItemError::NotAllowed),
            None => new_own.remove(&self.stack).map(|()| new_container.add(self.stack.clone()))?,
        };
        if rest.is_some() {
            return Err(ItemError::NoRoom);
        }
        (*own, *container) = (new_own, new_container);
        Ok(())
    }
}

impl<V: Inventory> Action for Exchange<V> {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        let target = forecast.target().ok_or(ItemError::NotOpen)?;
        let mut container = forecast.get::<Slots<V::Item>>(target).ok_or(ItemError::NotOpen)?;
        Carried::change(forecast, |own| self.apply(own, &mut container))?;
        forecast.set(target, &container)
    }
}
