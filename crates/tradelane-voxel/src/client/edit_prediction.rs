//! Client-side prediction of a player's edits, which show at once and stay on top until the server's blocks include
//! them.

use std::collections::VecDeque;

use tradelane::limits::MAX_REPLAY;
use tradelane::{Action, ActionId, Client, NetId};

use super::ClientWorld;
use crate::blocks::WriteError;
use crate::edit::{BlockEdit, Edit, EditError, Named};
use crate::grid::EditUndo;
use crate::limits::MAX_PENDING_EDITS;
use crate::position::{BlockPos, ChunkPos};
use crate::types::Block;

struct PendingEdit {
    action: ActionId,
    serial: u16,
    edit: Edit,
    /// Whether the edit stays pending after its verdict, until a `Change::Settled`.
    is_lagging: bool,
}

#[derive(Default)]
pub(super) struct PredictedEdits {
    /// Oldest first.
    pending: Vec<PendingEdit>,
    /// The edits, settled or not, that a rollback may still go back before.
    recent: VecDeque<(ActionId, EditUndo)>,
    next_serial: u16,
}

impl PredictedEdits {
    pub fn pending_at(&self, at: BlockPos) -> Option<Block> {
        self.pending.iter().rev().find(|pending| pending.edit.at == at).map(|pending| pending.edit.new)
    }

    pub fn pending_in(&self, chunk: ChunkPos) -> impl Iterator<Item = (BlockPos, Block)> {
        let edits = self.pending.iter().map(|pending| pending.edit);
        edits.filter(move |edit| edit.at.chunk() == chunk).map(|edit| (edit.at, edit.new))
    }
}

impl ClientWorld {
    /// Has a body of this player's place a block, or with air dig one. The edit shows at once, and bodies collide with
    /// the result from the action's tick on. A refused edit is undone when the verdict arrives.
    #[doc(alias("dig", "place_block", "break_block"))]
    pub fn edit(
        &mut self,
        client: &mut Client,
        body: NetId,
        at: BlockPos,
        block: Block,
    ) -> Result<ActionId, EditError> {
        self.edit_within(client, body, at, block, |edit| edit)
    }

    /// Like [`edit`](Self::edit), as part of a game's own action, such as one that also uses up an item.
    pub fn edit_within<A: Action>(
        &mut self,
        client: &mut Client,
        body: NetId,
        at: BlockPos,
        block: Block,
        action: impl FnOnce(BlockEdit) -> A,
    ) -> Result<ActionId, EditError> {
        self.blocks.check(&self.blocks.read(), at, block)?;
        let (types, old) = (self.blocks.types(), self.blocks.get(at).ok_or(WriteError::NotLoaded(at))?);
        let edit = Edit::new(at, old, block, types)?;
        (self.edits.pending.len() < MAX_PENDING_EDITS).then_some(()).ok_or(EditError::TooManyPending)?;

        let named = self.received.id_of(block).map_or_else(|| Named::Name(types.name(block).into()), Named::Id);
        let serial = self.edits.next_serial;
        let action = client.act(body, &action(BlockEdit { serial, at, block: named }))?;
        self.edits.next_serial = serial.wrapping_add(1);
        self.edits.pending.push(PendingEdit { action, serial, edit, is_lagging: false });
        self.edits.recent.push_back((action, EditUndo { at, block: old, until: Default::default() }));
        self.blocks.write().set(at, block);
        self.retime_edits(client);
        Ok(action)
    }

    /// How many edits are shown that the server's blocks do not have yet.
    pub fn pending_edits(&self) -> usize {
        self.edits.pending.len()
    }

    /// Rebuilds the grid's undo log from each edit's current tick, as a late action moves to a later tick.
    pub(super) fn retime_edits(&mut self, client: &Client) {
        let recent = &mut self.edits.recent;
        recent.iter_mut().for_each(|(action, edit)| edit.until = client.tick_of_action(*action).unwrap_or(edit.until));
        if let Some((now, rate)) = client.tick().zip(client.tick_rate()) {
            recent.retain(|(_, edit)| now.since(edit.until) <= rate.ticks_in(MAX_REPLAY));
        }
        let mut grid = self.blocks.write();
        grid.undo_log.clear();
        grid.undo_log.extend(recent.iter().map(|&(_, edit)| edit));
    }

    pub(super) fn on_lagging(&mut self, serial: u16) {
        self.edits.pending.iter_mut().filter(|one| one.serial == serial).for_each(|one| one.is_lagging = true);
    }

    pub(super) fn on_settled(&mut self, serial: u16) {
        self.remove_pending(|pending| pending.serial == serial);
    }

    pub(super) fn on_verdict(&mut self, action: ActionId, is_accepted: bool) {
        self.edits.recent.retain(|&(other, _)| is_accepted || other != action);
        self.remove_pending(|pending| pending.action == action && !(is_accepted && pending.is_lagging));
    }

    fn remove_pending(&mut self, is_over: impl Fn(&PendingEdit) -> bool) {
        let Some(place) = self.edits.pending.iter().position(is_over) else { return };
        let at = self.edits.pending.remove(place).edit.at;
        self.revert(at);
    }

    /// Takes back a local write to a block, and leaves the server's block with any pending edit on top.
    pub fn revert(&mut self, at: BlockPos) {
        if let Some(block) = self.edits.pending_at(at).or(self.received.confirmed(at)) {
            self.blocks.write().set(at, block);
        }
    }
}
