//! Terrain generation.

use tradelane::Replicate;

use crate::chunk::Chunk;
use crate::position::{ChunkPos, SIDE};

/// A world's vertical layout. Both heights are in blocks, and are rounded up to whole chunks.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heights {
    /// From here up is open sky, which is never loaded or sent, and where nothing can be built. So flying there is free.
    /// With `i32::MAX` there is none.
    pub ceiling_y: i32,
    /// About where the ground is. For lighting, a client treats a missing chunk as open sky from here up, and as rock
    /// below.
    pub daylight_y: i32,
}

impl Heights {
    fn in_chunks(y: i32) -> i32 {
        y.div_euclid(SIDE) + i32::from(y % SIDE != 0)
    }

    pub(crate) fn ceiling(self) -> i32 {
        Self::in_chunks(self.ceiling_y)
    }

    pub(crate) fn daylight(self) -> i32 {
        Self::in_chunks(self.daylight_y).min(self.ceiling())
    }
}

/// Makes a world's land. [`Hills`](crate::Hills) is a ready-made one.
///
/// ```
/// use tradelane_voxel::{Block, Chunk, ChunkPos, Generator, Heights};
///
/// struct Plain(Block);
///
/// impl Generator for Plain {
///     fn heights(&self) -> Heights {
///         Heights { ceiling_y: 64, daylight_y: 0 }
///     }
///
///     fn generate(&self, at: ChunkPos) -> Chunk {
///         Chunk::filled(if at.y < 0 { self.0 } else { Block::AIR })
///     }
/// }
/// ```
#[doc(alias("worldgen", "terrain generator"))]
pub trait Generator: Send + Sync + 'static {
    /// Identifies the generator in a save. Include any seed and settings. Land that was saved under another name is
    /// refused.
    fn name(&self) -> String {
        "unnamed".into()
    }

    /// Raise the version whenever the land changes. Land that was saved under another version is refused.
    fn version(&self) -> u32 {
        1
    }

    /// The world's vertical layout, which must be the same on every call.
    fn heights(&self) -> Heights;

    /// Makes one chunk. Runs in a [`Job`](crate::Job), and must give the same chunk each time: land that nobody has
    /// changed is forgotten when it is unloaded, and clients keep it in their caches. A few chunks are also made on the
    /// caller's thread, once, for a save's [`GeneratorStamp`](crate::GeneratorStamp).
    fn generate(&self, at: ChunkPos) -> Chunk;
}
