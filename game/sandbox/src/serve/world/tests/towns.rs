//! A crowd is spread over towns.

use super::*;

#[test]
fn newcomers_fill_one_town_after_another_and_each_has_ships_a_market_and_its_own_respawn() {
    let setup = Setup { rules: Rules { town_size: 2, ..Default::default() }, ..Default::default() };
    let mut play = Play::start(1, setup, &Records::default());
    let bodies = ["Ada", "Bea", "Cy", "Di", "Ed"].map(|name| play.puppet(name, Link::clean()));
    let town_of = |play: &Play, body| Town::nearest(play.truth::<Character>(body).unwrap().position);
    let towns: Vec<_> = Town::all().take(3).collect();
    assert_eq!(bodies.map(|body| town_of(&play, body)), [0, 0, 1, 1, 2].map(|town| towns[town]));

    play.run(2.0);
    let Bot { client, world, .. } = &play.bots[4];
    let is_here = |&(_, ship): &(NetId, Ship)| ship.pose.position.distance(towns[2].centre()) < Town::RADIUS_M;
    assert_eq!(
        (client.iter().filter(is_here).count(), world.blocks().get(towns[2].chests()[0])),
        (8, Some(KINDS.chest))
    );
    assert!(client.get::<Character>(bodies[4]).unwrap().position.y.abs() < 0.1 && !client.contains(bodies[0]));
    play.wield(4, Verb::Attack, towns[2].centre() + DVec3::new(0.5, -0.5, 0.5), Some(Block::AIR));
    assert_eq!(play.refusals(4), ["a town's paved square is protected"]);

    let fall = towns[1].centre() + DVec3::new(0.0, 60.0, 30.0);
    play.teleport(bodies[2], fall);
    play.run(4.0);
    play.ask(2, None, Ask::Respawn);
    let feet = play.truth::<Character>(bodies[2]).unwrap().position;
    assert!(feet.distance(towns[1].centre()) < 6.0 && play.audit().chests == 12, "{feet}");
}
