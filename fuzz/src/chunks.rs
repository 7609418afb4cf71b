//! Coded chunks.

use std::sync::LazyLock;

use tradelane_voxel::{
    Block, BlockId, BlockTypes, Chunk, ChunkPos, CodedChunk, Generator, HillBlocks, Hills, Material,
};

/// With enough blocks for the widest palette.
static TABLE: LazyLock<(HillBlocks, Vec<Block>)> = LazyLock::new(|| {
    let mut types = BlockTypes::default();
    let hills = HillBlocks::add_to(&mut types).unwrap();
    (0..300).for_each(|number| _ = types.add(&format!("ore_{number}"), Material::solid()).unwrap());
    (hills, types.blocks().collect())
});

pub fn feed(bytes: &[u8]) -> bool {
    let decoded =
        CodedChunk::from_bytes(bytes, |id| TABLE.1.get(usize::from(id.0)).copied()).and_then(|one| one.decode());
    decoded.inspect(|chunk| assert!(CodedChunk::new(chunk).decode().unwrap().blocks().eq(chunk.blocks()))).is_ok()
}

pub fn samples() -> Vec<Vec<u8>> {
    let (hills, table) = &*TABLE;
    let land = [0, -1, -3, 4].map(|y| Hills::new(*hills, 1).generate(ChunkPos::new(3, y, 0)));
    let stripes = Chunk::from_fn(|cell| table[cell.index() / 110]);
    let id_of = |block| BlockId(table.iter().position(|&other| other == block).unwrap() as u16);
    land.iter().chain([&stripes]).map(|chunk| CodedChunk::new(chunk).to_bytes(id_of)).collect()
}
