//! A file of recorded terrain.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use tradelane_kit::glam::IVec3;
use tradelane_voxel::{Block, BlockPos, BlockTypes, Chunk, ChunkPos, Generator, Heights, Material, SIDE};

const HEADER_BYTES: usize = 16;
const MAX_CELLS: u64 = 1 << 28;

/// Blocks in a box that starts at the origin, with air all around.
#[derive(Clone)]
pub struct Landscape {
    pub(crate) size: IVec3,
    ids: Arc<[u16]>,
    /// Each of the file's ids but air is a solid cube.
    pub(crate) types: Arc<BlockTypes>,
    /// The block for each of the file's ids.
    pub(crate) blocks: Arc<[Block]>,
}

/// Reads gzip of `VOXL`, the sizes in x, y and z as `u32`, and a `u16` for each cell: x fastest, then z, then y.
pub fn read(path: &Path) -> Result<Landscape> {
    let file = std::fs::File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    parse(GzDecoder::new(file)).with_context(|| format!("{} is no terrain", path.display()))
}

fn parse(mut input: impl Read) -> Result<Landscape> {
    let mut header = [0; HEADER_BYTES];
    input.read_exact(&mut header).context("it is not gzip, or has no header")?;
    let (&[magic, x, y, z], _) = header.as_chunks::<4>() else { unreachable!("the header is four words") };
    ensure!(&magic == b"VOXL", "it does not start with VOXL");
    let size = [x, y, z].map(u32::from_le_bytes);
    let cells = size.iter().fold(1u64, |cells, &side| cells.saturating_mul(side.into()));
    ensure!((1..=MAX_CELLS).contains(&cells), "its size of {size:?} is not from 1 to {MAX_CELLS} cells");

    let mut bytes = Vec::new();
    input.take(2 * cells + 1).read_to_end(&mut bytes).context("its cells cannot be read")?;
    ensure!(bytes.len() as u64 == 2 * cells, "it does not have the {cells} cells that its header says");
    let ids: Arc<[u16]> = bytes.as_chunks().0.iter().map(|&id| u16::from_le_bytes(id)).collect();
    let (mut types, highest) = (BlockTypes::default(), ids.iter().copied().max().unwrap_or(0));
    let solids = (1..=highest).map(|id| types.add(&format!("block_{id}"), Material::solid()));
    let blocks = [Ok(Block::AIR)].into_iter().chain(solids).collect::<Result<_, _>>()?;
    Ok(Landscape { size: size.map(|side| side as i32).into(), ids, types: Arc::new(types), blocks })
}

impl Landscape {
    pub(crate) fn id_at(&self, BlockPos { x, y, z }: BlockPos) -> u16 {
        let is_inside = x.min(y).min(z) >= 0 && IVec3::new(x, y, z).cmplt(self.size).all();
        if is_inside { self.ids[((y * self.size.z + z) * self.size.x + x) as usize] } else { 0 }
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = ChunkPos> + use<> {
        ChunkPos::between(ChunkPos::default(), BlockPos::from(self.size - 1).chunk())
    }
}

impl Generator for Landscape {
    fn heights(&self) -> Heights {
        Heights { ceiling_y: self.size.y + SIDE, daylight_y: self.size.y }
    }

    fn generate(&self, at: ChunkPos) -> Chunk {
        Chunk::from_fn(|cell| self.blocks[usize::from(self.id_at(at.block(cell)))])
    }
}
