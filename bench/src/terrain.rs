//! `terrain`: the size and the speed of coded chunks, beside zstd.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use cpu_time::ThreadTime;
use serde::Serialize;
use tradelane_voxel::{BlockId, Cell, CodedChunk, Generator};

use crate::landscape::Landscape;

/// What zstd is counted as needing for a chunk of one block.
const UNIFORM_BYTES: usize = 2;

/// What `terrain` reports. Times are the mean over all chunks.
#[derive(Serialize, Default)]
pub struct Figures {
    chunks: usize,
    bytes: usize,
    zstd3_bytes: usize,
    zstd19_bytes: usize,
    share_of_zstd3: f64,
    encode_ms_per_chunk: f64,
    decode_ms_per_chunk: f64,
    zstd19_ms_per_chunk: f64,
}

fn timed<R>(total_ms: &mut f64, work: impl FnOnce() -> R) -> R {
    let (start, result) = (ThreadTime::now(), work());
    *total_ms += start.elapsed().as_secs_f64() * 1000.0;
    result
}

/// Codes each chunk alone, and decodes it.
pub fn run(landscape: &Landscape) -> Result<Figures> {
    let ids: BTreeMap<_, _> = landscape.blocks.iter().copied().zip((0..=u16::MAX).map(BlockId)).collect();
    let (mut totals, mut strongest) = (Figures::default(), zstd::bulk::Compressor::new(19)?);
    // Zstd gets a byte a cell, if the ids allow it.
    let width = if ids.len() <= 256 { 1 } else { 2 };
    for at in landscape.chunks() {
        let chunk = landscape.generate(at);
        let bytes = timed(&mut totals.encode_ms_per_chunk, || CodedChunk::new(&chunk).to_bytes(|block| ids[&block]));
        let block_of = |id: BlockId| landscape.blocks.get(usize::from(id.0)).copied();
        let decoded = timed(&mut totals.decode_ms_per_chunk, || CodedChunk::from_bytes(&bytes, block_of)?.decode())?;
        ensure!(decoded == chunk, "the chunk at {at} decodes to other blocks");
        (totals.chunks, totals.bytes) = (totals.chunks + 1, totals.bytes + bytes.len());

        let cells = Cell::all().flat_map(|cell| landscape.id_at(at.block(cell)).to_le_bytes().into_iter().take(width));
        let (plain, first): (Vec<_>, _) = (cells.collect(), chunk.get(Cell::default()));
        if chunk.blocks().all(|block| block == first) {
            totals.zstd3_bytes += UNIFORM_BYTES;
            totals.zstd19_bytes += UNIFORM_BYTES;
        } else {
            totals.zstd3_bytes += zstd::bulk::compress(&plain, 3)?.len();
            totals.zstd19_bytes += timed(&mut totals.zstd19_ms_per_chunk, || strongest.compress(&plain))?.len();
        }
    }
    for total in [&mut totals.encode_ms_per_chunk, &mut totals.decode_ms_per_chunk, &mut totals.zstd19_ms_per_chunk] {
        *total /= totals.chunks as f64;
    }
    Ok(Figures { share_of_zstd3: totals.bytes as f64 / totals.zstd3_bytes as f64, ..totals })
}
