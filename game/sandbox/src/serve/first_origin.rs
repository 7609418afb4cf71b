//! The start of a server's recording as version 0.1.0 wrote it, which every release must open.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tradelane_host::{Origin, Settings};
use tradelane_voxel::ViewDistance;

use super::Rules;

#[derive(Serialize, Deserialize)]
pub struct FirstOrigin {
    recipe: Recipe,
    records: Vec<(String, String, ByteBuf)>,
}

#[derive(Serialize, Deserialize)]
struct Recipe {
    max_players: u16,
    upstream_bytes_per_s: Option<u64>,
    timeout: Duration,
    max_view: ViewDistance,
    seed: Option<u64>,
    rules: FirstRules,
    words: String,
}

#[derive(Serialize, Deserialize)]
struct FirstRules {
    pvp: bool,
    linger: Duration,
    loot_lifetime: Duration,
    town_size: u16,
}

impl From<FirstOrigin> for Origin<Rules> {
    fn from(FirstOrigin { recipe, records }: FirstOrigin) -> Self {
        let Recipe { max_players, upstream_bytes_per_s, timeout, max_view, seed, rules, words } = recipe;
        let (FirstRules { pvp, linger, loot_lifetime, town_size }, mut setup) = (rules, Settings::default().setup());
        setup.game = Rules { seed, max_view, town_size, pvp, linger, loot_lifetime, ..Rules::default() };
        (setup.max_players, setup.upstream_bytes_per_s, setup.timeout, setup.words) =
            (max_players, upstream_bytes_per_s, timeout, words);
        Self { setup, records }
    }
}
