//! The players who have left, until a save has them as they left.

use std::collections::BTreeSet;

use tradelane_kit::{Gate, Identity};

#[derive(Default)]
pub(super) struct Absentees {
    /// Those who have left since the last snapshot, or whose characters were still in the world then.
    unsaved: BTreeSet<Identity>,
    being_saved: BTreeSet<Identity>,
}

impl Absentees {
    pub fn on_left(&mut self, identity: Identity) {
        self.being_saved.remove(&identity);
        self.unsaved.insert(identity);
    }

    pub fn on_snapshot(&mut self, gate: &Gate) {
        self.being_saved.extend(self.unsaved.extract_if(.., |identity| !gate.is_present(identity)));
    }

    /// Returns the players whom the game can forget.
    pub fn on_written(&mut self, is_on_disk: bool, gate: &Gate) -> Vec<Identity> {
        if !is_on_disk {
            self.unsaved.append(&mut self.being_saved);
        }
        std::mem::take(&mut self.being_saved).into_iter().filter(|identity| !gate.is_present(identity)).collect()
    }
}
