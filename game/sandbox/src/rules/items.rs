//! The game's items, and the action that uses a held item.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tradelane::{Action, ActionError, Forecast, Replicate};
use tradelane_kit::{Carried, Grip, Inventory, Slots, Use, Verb};
use tradelane_voxel::{Block, BlockEdit};

use super::blocks::KINDS;

/// The tag of the items that a bookshelf accepts.
pub const BOOKS: &str = "books";

/// What can be carried.
#[derive(Replicate, Serialize, Deserialize, Clone, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    /// A block, identified by the name of its type.
    Block(#[replicate(max_len = 32)] String),
    /// A tool that digs faster and hits harder than a hand.
    Pick {
        /// The uses left, out of [`Item::PICK_USES`].
        durability: u16,
    },
    /// The only item that a bookshelf accepts.
    Book {
        /// A serial number, unique to each book.
        number: u64,
    },
    /// A pick that digs faster, never wears, and gets twice the ore from a town's outcrop. Markets sell it.
    PowerPick,
}

/// A player's inventory, or a container's.
pub type Bag = Slots<Item>;

impl tradelane_kit::Item for Item {
    fn max_stack(&self) -> u16 {
        if let Self::Block(_) = self { 64 } else { 1 }
    }

    fn has_tag(&self, tag: &str) -> bool {
        tag == BOOKS && matches!(self, Self::Book { .. })
    }
}

impl Item {
    /// The durability of a new pick.
    pub const PICK_USES: u16 = 250;

    /// The block that this item places, with its states at 0.
    pub fn block(&self) -> Option<Block> {
        if let Self::Block(name) = self { KINDS.types.find(name) } else { None }
    }
}

pub fn grip(verb: Verb, held: Option<&Item>) -> Grip {
    let cooldown_ms = match (verb, held) {
        (Verb::Attack, Some(Item::Pick { .. })) => 200,
        (Verb::Attack, Some(Item::PowerPick)) => 130,
        (Verb::Attack, _) => 400,
        _ => 150,
    };
    Grip { reach_m: 5.0, cooldown: Duration::from_millis(cooldown_ms) }
}

/// The action for every use of a character's hands. With an `edit`, [`Verb::Attack`] digs and [`Verb::Apply`] places a
/// block.
#[derive(Replicate, Clone, Debug)]
pub struct Wield {
    pub using: Use,
    pub edit: Option<BlockEdit>,
}

impl Action for Wield {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        match (self.using.verb, &self.edit) {
            (Verb::Apply, Some(_)) => Carried::change(forecast, Bag::spend_held).map(drop),
            _ => Ok(()),
        }
    }
}
