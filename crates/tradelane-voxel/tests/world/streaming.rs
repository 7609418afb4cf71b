//! Chunks coming and going.

use tradelane::glam::{DVec3, IVec3};
use tradelane::{Disconnect, Priority, Status};
use tradelane_sim::Link;
use tradelane_voxel::*;

use crate::realm::*;

pub fn slow() -> Link {
    "delay 50ms rate 128kbit".parse().unwrap()
}

#[test]
fn joining_reports_its_progress_and_the_ground_comes_first() {
    let mut realm = Realm::new(1);
    let ada = realm.join(slow(), view(4));
    let (mut shares, mut share_at_spawn) = (vec![0.0], None);
    realm.until(60.0, |realm| {
        let progress = realm.copy(ada).progress();
        shares.push(progress.share());
        if realm.rules.world.has_ground(ada.id) {
            assert!(progress.has_ground && realm.shown(ada, BlockPos::new(16, -1, 16)) == Some(KINDS.hills.grass));
            share_at_spawn.get_or_insert(progress.share());
        }
        progress.share() == 1.0
    });
    assert!(shares.is_sorted() && shares.windows(2).all(|pair| pair[1] - pair[0] < 0.3), "{shares:?}");
    assert!(share_at_spawn.unwrap() < 0.6 && realm.wrong_chunk(ada).is_none(), "{share_at_spawn:?}");

    realm.figure(ada).position.x += 1000.0;
    realm.step();
    assert!(!realm.rules.world.has_ground(ada.id));
    realm.until(5.0, |realm| realm.rules.world.has_ground(ada.id));
    assert!(realm.shown(ada, BlockPos::new(1016, -1, 16)).is_some());
}

#[test]
fn chunks_come_nearest_first_and_sooner_ahead_than_behind() {
    for heading in [1, -1] {
        let mut realm = Realm::new(1);
        let ada = realm.join(slow(), view(4));
        *realm.figure(ada) = Figure { position: DVec3::new(16.0, -300.0, 16.0), ..Default::default() };
        realm.until(60.0, |realm| {
            // It runs on the spot.
            *realm.figure(ada) =
                Figure { position: HOME.with_y(-300.0), velocity: DVec3::X * 5.0 * f64::from(heading), purse: 0 };
            realm.copy(ada).progress().share() == 1.0
        });
        let ways: Vec<_> =
            realm.screen(ada).arrivals.iter().map(|&at| IVec3::from(at) - IVec3::new(0, -10, 0)).collect();
        let turn_of = |way: IVec3| ways.iter().position(|&other| other == way).unwrap();
        assert!(ways[..20].iter().all(|way| way.abs().max_element() <= 2), "{ways:?}");
        assert!([1, 2, 3, 4].map(|z| turn_of(IVec3::Z * z)).is_sorted());
        assert!(turn_of(IVec3::X * 3 * heading) + 100 < turn_of(IVec3::X * -3 * heading));
    }
}

#[test]
fn a_client_chooses_its_distance_during_play_within_the_servers_limit() {
    let mut realm = Realm::new(1);
    let ada = realm.arrive(Link::rough(), view(1));
    let see = |realm: &mut Realm, wish: u8, limit: u8| {
        realm.rules.world.config.max_distance = ViewDistance::new(limit);
        realm.screen(ada).world.set_view_distance(ViewDistance::new(wish));
        realm.run(1.0);
        realm.load(ada);
        realm.run(3.0);
        let (copy, loaded) = (realm.copy(ada), realm.rules.world.stats().loaded);
        assert_eq!(
            (copy.view_distance(), copy.blocks().chunks().len()),
            (realm.rules.world.view_distance(ada.id), loaded)
        );
        (copy.view_distance().unwrap().chunks(), loaded)
    };
    // What is one chunk beyond the view is kept.
    let sizes = [(1, 8), (3, 8), (32, 4), (1, 4), (4, 2)].map(|(wish, limit)| see(&mut realm, wish, limit));
    assert_eq!(sizes, [(1, 27), (3, 179), (4, 389), (1, 81), (2, 81)]);
}

#[test]
fn chunks_that_leave_the_view_on_their_way_are_cancelled() {
    let mut realm = Realm::new(1);
    let ada = realm.join(slow(), view(6));
    realm.figure(ada).position.y = -300.0;
    realm.run(2.0);
    realm.figure(ada).position.y = 1000.0;
    realm.run(1.0);
    assert_eq!(realm.bytes_for(ada, |realm| realm.run(5.0)), [0, 0]);
    assert_eq!((realm.copy(ada).blocks().chunks().len(), realm.rules.world.stats().loaded), (0, 0));
    realm.figure(ada).velocity.x = 2500.0;
    assert_eq!(realm.bytes_for(ada, |realm| realm.run(5.0)), [0, 0], "the open sky is free");
}

#[test]
fn returning_to_unchanged_land_costs_a_few_bytes_a_chunk_while_the_cache_holds_it() {
    let trip = |cached_chunks| {
        let mut realm = Realm::new(1);
        let ada = realm.arrive(Link::clean(), ViewConfig { cached_chunks, ..view(3) });
        realm.truth().set(BlockPos::new(1, -1, 1), KINDS.glass).unwrap();
        realm.run(1.0);
        realm.figure(ada).position.y = 1000.0;
        realm.run(4.0);
        assert!(realm.rules.world.stats().loaded == 0 && realm.copy(ada).cached() <= cached_chunks);
        realm.figure(ada).position = HOME;
        let bytes = realm.bytes_for(ada, |realm| realm.load(ada));
        assert!(realm.wrong_chunk(ada).is_none() && realm.shown(ada, BlockPos::new(1, -1, 1)) == Some(KINDS.glass));
        bytes
    };
    let ([ordered, bulk], [_, with_some], [_, with_none]) = (trip(4096), trip(40), trip(0));
    assert!(bulk == 0 && ordered < 179 * 12, "{ordered} {bulk}");
    assert!(with_none / 4 < with_some && with_some < with_none * 3 / 4, "{with_some} {with_none}");
}

#[test]
fn a_chunk_is_coded_once_for_all_clients_and_changed_land_outlives_its_unloading() {
    let mut realm = Realm::new(1);
    let players = [(); 4].map(|()| realm.arrive(Link::typical(), view(2)));
    assert_eq!(realm.rules.world.stats().encodes, 81);
    realm.truth().fill(BlockPos::new(2, 2, 2), BlockPos::new(29, 29, 29), KINDS.glass).unwrap();
    realm.run(1.0);
    assert!(realm.rules.world.stats().encodes == 82 && players.iter().all(|&one| realm.wrong_chunk(one).is_none()));

    realm.truth().set(BlockPos::new(5, 5, 5), KINDS.torch).unwrap();
    players.iter().for_each(|one| realm.sim[one.guest].disconnect());
    realm.run(5.0);
    assert!(matches!(realm.rules.world.stats(), WorldStats { loaded: 0, parked: 1, .. }));
    assert!(realm.rules.notices.contains(&WorldNotice::Unloaded(ChunkPos::default())));
    let late = realm.arrive(Link::clean(), view(1));
    assert_eq!([5, 6].map(|y| realm.shown(late, BlockPos::new(5, y, 5))), [KINDS.torch, KINDS.glass].map(Some));
}

#[test]
fn a_block_entity_comes_and_goes_with_its_chunk_and_is_let_go_with_its_block() {
    let mut realm = Realm::new(1);
    let (ada, at) = (realm.arrive(Link::rough(), view(1)), BlockPos::new(3, 0, 3));
    let [chest, second] = [(); 2].map(|()| realm.sim.server.spawn().unwrap());
    realm.truth().set(at, KINDS.chest).unwrap();
    realm.rules.world.bind(&mut realm.sim.server, at, chest).unwrap();
    assert!(realm.rules.world.bind(&mut realm.sim.server, at, second).is_err());
    let mut seen_from = |x: f64, block: Option<Block>| {
        realm.figure(ada).position.x = x;
        block.inspect(|&block| _ = realm.truth().set(at, block).unwrap());
        realm.run(5.0);
        BlockEntity::find(&realm.sim[ada.guest], at)
    };
    let turned = KINDS.types.with_state(KINDS.chest, FACING, 2);
    let seen = [(0.0, None), (500.0, None), (0.0, None), (0.0, turned), (0.0, Some(Block::AIR))];
    assert_eq!(seen.map(|(x, block)| seen_from(x, block)), [Some(chest), None, Some(chest), Some(chest), None]);
    assert!(realm.rules.notices.contains(&WorldNotice::EntityLost { at, entity: chest }));
    assert_eq!(realm.rules.world.entity_at(&realm.sim.server, at), None);
}

fn kicked_for(realm: &Realm, player: Player) -> String {
    let Status::Disconnected(Disconnect::Kicked(reason)) = realm.sim[player.guest].status() else {
        return String::new();
    };
    reason.clone()
}

#[test]
fn a_client_that_lacks_a_type_says_which_once_the_server_uses_it() {
    let (mut realm, mut types) = (Realm::new(1), BlockTypes::default());
    let own = types.add("only_here", Material::solid()).unwrap();
    let hills = HillBlocks::add_to(&mut types).unwrap();
    let ada = realm.join_with(Link::rough(), ClientWorld::new(types.into(), view(1)));
    realm.load(ada);
    assert!(realm.shown(ada, BlockPos::new(0, -1, 0)) == Some(hills.grass) && hills.grass != KINDS.hills.grass);
    realm.edit(ada, BlockPos::containing(HOME), own).unwrap();
    realm.run(1.0);
    assert_eq!(realm.verdicts(ada), [Err("the server has no block `only_here`".into())]);

    realm.truth().set(BlockPos::new(0, 0, 0), KINDS.chest).unwrap();
    realm.run(3.0);
    assert_eq!(realm.screen(ada).outcome, Err(StreamError::LacksBlock("chest[facing=0]".into())));
    assert_eq!(kicked_for(&realm, ada), "this client lacks the block `chest[facing=0]`");
}

#[test]
fn a_truncated_or_oversized_chunk_from_the_server_ends_the_connection_with_its_cause() {
    for (bytes, error) in [(vec![1, 0], ChunkError::Truncated), (vec![0; 1 << 20], ChunkError::Oversized)] {
        let mut realm = Realm::new(1);
        let ada = realm.join(Link::clean(), view(1));
        realm.sim.server.send_bulk(ada.id, CHUNK_TAG, bytes, Priority(1)).unwrap();
        realm.run(20.0);
        assert_eq!(
            (realm.screen(ada).outcome.clone(), kicked_for(&realm, ada)),
            (Err(error.into()), error.to_string())
        );
    }
}

#[test]
fn a_block_beside_a_player_does_not_wait_behind_far_chunks_that_changed_before_it() {
    let mut realm = Realm::new(1);
    let ada = realm.arrive(slow(), view(5));
    let far = realm.truth().chunks().into_iter().filter(|chunk| chunk.x.abs() > 1 && chunk.y < 0);
    for (chunk, step) in far.flat_map(|chunk| (0..600).map(move |step| (chunk, step * 7919 % CELLS))) {
        realm.truth().set(chunk.block(Cell::all().nth(step).unwrap()), KINDS.glass).unwrap();
    }
    realm.run(1.0);
    for at in [BlockPos::containing(HOME), BlockPos::new(100, 70, 16)] {
        realm.truth().set(at, KINDS.glass).unwrap();
        realm.until(1.0, |realm| realm.shown(ada, at) == Some(KINDS.glass));
    }
    assert!(realm.wrong_chunk(ada).is_some());
    realm.until(60.0, |realm| realm.sim.server.tick().0 % 60 == 0 && realm.wrong_chunk(ada).is_none());
}

#[test]
fn a_block_that_is_dug_and_put_back_in_one_tick_loses_its_entity() {
    let (mut realm, at) = (Realm::new(1), BlockPos::new(16, -1, 16));
    let entity = realm.sim.server.spawn().unwrap();
    realm.rules.world.bind(&mut realm.sim.server, at, entity).unwrap();
    let ada = realm.arrive(Link::clean(), view(1));
    assert_eq!(BlockEntity::find(&realm.sim[ada.guest], at), Some(entity));
    [Block::AIR, KINDS.hills.grass].into_iter().for_each(|block| realm.edit(ada, at, block).unwrap());
    realm.run(1.0);
    assert!(realm.rules.notices.contains(&WorldNotice::EntityLost { at, entity }));
}
