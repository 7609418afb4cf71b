//! Digging ore at a town's outcrop, for the bots that sell it.

use tradelane::{Client, NetId};
use tradelane_kit::{Carried, Character, CharacterInput, Hands, Verb};
use tradelane_voxel::{Block, ClientWorld, Material};

use super::hands::{begin_use, pick_up};
use crate::rules::items::{Bag, Wield};
use crate::rules::town::{Town, is_in_outcrop};
use crate::rules::trade::ore_in;

/// A bot digs only this near, so that it can pick up what falls.
const DIGS_WITHIN_M: f64 = 2.5;
pub const ENOUGH_ORE: u32 = 4;

/// The ore in a bot's bag.
pub fn ore_carried(client: &Client, body: NetId) -> u32 {
    client.get::<Carried<Bag>>(body).map_or(0, |Carried(bag)| ore_in(&bag))
}

/// Digs whatever ore is in reach, and returns the input that walks to more.
pub fn mine(client: &mut Client, body: NetId, hands: &mut Hands, world: &mut ClientWorld) -> CharacterInput {
    let character = client.predicted::<Character>(body).unwrap_or_default();
    let (town, eye) = (Town::nearest(character.position), character.eye());
    let left = town.outcrop().filter(|&(at, ore)| world.blocks().get(at) == Some(ore));
    let nearest = left.map(|(at, _)| at.bounds().centre()).min_by_key(|ore| (ore.distance(eye) * 100.0) as u64);
    let target = nearest.unwrap_or(town.outcrop_centre());
    if target.distance(eye) < DIGS_WITHIN_M
        && let Some(using) = begin_use(client, body, hands, (Verb::Attack, target))
    {
        pick_up(client, body, character.position);
        let hit = world.blocks().cast_ray(eye, target - eye, Material::is_tangible);
        if let Some(hit) = hit.filter(|hit| is_in_outcrop(hit.at)) {
            world.edit_within(client, body, hit.at, Block::AIR, |edit| Wield { using, edit: Some(edit) }).ok();
        }
    }
    CharacterInput { run: true, ..character.steer_to(target) }
}
