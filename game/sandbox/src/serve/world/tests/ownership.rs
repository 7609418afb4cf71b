//! A player's own ship.

use super::table::*;
use super::*;
use crate::player::{Deed, Form, Offer};

fn owned_ships(table: &mut Table) -> Vec<(String, DVec3)> {
    let world = table.play.app.world_mut();
    Vec::from_iter(
        world.query::<(&Nameplate, &Ship)>().iter(world).map(|(name, ship)| (name.0.clone(), ship.pose.position)),
    )
}

#[test]
fn a_ship_stays_where_it_is_left_through_time_and_restarts_and_its_owner_always_knows_where() {
    let mut table = Table::new(Link::typical(), &["Ada"]);
    table.take_ship(0, 4);
    let ground = map::generator(0).surface(BlockPos::new(6000, 0, 2000)).bounds().centre();
    table.move_ship(0, ground + DVec3::Y * 8.4, DVec3::NEG_Z);
    let left_at = table.seats[0].ship().pose.position;
    table.perform([Deed::Accept]);
    assert!(table.seats[0].me().cockpit.is_none());
    table.run(150.0);
    assert!(matches!(table.seats[0].me().offer, Some(Offer::Pilot(_))), "it was as high as a landed ship can be");
    let is_there = |table: &mut Table| {
        let [(name, position)] = owned_ships(table).try_into().unwrap();
        name == "Ada"
            && position.distance(left_at) < 0.1
            && table.seats[0].me().own_ship.unwrap().distance(left_at) < 1.0
    };
    assert!(is_there(&mut table));
    table.stand(0, DVec3::ZERO, DVec3::X);
    assert!(is_there(&mut table), "it is too far away to be seen");

    let mut table = table.restart(Link::typical(), &["Bea"]);
    table.run(5.0);
    assert_eq!(owned_ships(&mut table), [], "it is stowed while Ada is away");
    let mut table = table.restart(Link::typical(), &["Ada"]);
    assert!(is_there(&mut table));
    table.seats[0].session.leave();
    table.run(3.0);
    assert_eq!(owned_ships(&mut table), []);
    let transport = table.play.network.connect(Link::clean()).0;
    let network = table.play.network.clone();
    table.seats[0].session =
        crate::Session::new(key_for("Ada").login_as("Ada"), ViewDistance::MIN, transport, move || network.now())
            .unwrap();
    table.run(5.0);
    assert!(is_there(&mut table));
}

#[test]
fn nobody_else_flies_or_destroys_a_parked_ship_and_taking_another_gives_it_up() {
    let mut table = Table::new(Link::clean(), &["Ada", "Bea"]);
    table.take_ship(0, 4);
    let ship = table.seats[0].me().cockpit.unwrap().entity;
    table.perform([Deed::Accept]);
    table.stand(1, Town::FIRST.pad(4).with_y(0.0) + DVec3::Z * 5.0, Town::FIRST.pad(4));
    assert_eq!(table.seats[1].me().offer, Some(Offer::Ride(ship)));
    let bea = table.seats[1].me().body;
    table.seats[1].session.client.act_at(bea, ship, &Ask::Pilot).unwrap();
    table.run(1.0);
    assert_eq!(table.seats[1].refusals(), ["that ship is Ada's"]);

    table.take_ship(1, 0);
    table.move_ship(1, Town::FIRST.pad(4) + DVec3::Y * 40.0, DVec3::NEG_Y);
    table.seats[1].controls = PRIMARY;
    table.run(6.0);
    let beams = table.seats[1].take(|one| if let crate::Happening::Beam([_, end]) = one { Some(end.y) } else { None });
    assert!(beams.len() > 20 && beams.iter().all(|&y| y > 2.0), "they end at the ship: {beams:?}");
    assert_eq!(table.play.truth(ship), Some(&Armour::default()));
    table.seats[1].controls = crate::Controls::NONE;

    table.stand(0, Town::FIRST.pad(7).with_y(0.0) + DVec3::Z * 5.0, Town::FIRST.pad(7));
    assert!(matches!(table.seats[0].me().offer, Some(Offer::Replace(_))));
    table.perform([Deed::Accept]);
    assert_eq!((owned_ships(&mut table).len(), table.play.truth::<Nameplate>(ship)), (2, None));
}

#[test]
fn a_town_has_a_ship_for_a_newcomer_when_players_own_all_in_the_first_row() {
    let names = ["A", "B", "C", "D", "E", "F", "G", "H", "I", "J"];
    let mut table = Table::new(Link::clean(), &names);
    (0..10).for_each(|seat| table.take_ship(seat, seat as u8));
    table.run(1.0);
    let is_free = |thing: &&crate::Thing| matches!(thing.form, Form::Ship { owner: None, .. });
    let free = Vec::from_iter(table.seats[0].picture.things.iter().filter(is_free).map(|thing| thing.pose.position));
    assert_eq!((free, owned_ships(&mut table).len()), (vec![Town::FIRST.pad(10)], 10));
}
