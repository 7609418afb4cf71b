//! Asset names, which a client learns only from values that it is sent.

use std::collections::HashMap;

use tradelane::{
    AssetName, ClientNotice, Condition, Protocol, Replicate, SendError, ServerNotice, To, ValueError, Visibility,
};
use tradelane_sim::{Direction, Guest, Link, Sim};

use crate::support::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Hand {
    back: AssetName,
    #[replicate(to = owner)]
    card: AssetName,
    #[replicate(when = is_owner)]
    plan: AssetName,
    #[replicate(initial)]
    dealt: AssetName,
    #[replicate(from = owner)]
    sleeve: AssetName,
}

fn is_owner(condition: &Condition) -> bool {
    condition.is_owner
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Deck(#[replicate(to = owner)] HashMap<AssetName, u8>);

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Play(AssetName);

fn table<const N: usize>() -> (Sim, [Guest; N]) {
    let cards = Protocol::new().component::<Hand>().ordered_component::<Deck>().asset("cards/joker");
    let mut sim = Sim::new(cards.server_event::<Play>().client_event::<Play>(), Default::default(), 1).unwrap();
    let guests = [(); N].map(|()| sim.connect(Link::clean()));
    guests.iter().for_each(|&guest| sim.cable(guest).record(Direction::Down));
    wait(&mut sim, 1.0);
    (sim, guests)
}

#[test]
fn a_name_in_a_hidden_field_is_told_only_to_those_who_may_see_the_field() {
    let (mut sim, [owner, stranger]) = table();
    let mut hand =
        Hand { back: "cards/back".into(), card: "cards/ace".into(), plan: "plans/bluff".into(), ..Default::default() };
    let (entity, hidden) = (spawn(&mut sim, &hand), spawn(&mut sim, &Hand::default()));
    let deck = Deck([("cards/two".into(), 2), ("cards/king".into(), 1)].into());
    sim.server.set(entity, &deck).unwrap();
    sim.server.set(hidden, &Hand { back: "cards/marked".into(), ..Default::default() }).unwrap();
    sim.server.set_visibility(hidden, Visibility::Owner).unwrap();
    [entity, hidden].into_iter().for_each(|one| sim.server.set_owner(one, sim.id(owner)).unwrap());
    sim.server.send_event(sim.id(owner).unwrap(), &Play("sounds/whisper".into())).unwrap();
    sim.server.send_event_at(hidden, To::All, &Play("sounds/rustle".into())).unwrap();
    wait(&mut sim, 1.0);
    assert_eq!((sim[owner].get(entity), sim[owner].get(entity)), (Some(hand.clone()), Some(deck)));
    assert_eq!(sim[stranger].get::<Hand>(entity).unwrap().back, "cards/back");

    // Neither is sent a later value of an initial field.
    (hand.dealt, hand.back) = ("cards/late".into(), "cards/blue".into());
    sim.server.set(entity, &hand).unwrap();
    wait(&mut sim, 1.0);
    let [owners, strangers] = [owner, stranger].map(|guest| sim.cable(guest).take_recorded(Direction::Down));
    let told = |name| [&owners, &strangers].map(|datagrams| occurrences(datagrams, name));
    for name in ["cards/ace", "plans/bluff", "cards/two", "cards/marked", "sounds/whisper", "sounds/rustle"] {
        assert_eq!(told(name), [1, 0], "{name}");
    }
    assert_eq!(["cards/back", "cards/blue", "cards/late"].map(told), [[1, 1], [1, 1], [0, 0]]);

    let latecomer = sim.connect(Link::clean());
    sim.cable(latecomer).record(Direction::Down);
    wait(&mut sim, 1.0);
    let datagrams = sim.cable(latecomer).take_recorded(Direction::Down);
    assert_eq!(["cards/ace", "cards/back", "cards/late"].map(|name| occurrences(&datagrams, name)), [0, 0, 1]);
}

#[test]
fn clients_that_learnt_names_in_different_orders_each_send_the_name_that_they_mean() {
    let (mut sim, guests) = table::<2>();
    let names = ["cards/ace", "cards/king"].map(AssetName::from);
    for (guest, order) in guests.into_iter().zip([[0, 1], [1, 0]]) {
        for place in order {
            sim.server.send_event(sim.id(guest).unwrap(), &Play(names[place].clone())).unwrap();
        }
    }
    let hands = guests.map(|guest| {
        let hand = spawn(&mut sim, &Hand::default());
        sim.server.set_owner(hand, sim.id(guest)).unwrap();
        hand
    });
    wait(&mut sim, 1.0);
    server_notices(&mut sim.server);
    for (guest, hand) in guests.into_iter().zip(hands) {
        sim[guest].send_event(&Play(names[0].clone())).unwrap();
        sim[guest].send_event(&Play("cards/joker".into())).unwrap();
        sim[guest].set(hand, &Hand { sleeve: names[1].clone(), ..Default::default() }).unwrap();
    }
    wait(&mut sim, 1.0);
    let notices = server_notices(&mut sim.server);
    let named = |notice| match notice {
        ServerNotice::Event { event, .. } => event.take::<Play>().unwrap().0,
        ServerNotice::Write(write) => {
            let mut hand = Hand::default();
            sim.server.apply(&write, &mut hand).unwrap();
            hand.sleeve
        }
        other => panic!("{other:?}"),
    };
    let heard: Vec<_> = notices.into_iter().map(named).collect();
    assert_eq!(heard, ["cards/ace", "cards/joker", "cards/king"].repeat(2));
}

#[test]
fn a_client_cannot_find_out_whether_the_server_has_used_a_name() {
    let (mut sim, [owner, stranger]) = table();
    sim.server.send_event(sim.id(owner).unwrap(), &Play("cards/ace".into())).unwrap();
    wait(&mut sim, 1.0);
    for name in ["cards/ace", "cards/never"] {
        let unknown = Err(SendError::Value(ValueError::UnknownAsset(name.into())));
        assert_eq!(sim[stranger].send_event(&Play(name.into())), unknown);
    }
}

#[test]
fn a_name_that_is_declared_after_its_first_use_reads_the_same() {
    let (mut sim, [guest]) = table();
    let hand = Hand { back: "cards/ace".into(), ..Default::default() };
    let before = spawn(&mut sim, &hand);
    wait(&mut sim, 1.0);
    sim.server.extend_protocol(Protocol::new().asset("cards/ace")).unwrap();
    let after = spawn(&mut sim, &hand);
    sim.server.send_event(To::All, &Play(hand.back.clone())).unwrap();
    wait(&mut sim, 1.0);
    assert_eq!([before, after].map(|entity| sim[guest].get(entity)), [Some(hand.clone()), Some(hand.clone())]);
    let is_played =
        |notice: &_| matches!(notice, ClientNotice::Event(event) if event.get() == Some(&Play(hand.back.clone())));
    assert!(notices(&mut sim[guest]).iter().any(is_played));
}
