//! The `build` script: walk about, dig or place a block about twice a second, and pick up what falls.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::{ActionId, Client, NetId, Verdict};
use tradelane_kit::{Carried, Character, Hands, Look, Select, Slot, Verb};
use tradelane_voxel::{Block, BlockPos, Blocks, ClientWorld, Face, Material};

use super::hands::{begin_use, pick_up};
use super::walker::Walker;
use crate::rules::blocks::{FACING, KINDS};
use crate::rules::items::{Bag, Item, Wield};
use crate::rules::town::is_in_square;

const EDITS_PER_SECOND: f64 = 2.0;
const REACH_M: f64 = 5.0;
/// A bot places no block this near to itself, as it may have walked there before the server judges the edit.
const CLEARANCE_M: f64 = 0.5;

pub struct Builder {
    walker: Walker,
    rng: Pcg64Mcg,
    hands: Hands,
    pending_edits: BTreeMap<ActionId, Block>,
    /// `digs` and `placements` count only the edits that the server accepted.
    pub digs: u64,
    pub placements: u64,
}

/// Whether digging a block would leave a pit too deep to walk out of.
fn would_trap(at: BlockPos, blocks: &Blocks) -> bool {
    let is_solid = |at| blocks.get(at).is_some_and(|block| blocks.types().material(block).is_solid());
    [Face::West, Face::East, Face::North, Face::South]
        .into_iter()
        .all(|side| is_solid(at.beside(side).beside(Face::Up)))
}

impl Builder {
    pub fn new(seed: u64) -> Self {
        let (walker, rng) = (Walker::new(seed), Pcg64Mcg::seed_from_u64(!seed));
        Self { walker, rng, hands: Hands::default(), pending_edits: BTreeMap::new(), digs: 0, placements: 0 }
    }

    pub fn on_verdict(&mut self, verdict: &Verdict) {
        match self.pending_edits.remove(&verdict.action).filter(|_| verdict.outcome.is_ok()) {
            Some(Block::AIR) => self.digs += 1,
            Some(_) => self.placements += 1,
            None => {}
        }
    }

    pub fn tick(&mut self, client: &mut Client, body: NetId, world: &mut ClientWorld) -> Result<()> {
        let (Some(rate), character) = (client.tick_rate(), client.predicted::<Character>(body)) else { return Ok(()) };
        let character = character.unwrap_or_default();
        let is_time = self.rng.random::<f64>() < EDITS_PER_SECOND * rate.interval().as_secs_f64();
        if is_time {
            pick_up(client, body, character.position);
            self.try_edit(client, (body, &character), world);
        }
        Ok(client.set_input(body, &self.walker.input(character.position, rate.interval()))?)
    }

    /// Digs or places a random block. `None` if the chosen edit is not possible.
    fn try_edit(
        &mut self,
        client: &mut Client,
        (body, character): (NetId, &Character),
        world: &mut ClientWorld,
    ) -> Option<()> {
        let Carried(bag) = client.get::<Carried<Bag>>(body)?;
        let placeable = bag.iter().filter_map(|(slot, stack)| Some((slot, stack?.item.block()?)));
        let (slot, block) =
            placeable.choose(&mut self.rng).filter(|_| self.rng.random_bool(0.6)).unwrap_or((Slot::At(0), Block::AIR));
        let block = KINDS.types.with_state(block, FACING, self.rng.random_range(0..FACING.values)).unwrap_or(block);
        let at = self.choose_place(block, character, world.blocks())?;
        if slot != bag.selected() {
            client.act(body, &Select::<Item>::from(slot)).ok()?;
        }
        let verb = if block == Block::AIR { Verb::Attack } else { Verb::Apply };
        let using = begin_use(client, body, &mut self.hands, (verb, at.bounds().centre()))?;
        let action = world.edit_within(client, body, at, block, |edit| Wield { using, edit: Some(edit) }).ok()?;
        self.pending_edits.insert(action, block);
        Some(())
    }

    fn choose_place(&mut self, block: Block, character: &Character, blocks: &Blocks) -> Option<BlockPos> {
        let look = Look { pitch_deg: self.rng.random_range(-90.0..-20.0), ..character.look };
        let hit = blocks.cast_ray(character.eye(), look.direction() * REACH_M, Material::is_tangible)?;
        let (at, own) = (if block == Block::AIR { hit.at } else { hit.at.beside(hit.face) }, character.figure());
        let is_unwise = match block {
            Block::AIR => would_trap(at, blocks),
            _ => at.bounds().overlaps(own.bounds(character.position).grown(CLEARANCE_M)),
        };
        (!is_unwise && !is_in_square(at)).then_some(at)
    }
}
