//! Digging and building.

use super::*;

#[test]
fn bots_build_on_every_link_and_end_with_the_servers_blocks_and_chests() {
    let mut play = Play::new(1, Gait::default());
    links().into_iter().for_each(|(name, link)| play.join(name, link, Script::Build));
    play.run(60.0);
    for summary in play.bots.chunks(1).map(Summary::of) {
        assert!(summary.digs > 15 && summary.placements > 10 && summary.distance_m > 150.0, "{summary}");
    }
    for bot in &mut play.bots {
        bot.behaviour = Behaviour::Puppet(Vec::new());
        bot.client.set_input(bot.client.owned::<Character>().unwrap(), &CharacterInput::default()).unwrap();
    }
    play.run(8.0);
    let (truth, mut all_chests) = (play.app.world().resource::<Blocks>(), 0);
    for Bot { client, world, .. } in &play.bots {
        let (mut chests, chunks) = (Vec::new(), world.blocks().chunks());
        for (at, chunk) in chunks.into_iter().map(|at| (at, world.blocks().chunk(at))) {
            assert_eq!(chunk, truth.chunk(at), "{at}");
            let is_chest = |&cell: &_| {
                [KINDS.chest, KINDS.bookshelf].contains(&KINDS.types.type_of(chunk.as_ref().unwrap().get(cell)))
            };
            chests.extend(tradelane_voxel::Cell::all().filter(is_chest).map(|cell| at.block(cell)));
        }
        let mut entities: Vec<_> = client.iter().map(|(_, BlockEntity(at))| at).collect();
        [&mut chests, &mut entities].into_iter().for_each(|places| places.sort());
        assert_eq!(chests, entities);
        all_chests += chests.len();
    }
    assert!(all_chests > 0 && play.audit().chests > Town::FIRST.chests().len());
}

#[test]
fn a_player_spawns_only_on_ground_that_it_holds_and_may_not_build_at_the_spawn_or_on_another() {
    let mut play = Play::new(1, Gait::default());
    play.join("Ada", "delay 100ms loss 30% rate 64kbit".parse().unwrap(), Script::Walk);
    play.bots[0].behaviour = Behaviour::Puppet(Vec::new());
    while play.bots[0].client.owned::<Character>().is_none() {
        let has_ground = play.bots[0].world.progress().has_ground;
        play.run(0.02);
        assert!(has_ground || play.bots[0].client.owned::<Character>().is_none());
    }
    let body = play.bots[0].client.owned::<Character>().unwrap();
    play.run(1.0);
    let mut try_edit = |stand_at: DVec3, at: BlockPos, block: Block, slot: u8| {
        play.teleport(body, stand_at);
        play.run(3.0);
        play.act(0, Select::<Item>::from(Slot::At(slot)));
        play.wield(0, if block == Block::AIR { Verb::Attack } else { Verb::Apply }, at.bounds().centre(), Some(block));
        assert_eq!(play.bots[0].world.blocks().get(at), play.app.world().resource::<Blocks>().get(at));
        play.refusals(0).concat()
    };
    let outside = DVec3::Z * 20.5;
    assert_eq!(try_edit(DVec3::ZERO, BlockPos::new(1, -1, 0), Block::AIR, 0), "a town's paved square is protected");
    assert_eq!(try_edit(outside, BlockPos::new(0, 1, 20), block("planks"), 1), "someone is in the way");
    assert_eq!(try_edit(outside, BlockPos::new(0, 0, 20), block("torch"), 1), "the character does not hold that block");
    assert_eq!(try_edit(outside, BlockPos::new(0, 0, 20), block("torch"), 3), "");
    assert_eq!(try_edit(outside, BlockPos::new(1, -1, 20), Block::AIR, 0), "");
}

#[test]
fn a_bot_keeps_none_of_the_rubble_that_is_torn_away() {
    let mut play = Play::new(1, Gait::default());
    let body = play.puppet("Ada", Link::clean());
    play.teleport(body, DVec3::new(0.5, 0.0, 20.5));
    play.wield(0, Verb::Attack, DVec3::new(0.5, -0.5, 22.5), Some(Block::AIR));
    play.run(1.0);
    assert_eq!(play.notices(0, |notice| matches!(notice, ClientNotice::TornAway(_)).then_some(())).len(), 1);
    assert_eq!(play.bots[0].client.iter::<Burst>().count(), 0);
}
