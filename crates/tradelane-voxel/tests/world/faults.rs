//! Faults that voxel games are known for.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::ClientNotice;
use tradelane_sim::Link;
use tradelane_voxel::*;

use crate::realm::*;
use crate::streaming::slow;

/// Writes about so many random blocks to a chunk, if it is loaded.
fn stir(blocks: &Blocks, chunk: ChunkPos, count: usize, rng: &mut Pcg64Mcg) {
    for _ in 0..count {
        let at = chunk.corners()[0].offset([(); 3].map(|()| rng.random_range(0..SIDE / 2)));
        blocks.set(at, if rng.random() { KINDS.hills.log } else { Block::AIR }).ok();
    }
}

#[test]
fn w1_a_block_that_changes_while_its_chunk_is_in_flight_or_being_unloaded_ends_right() {
    let (chunk, mut rng) = (ChunkPos::new(0, -1, 0), Pcg64Mcg::seed_from_u64(1));
    for (link, count) in [Link::rough(), Link::lossy()].into_iter().flat_map(|link| [(link, 1), (link, 400)]) {
        let mut realm = Realm::new(count as u64);
        let ada = realm.join(link, view(1));
        // It changes on every tick, from before it is sent until the client has it.
        realm.until(30.0, |realm| {
            stir(&realm.truth(), chunk, count, &mut rng);
            realm.holds(ada, chunk)
        });
        realm.until(30.0, |realm| realm.wrong_chunk(ada).is_none());
        // The player is away for less time than the news of that takes, for about as long, and for longer.
        for ticks_away in [1, 6, 20, 400] {
            for (y, ticks) in [(1000.0, ticks_away), (HOME.y, 3)] {
                realm.figure(ada).position.y = y;
                for _ in 0..ticks {
                    stir(&realm.truth(), chunk, count.min(3), &mut rng);
                    realm.step();
                }
            }
            realm.run(3.0);
            realm.load(ada);
            assert_eq!(realm.wrong_chunk(ada), None, "{ticks_away}");
        }
    }
}

#[test]
fn w2_none_of_ten_quick_digs_reappears_even_while_the_chunk_is_sent_afresh() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    for (words, stirred) in [("delay 150ms", 0), ("delay 150ms 30ms loss 30%", 0), ("delay 150ms rate 128kbit", 300)] {
        let mut realm = Realm::new(1);
        let (ada, mut dug) = (realm.arrive(words.parse().unwrap(), view(1)), Vec::new());
        for frame in 0..600 {
            if frame % 6 == 0 && (5..15).contains(&(frame / 6)) {
                dug.push(BlockPos::new(16 + frame / 6 % 4, -1, 15 + frame / 24));
                realm.edit(ada, dug[dug.len() - 1], Block::AIR).unwrap();
            }
            stir(&realm.truth(), ChunkPos::new(0, -1, 0), if frame < 120 { stirred } else { 0 }, &mut rng);
            realm.step();
            assert!(dug.iter().all(|&at| realm.shown(ada, at) == Some(Block::AIR)), "{words}: frame {frame}");
        }
        assert_eq!((realm.verdicts(ada), realm.copy(ada).pending_edits()), (vec![Ok(()); 10], 0));
        assert_eq!(realm.wrong_chunk(ada), None);
    }
}

#[test]
fn w3_the_second_of_two_quick_placements_with_one_block_is_undone() {
    let mut realm = Realm::new(1);
    let (ada, places) = (realm.arrive(Link::rough(), view(1)), [17, 18].map(|x| BlockPos::new(x, 0, 16)));
    realm.figure(ada).purse = 1;
    places.iter().for_each(|&at| realm.edit(ada, at, KINDS.glass).unwrap());
    assert_eq!(places.map(|at| realm.shown(ada, at)), [Some(KINDS.glass); 2]);
    realm.until(1.0, |realm| realm.sim[ada.guest].pending_actions() == 0);
    assert_eq!(realm.verdicts(ada), [Ok(()), Err("the purse is empty".into())]);
    assert_eq!(places.map(|at| realm.shown(ada, at)), [KINDS.glass, Block::AIR].map(Some));
    assert!(realm.copy(ada).blocks().has_room(places[1].bounds(), realm.sim[ada.guest].tick()));
    assert_eq!(realm.wrong_chunk(ada), None);
}

#[test]
fn w4_clients_know_a_new_type_before_the_block_that_first_uses_it() {
    for seed in 0..4 {
        let mut realm = Realm::new(seed);
        let [ada, bea] = [Link::rough(), Link::lossy()].map(|link| realm.arrive(link, view(1)));
        let ids = realm.rules.world.stats().block_ids;
        // As an edit, in a fresh chunk, as a whole chunk, and from a player.
        realm.truth().set(BlockPos::new(1, 1, 1), KINDS.torch).unwrap();
        realm.truth().fill(BlockPos::new(-30, 0, 0), BlockPos::new(-1, 9, 20), KINDS.glass).unwrap();
        realm.truth().fill(BlockPos::new(0, 32, 0), BlockPos::new(31, 63, 31), KINDS.chest).unwrap();
        realm.edit(ada, BlockPos::new(17, 0, 16), KINDS.types.with_state(KINDS.chest, FACING, 1).unwrap()).unwrap();
        realm.run(6.0);
        assert_eq!(realm.rules.world.stats().block_ids, ids + 4);
        for player in [ada, bea] {
            assert_eq!((realm.screen(player).outcome.clone(), realm.wrong_chunk(player)), (Ok(()), None));
        }
    }
}

#[test]
fn w5_a_client_whose_link_is_outrun_by_edits_gets_fresh_chunks_and_no_backlog() {
    let (mut realm, mut rng) = (Realm::new(1), Pcg64Mcg::seed_from_u64(1));
    let ada = realm.arrive(slow(), view(1));
    let chunks: Vec<_> = ChunkPos::between(ChunkPos::new(-1, -1, -1), ChunkPos::new(1, -1, 1)).collect();
    // Each chunk has a dial that shows the second, modulo 32.
    let dial = |chunk: ChunkPos, second: i32| chunk.corners()[1].offset([-(second % SIDE), 0, 0]);
    let (mut most_backlog, mut most_lag_s) = (0, 0);
    // 16,000 edits a second are three times what the link carries.
    for (second, frame) in (0..60).flat_map(|second| (0..60).map(move |frame| (second, frame))) {
        for &chunk in &chunks {
            stir(&realm.truth(), chunk, 60, &mut rng);
            realm.truth().set(dial(chunk, second + SIDE - 1), Block::AIR).unwrap();
            realm.truth().set(dial(chunk, second), KINDS.glass).unwrap();
            if frame == 0 && second > 10 {
                let is_shown = |lag: &i32| realm.shown(ada, dial(chunk, second + SIDE - lag)) == Some(KINDS.glass);
                most_lag_s = most_lag_s.max((0..SIDE).find(is_shown).unwrap());
            }
        }
        realm.step();
        most_backlog = most_backlog.max(realm.sim.server.player(ada.id).unwrap().backlog_bytes());
    }
    assert!(most_lag_s <= 4 && most_backlog < 12_000, "{most_lag_s} s, {most_backlog} B");
    assert!(realm.bytes(ada)[1] > 100_000, "{:?}", realm.bytes(ada));
    let catching_up = realm.bytes_for(ada, |realm| _ = realm.until(4.0, |realm| realm.wrong_chunk(ada).is_none()));
    assert!(catching_up.iter().sum::<u64>() < 40_000, "{catching_up:?}");
}

#[test]
fn w6_an_event_at_a_block_reaches_just_those_who_hold_its_chunk() {
    let mut realm = Realm::new(1);
    let [near, far, gone] = [(); 3].map(|()| realm.arrive(Link::rough(), view(1)));
    let (plain, chest) = (BlockPos::new(1, -1, 1), BlockPos::new(2, -1, 2));
    let entity = realm.sim.server.spawn().unwrap();
    realm.truth().set(chest, KINDS.chest).unwrap();
    realm.rules.world.bind(&mut realm.sim.server, chest, entity).unwrap();
    realm.figure(far).position.x = 500.0;
    realm.load(far);
    realm.figure(gone).position.x = 500.0;
    let loading = realm.join("delay 300ms".parse().unwrap(), view(1));
    realm.run(0.6);
    for (at, number) in [(plain, 1), (chest, 2), (BlockPos::new(0, 0, 9000), 3)] {
        realm.rules.world.send_event(&mut realm.sim.server, at, Spark(number)).unwrap();
    }
    realm.run(3.0);
    let mut heard = |player| -> Vec<_> {
        let spark = |notice: &_| {
            if let ClientNotice::Event(event) = notice {
                event.get::<AtBlock<Spark>>().map(|spark| (spark.at, spark.event.0))
            } else {
                None
            }
        };
        realm.screen(player).notices.iter().filter_map(spark).collect()
    };
    assert_eq!([near, far, gone, loading].map(&mut heard), [vec![(plain, 1), (chest, 2)], vec![], vec![], vec![]]);
}
