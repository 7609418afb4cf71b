//! The server's checks on players' edits.

use glam::DVec3;
use tradelane::ClientId;

use super::ServerWorld;
use crate::blocks::WriteError;
use crate::edit::{BlockEdit, Edit, EditError, Named};
use crate::limits::MAX_PENDING_EDITS;
use crate::types::Block;

/// A player may be this many seconds' worth of edits ahead of the rate, as jitter bunches them.
const BURST_S: u64 = 2;
/// A late edit is judged from where its player is now, so reach has this tolerance.
const REACH_SLACK_M: f64 = 2.0;

impl ServerWorld {
    /// Validates a player's edit (reach, rate limit, and something to dig or room to place), asks the game's `permit`,
    /// and if all pass applies the edit. Accept or refuse the action by the result, before the tick's movement.
    ///
    /// `eye` is where the player reaches from. Nothing checks for a line of sight, or for a body in the way of a new
    /// block, unless `permit` does. `permit` is also the place to use up an item.
    #[doc(alias = "validate")]
    pub fn judge(
        &mut self,
        player: ClientId,
        BlockEdit { serial, at, block }: &BlockEdit,
        eye: DVec3,
        permit: impl FnOnce(Edit) -> Result<(), String>,
    ) -> Result<Edit, EditError> {
        let (at, new, blocks) = (*at, self.block_named(block)?, &self.store.blocks);
        blocks.check(&blocks.read(), at, new)?;
        let stream = self.streams.get_mut(&player).filter(|stream| stream.holds(at.chunk()));
        let (stream, old) = stream.zip(blocks.get(at)).ok_or(WriteError::NotLoaded(at))?;
        let is_in_reach = at.bounds().distance(eye) <= self.config.reach_m + REACH_SLACK_M;
        is_in_reach.then_some(()).ok_or(EditError::OutOfReach(at))?;

        let (now, second) = (self.store.now.0 * 1000, u64::from(self.tick_rate.per_second()) * 1000);
        let tat = stream.rate_limit_tat.max(now) + second / u64::from(self.config.edit_rate.per_second());
        if tat > now + BURST_S * second || stream.unsettled_edits() >= MAX_PENDING_EDITS {
            return Err(EditError::TooFast);
        }
        stream.rate_limit_tat = tat;

        let edit = Edit::new(at, old, new, blocks.types())?;
        permit(edit).map_err(EditError::Forbidden)?;
        blocks.set(at, new)?;
        // Another edit may put the same type back before the next update.
        self.block_entities.check(at.chunk(), blocks);
        let uncounted = blocks.read().writes.get(&at.chunk()).map_or(0, |writes| writes.count);
        stream.on_accepted(*serial, at.chunk(), self.store.loaded[&at.chunk()].version + uncounted);
        Ok(edit)
    }

    fn block_named(&self, named: &Named) -> Result<Block, EditError> {
        match named {
            Named::Id(id) => self.store.ids.blocks.get(usize::from(id.0)).copied().ok_or_else(|| id.0.to_string()),
            Named::Name(name) => self.blocks().types().find(name).ok_or_else(|| name.clone()),
        }
        .map_err(EditError::UnknownBlock)
    }
}
