//! Light, against a plain computation from nothing.

use std::collections::{BTreeMap, VecDeque};

use tradelane_sim::Link;
use tradelane_voxel::*;

use crate::realm::*;

/// Floods all of a client's blocks at once, with one kind of light.
fn from_scratch(blocks: &Blocks, heights: Heights, is_sun: bool) -> BTreeMap<ChunkPos, Vec<u8>> {
    let chunks: BTreeMap<_, _> = blocks.chunks().into_iter().map(|at| (at, blocks.chunk(at).unwrap())).collect();
    let mut levels: BTreeMap<_, _> = chunks.keys().map(|&at| (at, vec![0; CELLS])).collect();
    let mut queue = VecDeque::new();
    for (&at, chunk) in &chunks {
        let above = at.beside(Face::Up);
        if is_sun && !chunks.contains_key(&above) && above.y * SIDE >= heights.daylight_y {
            queue.extend(Cell::all().filter(|cell| cell.offset().y == 0).map(|cell| (above.block(cell), 15)));
        }
        for cell in Cell::all().filter(|_| !is_sun) {
            let emission = blocks.types().material(chunk.get(cell)).emission.get();
            levels.get_mut(&at).unwrap()[cell.index()] = emission;
            queue.extend((emission > 0).then_some((at.block(cell), emission)));
        }
    }
    while let Some((from, level)) = queue.pop_front() {
        let is_sky = !chunks.contains_key(&from.chunk());
        for face in Face::ALL.into_iter().filter(|&face| !is_sky || face == Face::Down) {
            let to = from.beside(face);
            let Some(old) = levels.get_mut(&to.chunk()).map(|levels| &mut levels[to.cell().index()]) else { continue };
            if *old >= level {
                continue;
            }
            let opacity = blocks.types().material(chunks[&to.chunk()].get(to.cell())).opacity.get();
            let falls = is_sun && level == 15 && opacity == 0 && face == Face::Down;
            let new = if falls { 15 } else { level.saturating_sub(opacity.max(1)) };
            if new > *old {
                *old = new;
                if falls { queue.push_front((to, new)) } else { queue.push_back((to, new)) }
            }
        }
    }
    levels
}

/// The first block whose light is wrong.
pub fn wrongly_lit(world: &ClientWorld, heights: Heights) -> Option<(BlockPos, Light, [u8; 2])> {
    let [sun, glow] = [true, false].map(|is_sun| from_scratch(world.blocks(), heights, is_sun));
    sun.iter().find_map(|(&at, sun)| {
        let (lit, glow) = (world.light_of(at).unwrap(), &glow[&at]);
        let both = Cell::all().map(|cell| (at.block(cell), lit.get(cell), [sun[cell.index()], glow[cell.index()]]));
        both.into_iter().find(|(_, light, right)| [light.sun().get(), light.glow().get()] != *right)
    })
}

#[test]
fn light_follows_edits_across_borders_and_costs_no_bytes() {
    let mut realm = Realm::new(1);
    let [ada, blind] = [true, false].map(|has_light| realm.arrive(Link::clean(), ViewConfig { has_light, ..view(1) }));
    let before = [ada, blind].map(|player| realm.bytes(player));
    let mut after = |write: &dyn Fn(&Blocks), places: &[[i32; 3]]| -> Vec<_> {
        write(&realm.truth());
        realm.run(0.6);
        assert_eq!((realm.copy(ada).is_lit(), wrongly_lit(realm.copy(ada), hills().heights())), (true, None));
        let light = |&at| realm.copy(ada).light(BlockPos::default().offset(at)).unwrap();
        places.iter().map(light).map(|light| [light.sun().get(), light.glow().get()]).collect()
    };
    let fill = |a: [i32; 3], b: [i32; 3], block| {
        move |blocks: &Blocks| blocks.fill(BlockPos::default().offset(a), BlockPos::default().offset(b), block).unwrap()
    };
    let (middle, edge, corner) = ([0, 0, 0], [-20, 0, 0], [-1, 0, -1]);
    assert_eq!(after(&|_| {}, &[middle, [0, -1, 0], [0, 500, 0]]), [[15, 0], [0, 0], [15, 0]]);
    assert_eq!(after(&fill([-20, 40, -20], [20, 40, 20], KINDS.hills.stone), &[middle, edge]), [[0, 0], [14, 0]]);
    assert_eq!(after(&fill([1, 0, 1], [1, 0, 1], KINDS.torch), &[middle, corner]), [[0, 12], [0, 10]]);
    assert_eq!(after(&fill([0, 40, 0], [0, 40, 0], KINDS.glass), &[middle, corner]), [[15, 12], [13, 10]]);
    assert_eq!(after(&fill([0, 3, 0], [0, 3, 0], KINDS.hills.water), &[middle]), [[10, 12]]);
    assert_eq!(after(&fill([1, 0, 1], [1, 0, 1], Block::AIR), &[middle, corner]), [[10, 0], [9, 0]]);
    let spent = [(ada, before[0]), (blind, before[1])]
        .map(|(one, before)| [0, 1].map(|lane| realm.bytes(one)[lane] - before[lane]));
    assert!(spent[0] == spent[1] && realm.copy(blind).light(BlockPos::default()).is_none(), "{spent:?}");
}
