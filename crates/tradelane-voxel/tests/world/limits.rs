//! Each fixed limit, at the edge and just beyond.

use tradelane::ClientNotice;
use tradelane::glam::DVec3;
use tradelane_sim::Link;
use tradelane_voxel::limits::*;
use tradelane_voxel::*;

use crate::realm::*;

/// Stone below y = 0.
struct Plain;

impl Generator for Plain {
    fn heights(&self) -> Heights {
        Heights { ceiling_y: 32, daylight_y: 0 }
    }

    fn generate(&self, at: ChunkPos) -> Chunk {
        Chunk::filled(if at.y < 0 { KINDS.hills.stone } else { Block::AIR })
    }
}

#[test]
fn blocks_and_their_names() {
    let mut types = BlockTypes::default();
    let mut add = |name: String| types.add(&name, Material::solid());
    assert!(matches!(add("x".repeat(MAX_BLOCK_NAME_BYTES + 1)), Err(TypeError::LongName(_))));
    add("x".repeat(MAX_BLOCK_NAME_BYTES)).unwrap();
    (2..MAX_BLOCKS).for_each(|number| _ = add(format!("block_{number}")).unwrap());
    assert_eq!(add("straw".into()), Err(TypeError::TooMany("straw".into())));
}

#[test]
fn a_focus_beyond_the_edge_counts_as_being_there() {
    let mut realm = Realm::of(Plain, 1);
    let player = realm.arrive(Link::clean(), view(1));
    realm.figure(player).position.x = 1e300;
    realm.run(2.0);
    let held = [0, 1, 2].map(|beyond| realm.holds(player, ChunkPos::new(MAX_CHUNK_COORDINATE + beyond, 0, 0)));
    assert_eq!(held, [true, true, false]);
}

#[test]
fn a_ray_is_cut() {
    let mut realm = Realm::of(Plain, 1);
    realm.arrive(Link::clean(), view(1));
    let hits_from = |y| realm.truth().cast_ray(HOME.with_y(y), DVec3::NEG_Y * 1e6, Material::is_solid).is_some();
    assert_eq!([MAX_RAY_M - 1.0, MAX_RAY_M + 1.0].map(hits_from), [true, false]);
}

#[test]
fn edits_that_are_not_settled() {
    let mut realm = Realm::of(Plain, 1);
    let player = realm.arrive(Link::clean(), view(1));
    let mut below = BlockPos::between(BlockPos::new(0, -9, 0), BlockPos::new(9, -1, 9));
    let mut dig = |realm: &mut Realm| realm.edit(player, below.next().unwrap(), Block::AIR);
    // Verdicts arrive, but the client is not shown them, so that no edit is settled.
    for _ in 0..MAX_PENDING_EDITS {
        dig(&mut realm).unwrap();
        realm.sim.run(std::time::Duration::from_millis(200), &mut ());
    }
    assert_eq!(dig(&mut realm), Err(EditError::TooManyPending));
}

#[test]
fn chunks_that_are_sent_ahead_and_never_placed() {
    let mut realm = Realm::of(Plain, 1);
    let player = realm.arrive(Link::clean(), view(1));
    for outcome in [Ok(()), Err(StreamError::OutOfStep("too many chunks ahead"))] {
        realm.screen(player).world.notice(&ClientNotice::Bulk { tag: CHUNK_TAG, bytes: vec![0; MAX_STAGED_BYTES] });
        realm.step();
        assert_eq!(realm.screen(player).outcome, outcome);
    }
}
