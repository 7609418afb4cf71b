//! Writes by the server and by a client, and players' edits.

use tradelane_sim::Link;
use tradelane_voxel::*;

use crate::realm::*;

const UNDERFOOT: BlockPos = BlockPos::new(16, -1, 16);

#[test]
fn a_few_writes_go_as_edits_and_many_as_a_fresh_chunk() {
    let mut realm = Realm::new(1);
    let ada = realm.arrive(Link::clean(), view(1));
    let mut cost_of = |write: &dyn Fn(Blocks)| {
        write(realm.truth());
        let bytes = realm.bytes_for(ada, |realm| realm.run(1.0));
        assert_eq!(realm.wrong_chunk(ada), None);
        bytes
    };
    let scatter = |count: i32, y: i32| {
        move |blocks: Blocks| {
            (0..count).for_each(|n| _ = blocks.set(BlockPos::new(n * 2 % 32, y, n / 16), KINDS.hills.log).unwrap())
        }
    };
    cost_of(&scatter(1, -2));
    // A small message is repeated in each packet until it is acked.
    let [one, few] = [(1, -3), (5, -4)].map(|(count, y)| cost_of(&scatter(count, y)));
    assert!(one[0] < 80 && few[0] < 130 && one[1] + few[1] == 0, "{one:?} {few:?}");
    // The same writes are smaller than a chunk of rock with its ores, and larger than a chunk of air with just them.
    let [in_rock, in_air] = [-20, 20].map(|y| cost_of(&scatter(48, y)));
    assert!(in_rock[1] == 0 && in_air[1] > 0 && in_air[1] < in_rock[0], "{in_rock:?} {in_air:?}");
    let whole =
        cost_of(&|blocks| blocks.fill(BlockPos::new(0, -32, 0), BlockPos::new(31, -1, 31), KINDS.hills.log).unwrap());
    assert!(whole[0] < 60 && whole[1] == 0, "{whole:?}");
    assert_eq!(cost_of(&|blocks| _ = blocks.set(UNDERFOOT, KINDS.hills.log).unwrap()), [0, 0], "it was that already");
}

#[test]
fn a_clients_write_stays_local_until_the_server_overwrites_it_and_never_reaches_the_cache() {
    let mut realm = Realm::new(1);
    let (ada, beside) = (realm.arrive(Link::clean(), view(1)), UNDERFOOT.beside(Face::East));
    let places = [UNDERFOOT, beside];
    places.iter().for_each(|&at| _ = realm.copy(ada).blocks().set(at, KINDS.glass).unwrap());
    realm.run(1.0);
    assert_eq!(
        (realm.shown(ada, UNDERFOOT), realm.truth().get(UNDERFOOT)),
        (Some(KINDS.glass), Some(KINDS.hills.grass))
    );
    realm.truth().set(beside, KINDS.hills.log).unwrap();
    realm.run(1.0);
    assert_eq!(places.map(|at| realm.shown(ada, at)), [KINDS.glass, KINDS.hills.log].map(Some));
    realm.copy(ada).blocks().set(beside, KINDS.glass).unwrap();
    realm.screen(ada).world.revert(beside);
    assert_eq!(realm.shown(ada, beside), Some(KINDS.hills.log));
    for x in [500.0, HOME.x] {
        realm.figure(ada).position.x = x;
        realm.load(ada);
    }
    assert_eq!(realm.wrong_chunk(ada), None);
}

#[test]
fn an_edit_shows_at_once_and_reaches_the_server_and_other_players() {
    let mut realm = Realm::new(1);
    let [ada, bea] = [(); 2].map(|()| realm.arrive(Link::lossy(), view(1)));
    realm.edit(ada, UNDERFOOT, Block::AIR).unwrap();
    realm.edit(ada, UNDERFOOT, KINDS.torch).unwrap();
    realm.until(5.0, |realm| {
        assert_eq!(realm.shown(ada, UNDERFOOT), Some(KINDS.torch));
        realm.copy(ada).pending_edits() == 0 && realm.shown(bea, UNDERFOOT) == Some(KINDS.torch)
    });
    assert_eq!(realm.verdicts(ada), [Ok(()), Ok(())]);
}

#[test]
fn of_two_players_who_place_in_one_spot_one_is_undone() {
    let mut realm = Realm::new(1);
    let (players, at) = ([(); 2].map(|()| realm.arrive(Link::rough(), view(1))), UNDERFOOT.beside(Face::Up));
    players.into_iter().zip([KINDS.glass, KINDS.chest]).for_each(|(one, block)| realm.edit(one, at, block).unwrap());
    realm.run(1.0);
    let mut verdicts = players.map(|one| realm.verdicts(one)).concat();
    verdicts.sort();
    assert_eq!(verdicts, [Ok(()), Err("the place (16, 0, 16) is taken".into())]);
    assert_eq!(players.map(|one| realm.wrong_chunk(one)), [None; 2]);
}

#[test]
fn the_server_refuses_what_is_out_of_reach_or_too_fast_and_a_client_what_makes_no_sense() {
    let mut realm = Realm::new(1);
    let (ada, far) = (realm.arrive(Link::clean(), view(1)), UNDERFOOT.offset([9, 0, 0]));
    realm.edit(ada, far, Block::AIR).unwrap();
    realm.run(1.0);
    assert_eq!(realm.verdicts(ada), [Err(EditError::OutOfReach(far).to_string())]);

    let pit = BlockPos::between(UNDERFOOT.offset([-2, -1, -2]), UNDERFOOT.offset([2, 0, 2]));
    pit.for_each(|at| realm.edit(ada, at, Block::AIR).unwrap());
    realm.run(1.0);
    let verdicts = realm.verdicts(ada);
    assert_eq!(verdicts, [vec![Ok(()); 20], vec![Err(EditError::TooFast.to_string()); 30]].concat());
    assert_eq!(realm.wrong_chunk(ada), None);

    let [air, unloaded] = [[0, 3, 0], [0, -100, 0]].map(|way| UNDERFOOT.offset(way));
    assert_eq!(realm.edit(ada, air, Block::AIR), Err(EditError::NothingToDig(air)));
    assert_eq!(realm.edit(ada, far, KINDS.glass), Err(EditError::Taken(far)));
    assert_eq!(realm.edit(ada, unloaded, Block::AIR), Err(WriteError::NotLoaded(unloaded).into()));
}

#[test]
fn a_replay_of_a_tick_before_an_edit_meets_the_block_that_was_there() {
    let mut realm = Realm::new(1);
    let ada = realm.arrive(Link::rough(), view(1));
    let last = realm.sim[ada.guest].tick().unwrap();
    realm.edit(ada, UNDERFOOT, Block::AIR).unwrap();
    for _ in 0..60 {
        let has_room = |tick| realm.copy(ada).blocks().has_room(UNDERFOOT.bounds(), tick);
        assert_eq!([Some(last), Some(last + 1), None].map(has_room), [false, true, true]);
        realm.step();
    }
    assert_eq!(realm.verdicts(ada), [Ok(())]);
}
