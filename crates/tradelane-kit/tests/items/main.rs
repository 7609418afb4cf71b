//! Items through the public API: the kit's slots, and a game's own inventory and actions.

mod camp;
mod slots;

use tradelane::Replicate;
use tradelane_kit::{Item, Stack};

#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Thing {
    Log,
    Plank,
    Axe { wear: u8 },
}

impl Item for Thing {
    fn max_stack(&self) -> u16 {
        if let Self::Axe { .. } = self { 1 } else { 10 }
    }

    fn has_tag(&self, tag: &str) -> bool {
        tag == "wood" && *self <= Self::Plank
    }
}

fn stack(item: Thing, count: u16) -> Stack<Thing> {
    Stack { item, count }
}
