//! Telling whether a generator is the one that some land was saved with.

use std::fmt;

use tradelane::Printable;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::generator::Generator;
use crate::limits::MAX_CHUNK_COORDINATE;
use crate::position::ChunkPos;
use crate::types::BlockTypes;

/// The x and z of the chunks that are sampled, and their y from where the ground is. Changing either list invalidates
/// saved fingerprints.
const SAMPLED_COLUMNS: [[i32; 2]; 3] = [[0, 0], [7, -11], [-300, 170]];
const SAMPLED_LAYERS: [i32; 4] = [-2, -1, 0, 1];

/// The generator that made a saved world's land. Only changed chunks are saved, so with another generator the land would
/// shift around them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct GeneratorStamp {
    /// Its [`name`](Generator::name).
    pub name: String,
    /// Its [`version`](Generator::version).
    pub version: u32,
    /// A hash of twelve generated chunks, which reveals most changes that were given no new version. `None` is not
    /// compared, so a migration that moves a save to a new generator writes `None`.
    pub fingerprint: Option<u64>,
}

impl GeneratorStamp {
    pub(crate) fn of(generator: &dyn Generator, types: &BlockTypes) -> Self {
        let (heights, mut hash) = (generator.heights(), Xxh3::new());
        // Blocks are hashed by name, as a game may reorder its types.
        let names: Vec<_> = types.blocks().map(|block| xxh3_64(types.name(block).as_bytes()).to_le_bytes()).collect();
        for [x, z] in SAMPLED_COLUMNS {
            let ys =
                SAMPLED_LAYERS.map(|up| (heights.daylight() + up).clamp(-MAX_CHUNK_COORDINATE, MAX_CHUNK_COORDINATE));
            for y in ys.into_iter().filter(|&y| y < heights.ceiling()) {
                let chunk = generator.generate(ChunkPos::new(x, y, z));
                chunk.blocks().filter_map(|block| names.get(usize::from(block.0))).for_each(|name| hash.update(name));
            }
        }
        Self { name: generator.name(), version: generator.version(), fingerprint: Some(hash.digest()) }
    }
}

impl fmt::Display for GeneratorStamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "version {} of `{}`", self.version, Printable(&self.name))
    }
}
