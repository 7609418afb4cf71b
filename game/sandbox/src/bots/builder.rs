//! The `build` script: walk about, and dig or place a block about twice a second.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::{ActionId, Client, NetId, Verdict};
use tradelane_kit::{Character, Look};
use tradelane_voxel::{Block, BlockPos, Blocks, ClientWorld, Face, Material};

use super::walker::Walker;
use crate::rules::blocks::{FACING, KINDS};
use crate::rules::map::PROTECTED_M;

const EDITS_PER_SECOND: f64 = 2.0;
const REACH_M: f64 = 5.0;
/// It places nothing this near to itself, where it may have walked by then.
const ELBOW_ROOM_M: f64 = 0.5;

pub struct Builder {
    walker: Walker,
    rng: Pcg64Mcg,
    asked: BTreeMap<ActionId, Block>,
    /// These two count what the server has accepted.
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
        Self { walker, rng, asked: BTreeMap::new(), digs: 0, placements: 0 }
    }

    pub fn on_verdict(&mut self, verdict: &Verdict) {
        match self.asked.remove(&verdict.action).filter(|_| verdict.outcome.is_ok()) {
            Some(Block::AIR) => self.digs += 1,
            Some(_) => self.placements += 1,
            None => {}
        }
    }

    pub fn tick(&mut self, client: &mut Client, body: NetId, world: &mut ClientWorld) -> Result<()> {
        let (Some(rate), character) = (client.tick_rate(), client.predicted::<Character>(body)) else { return Ok(()) };
        let character = character.unwrap_or_default();
        let is_time = self.rng.random::<f64>() < EDITS_PER_SECOND * rate.interval().as_secs_f64();
        if let Some((at, block)) = is_time.then(|| self.choose(&character, world.blocks())).flatten() {
            // A place may be taken, and a stalled link fills up with pending edits.
            self.asked.extend(world.edit(client, body, at, block).ok().map(|action| (action, block)));
        }
        Ok(client.set_input(body, &self.walker.input(character.position, rate.interval()))?)
    }

    fn choose(&mut self, character: &Character, blocks: &Blocks) -> Option<(BlockPos, Block)> {
        let look = Look { pitch_deg: self.rng.random_range(-90.0..-20.0), ..character.look };
        let hit = blocks.cast_ray(character.eye(), look.direction() * REACH_M, Material::is_tangible)?;
        let block = match self.rng.random_range(0..20) {
            0 => KINDS.types.with_state(KINDS.chest, FACING, self.rng.random_range(0..FACING.values))?,
            1..3 => KINDS.torch,
            3..6 => KINDS.slab,
            6..12 => KINDS.planks,
            _ => Block::AIR,
        };
        let (at, own) = (if block == Block::AIR { hit.at } else { hit.at.beside(hit.face) }, character.figure());
        let is_unwise = match block {
            Block::AIR => would_trap(at, blocks),
            _ => at.bounds().overlaps(own.bounds(character.position).grown(ELBOW_ROOM_M)),
        };
        (!is_unwise && at.bounds().centre().with_y(0.0).length() >= PROTECTED_M).then_some((at, block))
    }
}
