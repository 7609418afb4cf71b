//! Chunks in memory and as bytes.

use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane_voxel::limits::MAX_CODED_BYTES;
use tradelane_voxel::*;

use crate::realm::*;

/// As many as there can be, so that each id is a block.
static ALL: std::sync::LazyLock<Vec<Block>> = std::sync::LazyLock::new(|| {
    let mut types = BlockTypes::default();
    let states = [State { name: "a", values: 255 }, State { name: "b", values: 255 }];
    types.add_with_states("many", states, |_| Material::solid()).unwrap();
    types.blocks().collect()
});

fn encode(chunk: &Chunk) -> Vec<u8> {
    CodedChunk::new(chunk).to_bytes(|block| BlockId(ALL.binary_search(&block).unwrap() as u16))
}

fn decode(bytes: &[u8]) -> Result<Chunk, ChunkError> {
    CodedChunk::from_bytes(bytes, |id| ALL.get(usize::from(id.0)).copied())?.decode()
}

/// Each cell is like the last, unless it is drawn afresh from so many blocks.
fn speckled(seed: u64, variety: usize, chance_of_change: f64) -> Chunk {
    let (mut rng, mut block) = (Pcg64Mcg::seed_from_u64(seed), Block::AIR);
    Chunk::from_fn(|_| {
        block = if rng.random_bool(chance_of_change) { ALL[rng.random_range(0..variety)] } else { block };
        block
    })
}

fn land() -> Chunk {
    hills().generate(ChunkPos::new(9, -1, 3))
}

#[test]
fn any_chunk_comes_back_as_it_was_and_within_the_limit() {
    for (seed, variety) in (0..).zip([1, 2, 3, 5, 16, 17, 18, 255, 256, 257, 3000, 65_000]) {
        for chance_of_change in [0.0001, 0.02, 0.5, 1.0] {
            let (chunk, case) = (speckled(seed, variety, chance_of_change), (variety, chance_of_change));
            let bytes = encode(&chunk);
            assert!(decode(&bytes) == Ok(chunk) && bytes.len() <= MAX_CODED_BYTES, "{case:?}");
        }
    }
    let all_different = Chunk::from_fn(|cell| ALL[30_000 + cell.index()]);
    assert!(encode(&all_different).len() <= MAX_CODED_BYTES && decode(&encode(&all_different)) == Ok(all_different));
}

#[test]
fn the_format_is_as_documented() {
    assert_eq!(encode(&Chunk::filled(ALL[300])), [0, 0xac, 2]);
    let mut hill = Chunk::from_fn(|cell| ALL[usize::from(cell.offset().y < cell.offset().x / 4 + cell.offset().z / 8)]);
    hill.set(BlockPos::new(20, 1, 9).cell(), ALL[7]);
    let hex: String = encode(&hill).iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(hex, "0200010727e3ed92c9ed182bf5c17d1a3025fba26fda990674b6b969d47b6d0fa03e1d74b8084f49c30b1dd3");
}

#[test]
fn a_chunk_of_version_1_decodes_to_the_cells_that_were_coded() {
    let chunk = decode(include_bytes!("version-1.chunk")).unwrap();
    let ids: Vec<_> = chunk.blocks().map(|block| ALL.binary_search(&block).unwrap() as u8).collect();
    let mut types = BlockTypes::default();
    let made = Hills::new(HillBlocks::add_to(&mut types).unwrap(), 7).generate(ChunkPos::new(9, -1, 3));
    assert!(made.blocks().map(|block| types.blocks().position(|one| one == block).unwrap() as u8).eq(ids));
}

#[test]
fn generated_land_takes_under_a_kilobyte_a_chunk() {
    let chunks: Vec<_> = ChunkPos::between(ChunkPos::new(8, -3, 8), ChunkPos::new(11, 0, 11)).collect();
    let bytes: usize = chunks.iter().map(|&at| encode(&hills().generate(at)).len()).sum();
    assert!(bytes < 800 * chunks.len(), "{}", bytes / chunks.len());
}

#[test]
fn a_truncated_or_oversized_chunk_is_an_error() {
    for bytes in [land(), Chunk::filled(ALL[300]), speckled(1, 250, 1.0)].iter().map(encode) {
        (0..bytes.len()).for_each(|len| assert_eq!(decode(&bytes[..len]), Err(ChunkError::Truncated), "{len}"));
        assert_eq!(decode(&[&bytes[..], &[0]].concat()), Err(ChunkError::Oversized));
    }
    // Too many bytes, too large a palette, too large an id, a number without end, and too long a body.
    let claims: [&[u8]; 5] =
        [&vec![0; MAX_CODED_BYTES + 1], &[0x80, 0x80, 2], &[0, 0xff, 0xff, 4], &[0xff; 9], &[1, 0, 1, 0x81, 0x80, 2]];
    claims.iter().for_each(|bytes| assert_eq!(decode(bytes), Err(ChunkError::Oversized)));
    assert_eq!(decode(&[0, 0xff, 0xff, 3]), Err(ChunkError::UnknownId(BlockId(u16::MAX))));
    assert_eq!(decode(&[1, 0, 1, 0]), Err(ChunkError::Damaged));
    assert_eq!(decode(&[&[1, 0, 1, 0x80, 0x80, 2][..], &[2; CELLS]].concat()), Err(ChunkError::Damaged));
}

#[test]
fn a_damaged_body_is_nearly_always_noticed_and_never_panics() {
    let (bytes, mut rng) = (encode(&land()), Pcg64Mcg::seed_from_u64(1));
    let is_noticed = |_: &_| {
        let mut damaged = bytes.clone();
        damaged[rng.random_range(16..bytes.len() - 8)] ^= 1 << rng.random_range(0..8);
        decode(&damaged).is_err()
    };
    assert!((0..200).filter(is_noticed).count() >= 198);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_body_gives_an_error_or_just_blocks_of_the_palette(count in 2u8..100, body in prop::collection::vec(any::<u8>(), 0..100)) {
        let bytes: Vec<_> = [count - 1].into_iter().chain(0..count).chain([body.len() as u8]).chain(body).collect();
        match decode(&bytes) {
            Ok(chunk) => prop_assert!(chunk.blocks().all(|block| block < ALL[usize::from(count)])),
            Err(error) => prop_assert_eq!(error, ChunkError::Damaged),
        }
    }

    #[test]
    fn a_chunk_holds_what_is_written_as_it_widens(writes in prop::collection::vec((0..CELLS, 0..400usize), 0..600), variety in 1..400usize) {
        let (mut chunk, mut plain) = (Chunk::filled(Block::AIR), vec![Block::AIR; CELLS]);
        for (index, block) in writes {
            chunk.set(Cell::all().nth(index).unwrap(), ALL[block % variety]);
            plain[index] = ALL[block % variety];
        }
        prop_assert!(chunk.blocks().eq(plain));
    }
}
