//! Items, and what holds them.

mod exchange;
mod loot;
mod open_containers;
mod slots;
mod transfer;

pub use exchange::Exchange;
pub use loot::{Loot, PickUp, Toss};
pub use open_containers::Lids;
pub use slots::{Slot, Slots};
use tradelane::{ActionError, Forecast, Replicate};
pub use transfer::{Place, Select, Side, Transfer};

/// A game's own type of item, with any data that it carries, such as wear. Equal items stack.
pub trait Item: Replicate + Clone + PartialEq + Send + Sync {
    /// The most that one slot holds.
    fn max_stack(&self) -> u16;

    /// Whether it may go in a container that takes [only](Slots::only) what has this tag.
    fn has_tag(&self, _tag: &str) -> bool {
        false
    }
}

/// Some of one item.
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Stack<I> {
    /// The type of item.
    pub item: I,
    /// How many.
    pub count: u16,
}

/// Why items were not moved. Nothing has changed. The error converts into the reason to refuse an action with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ItemError {
    /// The items are gone, or there are too few.
    #[error("the items are not there")]
    Missing,
    /// The place is full, or holds something else.
    #[error("there is no room for the items")]
    NoRoom,
    /// The container takes only some kinds.
    #[error("the container does not take that item")]
    NotAllowed,
    /// The slot does not exist.
    #[error("there is no such slot")]
    NoSuchSlot,
    /// The player has not opened the container, or the container is gone.
    #[error("the container is not open")]
    NotOpen,
    /// The container, the items or the place to drop them is too far away.
    #[error("that is out of reach")]
    OutOfReach,
}

impl From<ItemError> for String {
    fn from(error: ItemError) -> Self {
        error.to_string()
    }
}

impl From<ItemError> for ActionError {
    fn from(error: ItemError) -> Self {
        error.to_string().into()
    }
}

/// What a player carries. [`Slots`] is the kit's own. Picking up, dropping, containers and dying work with any other
/// implementation too.
pub trait Inventory: Replicate + Default + Clone + Send + Sync {
    /// What it holds.
    type Item: Item;

    /// All that is in it, with any stack on a cursor.
    fn stacks(&self) -> impl Iterator<Item = &Stack<Self::Item>>;

    /// Puts in as much of a stack as fits, and returns the rest.
    fn add(&mut self, stack: Stack<Self::Item>) -> Option<Stack<Self::Item>>;

    /// Takes out all of a stack, or else none of it.
    fn remove(&mut self, stack: &Stack<Self::Item>) -> Result<(), ItemError>;

    /// Empties it.
    fn take_all(&mut self) -> Vec<Stack<Self::Item>>;

    /// What is in the player's hand, and where it is kept.
    fn held(&self) -> Option<(Slot, &Stack<Self::Item>)>;

    /// Like [`remove`](Self::remove), from one slot, if it has slots.
    fn remove_at(&mut self, _slot: Slot, stack: &Stack<Self::Item>) -> Result<(), ItemError> {
        self.remove(stack)
    }

    /// Whether all of a stack would fit.
    fn can_add(&self, stack: &Stack<Self::Item>) -> bool {
        self.clone().add(stack.clone()).is_none()
    }

    /// How many it has of an item.
    fn count(&self, item: &Self::Item) -> u32 {
        self.stacks().filter(|stack| stack.item == *item).map(|stack| u32::from(stack.count)).sum()
    }

    /// Uses up one of the held item, and returns it.
    fn spend_held(&mut self) -> Result<Self::Item, ItemError> {
        let (slot, held) = self.held().ok_or(ItemError::Missing)?;
        let one = Stack { item: held.item.clone(), count: 1 };
        self.remove_at(slot, &one).map(|()| one.item)
    }
}

/// On a player's body, its inventory, which only that player is sent. Register it as an ordered component.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Carried<V: Inventory>(#[replicate(to = owner)] pub V);

impl<V: Inventory> Carried<V> {
    /// In an action's prediction, changes the inventory of the body that acts.
    pub fn change<R, E: Into<ActionError>>(
        forecast: &mut Forecast,
        change: impl FnOnce(&mut V) -> Result<R, E>,
    ) -> Result<R, ActionError> {
        let mut carried = forecast.get::<Self>(forecast.body()).ok_or("the body carries nothing")?;
        let outcome = change(&mut carried.0).map_err(Into::into)?;
        forecast.set(forecast.body(), &carried).map(|()| outcome)
    }
}

/// On a player's body, what others see in its hand. The server sets it from the inventory, with [`of`](Self::of).
#[doc(alias = "equipped")]
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Held<I>(pub Option<I>);

impl<I> Default for Held<I> {
    fn default() -> Self {
        Self(None)
    }
}

impl<I: Item> Held<I> {
    /// For an inventory as it is now.
    pub fn of(inventory: &impl Inventory<Item = I>) -> Self {
        Self(inventory.held().map(|(_, stack)| stack.item.clone()))
    }
}
