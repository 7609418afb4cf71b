//! Saved land, and the generator that it belongs to.

use std::sync::Arc;

use tradelane::{Protocol, Server, ServerConfig};
use tradelane_voxel::*;

use crate::realm::*;

/// A game's own generator, which is stone below a chunk's y. It gives no name.
struct Plain {
    ground: i32,
    version: u32,
}

impl Generator for Plain {
    fn version(&self) -> u32 {
        self.version
    }

    fn heights(&self) -> Heights {
        Heights { ceiling_y: 64, daylight_y: 0 }
    }

    fn generate(&self, at: ChunkPos) -> Chunk {
        Chunk::filled(if at.y < self.ground { KINDS.hills.stone } else { Block::AIR })
    }
}

fn world_with(types: Arc<BlockTypes>, generator: impl Generator) -> ServerWorld {
    let mut server = Server::new(declare(Protocol::new()), ServerConfig::default()).unwrap();
    ServerWorld::new(&mut server, types, generator, WorldConfig::default()).unwrap()
}

fn world(generator: impl Generator) -> ServerWorld {
    world_with(KINDS.types.clone(), generator)
}

#[test]
fn land_that_another_generator_made_is_refused_unless_the_game_migrates_it() {
    let mut header = world(Plain { ground: 0, version: 1 }).header();
    assert_eq!(world(Plain { ground: 0, version: 1 }).restore(&header, []), Ok(()));
    let error = world(Plain { ground: 1, version: 1 }).restore(&header, []).unwrap_err().to_string();
    assert!(error.starts_with("version 1 of `unnamed` makes other land than when this was saved"), "{error}");
    let error = world(Plain { ground: 0, version: 2 }).restore(&header, []).unwrap_err().to_string();
    assert!(error.contains("by version 1 of `unnamed`, and this game has version 2 of `unnamed`"), "{error}");

    (header.generator.version, header.generator.fingerprint) = (2, None);
    let mut migrated = world(Plain { ground: 1, version: 2 });
    assert_eq!(migrated.restore(&header, []), Ok(()));
    assert_eq!(migrated.header(), world(Plain { ground: 1, version: 2 }).header(), "the next save is checked again");
}

#[test]
fn hills_with_another_seed_or_other_clearings_are_another_generator() {
    let hills = |seed, spacing_m| world(Hills::new(KINDS.hills, seed).with_clearings(75.0, spacing_m));
    let header = hills(5, 4096.0).header();
    for mut other in [hills(6, 4096.0), hills(5, 8192.0), world(Hills::new(KINDS.hills, 5))] {
        assert!(matches!(other.restore(&header, []), Err(RestoreError::OtherGenerator { .. })));
    }
}

#[test]
fn version_1_of_the_hills_keeps_its_stamp_whatever_other_types_a_game_has() {
    let mut types = BlockTypes::default();
    types.add("first", Material::solid()).unwrap();
    let reordered = HillBlocks::add_to(&mut types).unwrap();
    let released =
        GeneratorStamp { name: "hills[seed=7]".into(), version: 1, fingerprint: Some(12_464_015_769_453_125_346) };
    for world in [world(Hills::new(KINDS.hills, 7)), world_with(Arc::new(types), Hills::new(reordered, 7))] {
        assert_eq!(world.header().generator, released, "saves with this stamp must keep their land");
    }
}
