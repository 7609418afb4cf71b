//! Types, places, the generator, and what bodies and rays meet.

use std::collections::BTreeSet;

use tradelane::glam::{DVec3, IVec3};
use tradelane_voxel::*;

use crate::realm::*;

/// The server's blocks around the origin.
fn loaded() -> Blocks {
    let mut realm = Realm::new(1);
    let near = || ChunkPos::between(ChunkPos::new(-1, -1, -1), ChunkPos::new(0, 0, 0));
    realm.until(2.0, |realm| near().filter(|&chunk| realm.rules.world.keep_loaded(chunk)).count() == 8);
    realm.truth()
}

#[test]
fn a_block_is_found_again_from_its_chunk_and_cell_anywhere() {
    for along in [i32::MIN, -33, -32, -1, 0, 31, 32, i32::MAX] {
        let at = BlockPos::new(along, 5, !along);
        assert_eq!(at.chunk().block(at.cell()), at);
    }
    assert_eq!(BlockPos::containing([-0.5, 0.0, 32.9]).chunk(), ChunkPos::new(-1, 0, 1));
}

#[test]
fn states_are_named_alike_in_whatever_order_they_are_declared() {
    const OPEN: State = State { name: "open", values: 2 };
    let (mut ours, mut theirs) = (BlockTypes::default(), BlockTypes::default());
    let lit = |open| Material { emission: Level::new(open), ..Material::solid() };
    let door = ours.add_with_states("door", [OPEN, FACING], |[open, _]| lit(open)).unwrap();
    theirs.add_with_states("door", [FACING, OPEN], |[_, open]| lit(open)).unwrap();
    let ajar = ours.with_state(ours.with_state(door, FACING, 3).unwrap(), OPEN, 1).unwrap();
    assert_eq!((ours.name(ajar), ours.material(ajar).emission.get()), ("door[facing=3,open=1]", 1));
    let twin = theirs.find(ours.name(ajar)).unwrap();
    assert_eq!([FACING, OPEN].map(|state| theirs.state(twin, state)), [Some(3), Some(1)]);
    assert_eq!((ours.with_state(door, OPEN, 2), ours.state(Block::AIR, OPEN)), (None, None));
}

#[test]
fn a_bad_type_is_refused_with_its_cause_and_changes_nothing() {
    let (mut types, solid) = (BlockTypes::default(), Material::solid);
    let wide = |name| State { name, values: 255 };
    let errors = [
        types.add("air", solid()),
        types.add("Red\u{1b}[31m", solid()),
        types.add(&"x".repeat(129), solid()),
        types.add("fence", Material::shaped([Bounds::new([0.0; 3], [1.0, 1.5, 1.0])])),
        types.add_with_states("a", [FACING, FACING], |_| solid()),
        types.add_with_states("b", [State { name: "growth", values: 0 }], |_| solid()),
        types.add_with_states("c", ["x", "y", "z"].map(wide), |_| solid()),
    ];
    let causes =
        ["`air` is taken", "use a to z", "over 128 bytes", "`fence`", "`facing` is taken", "`growth`", "over 65536"];
    for (error, cause) in errors.map(|error| error.unwrap_err().to_string()).iter().zip(causes) {
        assert!(error.contains(cause) && !error.contains('\u{1b}'), "{error}");
    }
    assert_eq!(types.blocks().len(), 1);
}

#[test]
fn hills_follow_from_their_seed_and_have_caves_ores_water_and_trees() {
    let at = ChunkPos::new(3000, -1, -9);
    let [first, again, other] = [1, 1, 2].map(|seed| Hills::new(KINDS.hills, seed).generate(at));
    assert!(first == again && first != other);

    let (hills, mut found, mut heights, mut hollow) = (hills(), BTreeSet::new(), BTreeSet::new(), 0);
    for column in ChunkPos::between(ChunkPos::new(0, 0, 0), ChunkPos::new(7, 0, 7)) {
        let place = |y| ChunkPos::new(column.x * 3, y, column.z * 3);
        (-2..2).for_each(|y| found.extend(hills.generate(place(y)).blocks()));
        hollow += hills.generate(place(-3)).blocks().filter(|&block| block == Block::AIR).count();
        heights.insert(hills.surface(place(0).corners()[0]).y);
    }
    assert_eq!(found.len(), 11, "air, and each of the ten");
    assert!(heights.last().unwrap() - heights.first().unwrap() > 25, "{heights:?}");
    assert!((0.01..0.1).contains(&(hollow as f64 / (64 * CELLS) as f64)), "{hollow}");
    for corner in [i32::MIN >> 5, i32::MAX >> 5] {
        assert!(
            hills.generate(ChunkPos::new(corner, i32::MIN >> 5, corner)).may_have(|block| block == KINDS.hills.stone)
        );
        assert!(hills.generate(ChunkPos::new(corner, -1, corner)).may_have(|block| block != Block::AIR));
    }
}

#[test]
fn a_write_that_cannot_be_made_says_why_and_makes_none_of_it() {
    let (blocks, stone, near) = (loaded(), KINDS.hills.stone, BlockPos::new(0, 5, 0));
    let [far, high] = [BlockPos::new(40, 5, 0), BlockPos::new(0, 192, 0)];
    assert_eq!([near, far, high].map(|at| blocks.get(at)), [Some(Block::AIR), None, Some(Block::AIR)]);
    assert_eq!(blocks.fill(near, far, stone), Err(WriteError::NotLoaded(far)));
    assert_eq!(blocks.set(high, stone), Err(WriteError::AboveCeiling(high)));
    let mut other = BlockTypes::default();
    other.add_with_states("a", [State { name: "b", values: 99 }], |_| Material::solid()).unwrap();
    assert_eq!(blocks.set(near, other.blocks().last().unwrap()), Err(WriteError::ForeignBlock));
    assert_eq!([blocks.set(near, stone), blocks.set(near, Block::AIR)], [Ok(Block::AIR), Ok(stone)]);
}

#[test]
fn a_ray_meets_the_first_block_that_stops_it_on_the_right_side() {
    let (blocks, at) = (loaded(), BlockPos::new(-3, 6, 2));
    blocks.set(at, KINDS.glass).unwrap();
    for face in Face::ALL {
        let (out, centre) = (face.normal().as_dvec3(), at.bounds().centre());
        blocks.set(at.beside(face), KINDS.torch).unwrap();
        let hit = blocks.cast_ray(centre + out * 4.0, -out * 3.6, Material::is_solid).unwrap();
        assert_eq!((hit.at, hit.block, hit.face, hit.distance_m), (at, KINDS.glass, face, 3.5));
        assert_eq!(blocks.cast_ray(centre + out * 4.0, -out * 3.4, Material::is_solid), None);
        assert_eq!(blocks.cast_ray(centre + out * 4.0, -out * 9.0, Material::is_tangible).unwrap().at, at.beside(face));
    }
    let slanted =
        blocks.cast_ray(DVec3::new(300.5, 300.0, 10.5), DVec3::new(-1e9, -1e9, 0.0), Material::is_solid).unwrap();
    assert_eq!((slanted.at, slanted.face), (BlockPos::new(0, -1, 10), Face::Up));
    for (from, way) in [(DVec3::NAN, DVec3::ONE), (HOME, DVec3::ZERO), (HOME, DVec3::INFINITY), (HOME * 1e300, -HOME)] {
        assert_eq!(blocks.cast_ray(from, way, Material::is_solid), None);
    }
}

#[test]
fn a_box_slides_along_walls_and_never_through_them_however_fast() {
    let (blocks, body) = (loaded(), Bounds::new([0.2, 0.0, 0.2], [0.8, 1.8, 0.8]));
    blocks.fill(BlockPos::new(3, 0, -9), BlockPos::new(3, 3, 9), KINDS.glass).unwrap();
    for speed in [5.0, 1e6] {
        let slid = blocks.slide(body, DVec3::new(speed, -1.0, 4.0), None);
        assert!(
            slid.motion.abs_diff_eq(DVec3::new(2.2, 0.0, 4.0), 1e-9) && slid.stopped == IVec3::new(-1, 1, 0),
            "{slid:?}"
        );
    }
    let buried = body.moved(DVec3::X * 3.0);
    assert!(blocks.has_room(body, None) && !blocks.has_room(buried, None));
    assert_eq!(blocks.slide(buried, DVec3::new(1.0, -1.0, 0.0), None).motion, DVec3::X);
    assert!(blocks.is_loaded(body) && !blocks.is_loaded(body.swept(DVec3::X * 1e18)));
    assert!(blocks.is_loaded(body.moved(DVec3::Y * 200.0).swept(DVec3::X * 1e18)));
}
