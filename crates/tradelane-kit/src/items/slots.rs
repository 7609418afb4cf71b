//! An inventory of numbered slots.

use tradelane::Replicate;

use super::{Inventory, Item, ItemError, Stack};

/// One place for a stack.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Slot {
    /// Counted from 0.
    At(u8),
    /// What a player is dragging. Items go to the cursor only when a move names it.
    Cursor,
}

/// Up to 255 slots, a cursor, and which slot is selected. It is a player's inventory within [`Carried`](crate::Carried),
/// and by itself a container's, as an ordered component. The default has no slots.
#[doc(alias("container", "hotbar"))]
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
pub struct Slots<I> {
    #[replicate(max_len = 255)]
    slots: Vec<Option<Stack<I>>>,
    cursor: Option<Stack<I>>,
    selected: u8,
    only: Option<String>,
}

impl<I> Default for Slots<I> {
    fn default() -> Self {
        Self { slots: Vec::new(), cursor: None, selected: 0, only: None }
    }
}

impl<I: Item> Slots<I> {
    /// With so many empty slots.
    pub fn new(count: u8) -> Self {
        Self { slots: vec![None; count.into()], ..Self::default() }
    }

    /// Takes only items that [have a tag](Item::has_tag), like a bookshelf.
    #[must_use]
    pub fn only(self, tag: &str) -> Self {
        Self { only: Some(tag.into()), ..self }
    }

    /// Whether it takes an item at all.
    pub fn allows(&self, item: &I) -> bool {
        self.only.as_ref().is_none_or(|tag| item.has_tag(tag))
    }

    /// Each numbered slot, with what is in it.
    pub fn iter(&self) -> impl Iterator<Item = (Slot, Option<&Stack<I>>)> {
        (0..=u8::MAX).map(Slot::At).zip(self.slots.iter().map(Option::as_ref))
    }

    /// What is in a slot.
    pub fn get(&self, slot: Slot) -> Option<&Stack<I>> {
        match slot {
            Slot::At(number) => self.slots.get(usize::from(number))?.as_ref(),
            Slot::Cursor => self.cursor.as_ref(),
        }
    }

    fn place(&mut self, slot: Slot) -> Result<&mut Option<Stack<I>>, ItemError> {
        match slot {
            Slot::At(number) => self.slots.get_mut(usize::from(number)).ok_or(ItemError::NoSuchSlot),
            Slot::Cursor => Ok(&mut self.cursor),
        }
    }

    /// Puts as much of a stack as fits in a slot that is empty or has the same item, and returns the rest.
    pub fn add_at(&mut self, slot: Slot, stack: Stack<I>) -> Result<Option<Stack<I>>, ItemError> {
        self.allows(&stack.item).then_some(()).ok_or(ItemError::NotAllowed)?;
        let place = self.place(slot)?;
        let there = place.as_ref().map_or(Some(0), |there| (there.item == stack.item).then_some(there.count));
        let added = there.map_or(0, |there| stack.item.max_stack().saturating_sub(there)).min(stack.count);
        if added == 0 {
            return Err(ItemError::NoRoom);
        }
        place.get_or_insert_with(|| Stack { item: stack.item.clone(), count: 0 }).count += added;
        Ok(Some(Stack { count: stack.count - added, ..stack }).filter(|rest| rest.count > 0))
    }

    /// The slot that the player holds.
    pub fn selected(&self) -> Slot {
        Slot::At(self.selected)
    }

    /// Has the player hold a numbered slot.
    pub fn select(&mut self, slot: Slot) -> Result<(), ItemError> {
        let (Slot::At(number), Ok(_)) = (slot, self.place(slot)) else { return Err(ItemError::NoSuchSlot) };
        self.selected = number;
        Ok(())
    }
}

impl<I: Item> Inventory for Slots<I> {
    type Item = I;

    fn stacks(&self) -> impl Iterator<Item = &Stack<I>> {
        self.slots.iter().chain([&self.cursor]).flatten()
    }

    /// Fills up stacks of the same item first, and then empty slots.
    fn add(&mut self, stack: Stack<I>) -> Option<Stack<I>> {
        let mut order: Vec<_> = self.iter().map(|(slot, there)| (slot, there.is_none())).collect();
        order.sort_by_key(|&(_, is_empty)| is_empty);
        let stack = Some(stack).filter(|stack| stack.count > 0)?;
        order.into_iter().try_fold(stack, |rest, (slot, _)| self.add_at(slot, rest.clone()).unwrap_or(Some(rest)))
    }

    /// Takes from the cursor last.
    fn remove(&mut self, stack: &Stack<I>) -> Result<(), ItemError> {
        (stack.count > 0 && self.count(&stack.item) >= stack.count.into()).then_some(()).ok_or(ItemError::Missing)?;
        let mut wanted = stack.count;
        for place in self.slots.iter_mut().rev().chain([&mut self.cursor]) {
            if let Some(there) = place.as_mut().filter(|there| there.item == stack.item) {
                let taken = wanted.min(there.count);
                (there.count, wanted) = (there.count - taken, wanted - taken);
                place.take_if(|there| there.count == 0);
            }
        }
        Ok(())
    }

    fn take_all(&mut self) -> Vec<Stack<I>> {
        self.slots.iter_mut().chain([&mut self.cursor]).filter_map(Option::take).collect()
    }

    fn held(&self) -> Option<(Slot, &Stack<I>)> {
        Some((self.selected(), self.get(self.selected())?))
    }

    fn remove_at(&mut self, slot: Slot, stack: &Stack<I>) -> Result<(), ItemError> {
        let place = self.place(slot)?;
        let has_them = |there: &&mut Stack<I>| there.item == stack.item && (1..=there.count).contains(&stack.count);
        place.as_mut().filter(has_them).ok_or(ItemError::Missing)?.count -= stack.count;
        place.take_if(|there| there.count == 0);
        Ok(())
    }
}
