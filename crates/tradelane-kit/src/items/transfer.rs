//! A player's moves among slots.

use std::marker::PhantomData;

use tradelane::{Action, ActionError, Forecast, Replicate};

use super::{Carried, Inventory, Item, ItemError, Slot, Slots, Stack};

/// Whose slots.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Side {
    /// The player's.
    Own,
    /// The slots of the container that the action is [aimed at](tradelane::Client::act_at). A container has no cursor.
    Container,
}

/// Where items go.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// One slot.
    Slot(Side, Slot),
    /// Wherever they fit.
    Anywhere(Side),
}

/// The action of moving items. Part of a stack splits it, the same item merges as far as it fits, and a whole stack swaps
/// with a different item.
///
/// A transfer names its items. So it fails once another player has taken them, and does not move whatever is there
/// instead.
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
pub struct Transfer<I> {
    /// What to move.
    pub stack: Stack<I>,
    /// Where it is.
    pub from: (Side, Slot),
    /// Where it goes.
    pub to: Place,
}

impl<I: Item> Transfer<I> {
    /// Whether the move involves a container. If so, [`Lids::check`](crate::Lids::check) must pass on the server.
    pub fn uses_container(&self) -> bool {
        let (Place::Slot(side, _) | Place::Anywhere(side)) = self.to;
        side == Side::Container || self.from.0 == Side::Container
    }

    /// Makes the move, or changes nothing.
    pub fn apply(&self, own: &mut Slots<I>, container: Option<&mut Slots<I>>) -> Result<(), ItemError> {
        let cursor = (Side::Container, Slot::Cursor);
        if self.from == cursor || self.to == Place::Slot(cursor.0, cursor.1) {
            return Err(ItemError::NoSuchSlot);
        } else if self.uses_container() && container.is_none() {
            return Err(ItemError::NotOpen);
        }
        let mut sides = [own.clone(), container.as_deref().cloned().unwrap_or_default()];
        self.apply_to(&mut sides)?;
        let [new_own, new_container] = sides;
        *own = new_own;
        container.into_iter().zip([new_container]).for_each(|(container, new)| *container = new);
        Ok(())
    }

    fn apply_to(&self, sides: &mut [Slots<I>; 2]) -> Result<(), ItemError> {
        let (source, from, stack) = (self.from.0 as usize, self.from.1, self.stack.clone());
        sides[source].remove_at(from, &stack)?;
        let back = match self.to {
            Place::Anywhere(side) if !sides[side as usize].allows(&stack.item) => return Err(ItemError::NotAllowed),
            Place::Anywhere(side) => match sides[side as usize].add(stack) {
                Some(rest) if rest == self.stack => return Err(ItemError::NoRoom),
                rest => rest,
            },
            Place::Slot(side, to) => {
                let target = &mut sides[side as usize];
                let displaced = target.get(to).filter(|there| there.item != stack.item).cloned();
                displaced.iter().try_for_each(|there| target.remove_at(to, there))?;
                match (target.add_at(to, stack)?, displaced) {
                    (Some(_), Some(_)) => return Err(ItemError::NoRoom),
                    (rest, displaced) => rest.or(displaced),
                }
            }
        };
        let lost = back.map(|back| sides[source].add_at(from, back)).transpose()?.flatten();
        lost.map_or(Ok(()), |_| Err(ItemError::NoRoom))
    }
}

impl<I: Item> Action for Transfer<I> {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        let target = forecast.target().filter(|_| self.uses_container());
        let mut container = target.and_then(|target| Some((target, forecast.get::<Slots<I>>(target)?)));
        Carried::change(forecast, |own| self.apply(own, container.as_mut().map(|(_, slots)| slots)))?;
        container.map_or(Ok(()), |(target, slots)| forecast.set(target, &slots))
    }
}

/// The action of holding another slot. The server does it with [`Slots::select`].
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Select<I> {
    /// The slot.
    pub slot: Slot,
    #[replicate(skip)]
    item: PhantomData<I>,
}

impl<I> From<Slot> for Select<I> {
    fn from(slot: Slot) -> Self {
        Self { slot, item: PhantomData }
    }
}

impl<I: Item> Action for Select<I> {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        Carried::change(forecast, |own: &mut Slots<I>| own.select(self.slot))
    }
}
