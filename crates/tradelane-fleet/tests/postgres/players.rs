//! Which world holds a player, its name, and the shared roster.

use tradelane_fleet::{Arrival, Claim, Claimed, News, OFFER_KIND, Offer, ROSTER_KIND};
use tradelane_store::Format;

use super::*;

fn commit(world: &mut OpenWorld, changes: &[(&str, &str, &[u8])]) -> Result<(), StoreError> {
    let changes = Vec::from_iter(changes.iter().map(|&(kind, name, value)| (Key::new(kind, name), value)));
    world.store.commit(&mut changes.iter().map(|(key, value)| (key, Some(*value))))
}

fn worlds(cluster: &Cluster) -> [OpenWorld; 3] {
    ["sol", "vega", "rigel"].map(|name| {
        let mut world = open(&cluster.url(), name).unwrap();
        commit(&mut world, &[(Format::STAMP_KIND, "", b"1")]).unwrap();
        world
    })
}

fn claim(world: &mut OpenWorld, identity: &str, name: &str) -> Claimed {
    world.claims.claim(&Claim { number: 0, identity: identity.into(), name: name.into(), has_room: true }).unwrap()
}

/// Saves Ada, and offers her.
fn offer(world: &mut OpenWorld, bag: &str, to: &str, epoch: i64) {
    let offer = Offer { to: to.into(), epoch }.to_bytes();
    commit(world, &[("player", "ada", bag.as_bytes()), (OFFER_KIND, "ada", &offer)]).unwrap();
}

fn arrived(epoch: i64, from: &str, bag: &str) -> Claimed {
    let records = vec![("player".into(), Some(bag.as_bytes().to_vec().into()))];
    Claimed::Held { epoch, arrival: Some(Arrival::From(from.into())), records }
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn an_offer_is_for_one_world_and_one_use_and_the_holder_can_withdraw_it() {
    let cluster = Cluster::start(None);
    let ([mut sol, mut vega, mut rigel], in_sol) = (worlds(&cluster), Claimed::Elsewhere("sol".into()));
    assert!(matches!(claim(&mut sol, "ada", "Ada"), Claimed::Held { epoch: 1, arrival: None, .. }));
    assert_eq!(claim(&mut vega, "ada", "Ada"), in_sol);

    offer(&mut sol, "a gem", "vega", 1);
    assert!(sol.store.read(&Key::new("player", "ada")).unwrap_err().to_string().contains("has gone to vega"));
    assert_eq!(claim(&mut rigel, "ada", "Ada"), in_sol);
    let with_no_room = Claim { number: 0, identity: "ada".into(), name: "Ada".into(), has_room: false };
    assert_eq!(vega.claims.claim(&with_no_room), Ok(Claimed::NoRoom));
    let back = Claimed::Held { epoch: 1, arrival: Some(Arrival::TurnedBack("vega".into())), records: Vec::new() };
    assert_eq!([claim(&mut sol, "ada", "Ada"), claim(&mut vega, "ada", "Ada")], [back, in_sol]);

    offer(&mut sol, "two gems", "vega", 1);
    commit(&mut vega, &[(Format::STAMP_KIND, "", b"2")]).unwrap();
    assert_eq!(claim(&mut vega, "ada", "Ada"), Claimed::OtherVersion("sol".into()));
    commit(&mut vega, &[(Format::STAMP_KIND, "", b"1")]).unwrap();
    assert_eq!(claim(&mut vega, "ada", "Ada"), arrived(2, "sol", "two gems"));
    assert_eq!(claim(&mut sol, "ada", "Ada"), Claimed::Elsewhere("vega".into()));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_commit_that_is_tried_again_spares_a_player_who_has_moved_on_and_any_other_write_to_one_ends_the_server() {
    let cluster = Cluster::start(None);
    let [mut sol, mut vega, _] = worlds(&cluster);
    claim(&mut sol, "ada", "Ada");
    offer(&mut sol, "a gem", "vega", 1);
    claim(&mut vega, "ada", "Ada");
    offer(&mut sol, "a gem", "vega", 1);
    offer(&mut vega, "nothing", "sol", 2);
    assert_eq!(claim(&mut sol, "ada", "Ada"), arrived(3, "vega", "nothing"));
    offer(&mut sol, "a gem", "vega", 1);
    assert_eq!(sol.store.read(&Key::new("player", "ada")), Ok(Some(b"nothing".into())));

    let error = commit(&mut vega, &[("chest", "", b"a gem"), ("player", "ada", b"a gem")]).unwrap_err();
    assert!(
        error.to_string().contains("forget_player") && matches!(vega.lease.standing(), Standing::Lost(_)),
        "{error}"
    );
    let read_all = || Database::connect(&cluster.url()).unwrap().read_all(&["player"]);
    assert_eq!(read_all().unwrap()["vega"].0.len(), 1);
    cluster.sql("UPDATE tradelane.player SET world = 'rigel'");
    assert!(matches!(read_all(), Err(StoreError::Damaged(_))));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_name_has_one_owner_in_the_fleet_and_every_server_hears_of_the_roster() {
    let cluster = Cluster::start(None);
    let [mut sol, mut vega, _] = worlds(&cluster);
    claim(&mut sol, "first\0", "Ada");
    assert_eq!(claim(&mut vega, "second", "ADA"), Claimed::NameTaken);
    claim(&mut sol, "first\0", "Bea");
    assert!(matches!(claim(&mut vega, "second", "ADA"), Claimed::Held { .. }));
    assert_eq!(
        (vega.store.owner_of("bea"), sol.store.name_of("second")),
        (Ok(Some("first\0".into())), Ok(Some("ADA".into())))
    );
    assert_eq!(vega.store.owner_of("'\0"), Ok(None));
    let import = Import { players: vec![("third".into(), "bea".into())], ..Import::default() };
    assert!(
        Database::connect(&cluster.url()).unwrap().import("old", &import).unwrap_err().to_string().contains("\"bea\"")
    );

    let entry = |text: Option<&str>| News::Roster(vec![("ban".into(), text.map(String::from))]);
    commit(&mut sol, &[(ROSTER_KIND, "ban", b"griefing")]).unwrap();
    wait_until(|| vega.lease.take_news().contains(&entry(Some("griefing"))));
    assert!(open(&cluster.url(), "new").unwrap().lease.take_news().contains(&entry(Some("griefing"))));
    sol.store.commit(&mut [(&Key::new(ROSTER_KIND, "ban"), None)].into_iter()).unwrap();
    wait_until(|| vega.lease.take_news().contains(&entry(None)));
}
