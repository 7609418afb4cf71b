//! Joining: the tables, the login and the refusals.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tradelane::{
    AssetName, ClientConfig, ClientNotice, Credentials, Disconnect, Mismatch, PROTOCOL_VERSION, Protocol,
    ProtocolError, Refusal, Replicate, Role, SendError, Server, ServerConfig, ServerNotice, SetupError, Status, To,
    ValueError,
};
use tradelane_sim::{Direction, Link, Sim};

use crate::support::*;

fn server_with(protocol: Protocol) -> Sim {
    Sim::new(protocol, ServerConfig::default(), 1).unwrap()
}

fn refusals(sim: &mut Sim) -> Vec<Refusal> {
    wait(sim, 2.0);
    let reason = |notice| if let ServerNotice::Refused { reason, .. } = notice { Some(reason) } else { None };
    server_notices(&mut sim.server).into_iter().filter_map(reason).collect()
}

#[test]
fn every_join_succeeds_at_half_loss() {
    for seed in 0..300 {
        let mut sim = Sim::new(protocol(), ServerConfig::default(), seed).unwrap();
        assert!(sim.join(Link::lossy()).is_ok(), "seed {seed}");
    }
}

#[test]
fn settings_are_there_on_joining_and_follow_changes() {
    #[derive(Replicate, Debug, PartialEq)]
    struct Rules {
        map: AssetName,
    }
    let mut sim = server_with(Protocol::new().settings::<Rules>());
    sim.server.set_settings(&Rules { map: "moon".into() }).unwrap();
    let guest = sim.join(Link::lossy()).unwrap();
    assert_eq!(sim[guest].settings(), Some(&Rules { map: "moon".into() }));

    (0..3).for_each(|_| sim.server.set_settings(&Rules { map: "mars".into() }).unwrap());
    wait(&mut sim, 5.0);
    assert_eq!(sim[guest].settings(), Some(&Rules { map: "mars".into() }));
    assert!(matches!(notices(&mut sim[guest])[..], [ClientNotice::Joined(_), ClientNotice::SettingsChanged]));
}

#[test]
fn no_name_crosses_the_wire_twice() {
    #[derive(Replicate, Default, Clone, Copy)]
    enum Mood {
        #[default]
        Sanguine,
        Choleric,
    }
    #[derive(Replicate, Default)]
    struct Captain {
        temperament: Mood,
        portrait: AssetName,
    }
    #[derive(Replicate)]
    struct Outburst {
        temperament: Mood,
        sound: AssetName,
    }
    let mut sim =
        server_with(Protocol::new().component::<Captain>().server_event::<Outburst>().client_event::<Outburst>());
    let guest = sim.connect(Link::clean());
    [Direction::Up, Direction::Down].into_iter().for_each(|way| sim.cable(guest).record(way));
    sim.finish_joining(guest, &mut ()).unwrap();
    for _ in 0..3 {
        let (temperament, name) = (Mood::Choleric, AssetName::from("faces/angry"));
        spawn(&mut sim, &Captain { temperament, portrait: name.clone() });
        sim.server.send_event(To::All, &Outburst { temperament, sound: name.clone() }).unwrap();
        wait(&mut sim, 0.5);
        sim[guest].send_event(&Outburst { temperament, sound: name }).unwrap();
    }
    assert_eq!(sim[guest].iter::<Captain>().filter(|(_, captain)| captain.portrait == "faces/angry").count(), 3);
    let datagrams = [Direction::Up, Direction::Down].map(|way| sim.cable(guest).take_recorded(way)).concat();
    for name in ["Captain", "Outburst", "temperament", "portrait", "Choleric", "faces/angry"] {
        assert_eq!(occurrences(&datagrams, name), 1, "{name}");
    }
    let unnamed = sim[guest].send_event(&Outburst { temperament: Mood::Sanguine, sound: "new".into() });
    assert_eq!(unnamed, Err(SendError::Value(ValueError::UnknownAsset("new".into()))));
}

#[test]
fn an_entity_is_not_shown_before_its_asset_names_are_known() {
    let (mut sim, guest) = joined(Link::clean());
    let entity = spawn(&mut sim, &Pilot { model: "ships/hawk".into(), ..Default::default() });
    step_over(&mut sim, guest, Direction::Down, Link::cut());
    sim.server.set(entity, &Count(1)).unwrap();
    wait(&mut sim, 0.1);
    assert!(
        sim[guest].traffic().received.of(Role::Component, "Count").unwrap().total.0 > 0 && !sim[guest].contains(entity)
    );
    wait(&mut sim, 0.3);
    assert_eq!(sim[guest].get::<Pilot>(entity).unwrap().model, "ships/hawk");
}

#[test]
fn a_type_added_in_mid_game_reaches_clients_that_have_it_and_is_named_to_the_rest() {
    #[derive(Replicate, Default, Debug, PartialEq)]
    struct Mine(u8);
    let (mut sim, outdated) = joined(Link::lossy());
    let ready = sim.join(Link::lossy()).unwrap();
    sim[ready].extend_protocol(Protocol::new().component::<Mine>()).unwrap();
    sim.server.extend_protocol(Protocol::new().component::<Mine>()).unwrap();
    let entity = spawn(&mut sim, &Mine(3));
    wait(&mut sim, 10.0);
    assert_eq!(sim[ready].get(entity), Some(Mine(3)));
    let mismatch = Mismatch::Type { role: Role::Component, name: "Mine".into() };
    assert_eq!(*sim[outdated].status(), Status::Disconnected(Disconnect::Mismatch(mismatch)));
}

#[test]
fn credentials_are_good_for_their_own_connection_only() {
    let mut sim = server_with(protocol());
    sim.server.on_login(|login| {
        let is_proven = login.credentials == login.binding.0.map(|byte| byte ^ 0x55);
        if is_proven { Ok(()) } else { Err(format!("you are not {}\u{1b}[2J", login.name)) }
    });
    let overheard = Arc::new(Mutex::new(None));
    let credentials = Credentials::new(move |binding| {
        overheard.lock().unwrap().get_or_insert(binding.0.map(|byte| byte ^ 0x55)).to_vec()
    });
    let mut join = || {
        let config = ClientConfig { credentials: credentials.clone(), ..ClientConfig::named("Zoë") };
        let guest = sim.connect_as(protocol(), config, Link::lossy()).unwrap();
        sim.finish_joining(guest, &mut ())
    };
    let (id, refusal) = (join().unwrap(), join().unwrap_err());
    assert_eq!(refusal.to_string(), r"the server refused the login: you are not Zoë\u{1b}[2J");
    assert_eq!(sim.server.players().map(|player| (player.id(), player.name())).collect::<Vec<_>>(), [(id, "Zoë")]);
}

#[test]
fn a_full_server_refuses_even_those_who_came_together() {
    let mut sim = Sim::new(protocol(), ServerConfig { max_players: 2, ..Default::default() }, 1).unwrap();
    let guests = [(); 3].map(|()| sim.connect(Link::clean()));
    assert_eq!(refusals(&mut sim), [Refusal::Full]);
    assert_eq!(*sim[guests[2]].status(), Status::Refused(Refusal::Full));
    assert_eq!(sim.join(Link::lossy()), Err(Refusal::Full));
    sim[guests[0]].disconnect();
    wait(&mut sim, 1.0);
    assert!(sim.join(Link::clean()).is_ok());
}

#[test]
fn both_ends_are_told_of_another_module_version_or_protocol_version() {
    let mut sim = server_with(Protocol::new().module("game", "2"));
    let guest = sim.connect_as(Protocol::new().module("game", "1"), Default::default(), Link::clean()).unwrap();
    let module =
        Refusal::Mismatch(Mismatch::Module { name: "game".into(), server: "2".into(), client: Some("1".into()) });
    assert_eq!(sim.finish_joining(guest, &mut ()), Err(module.clone()));
    assert_eq!(refusals(&mut sim), [module]);

    let future = sim.connect(Link::clean());
    sim.set_paused(future, true);
    sim.cable(future).record(Direction::Down);
    sim.cable(future).inject(Direction::Up, &[1, 99, 0, 0xAA]);
    assert_eq!(
        refusals(&mut sim),
        [Refusal::Mismatch(Mismatch::ProtocolVersion { server: PROTOCOL_VERSION, client: 99 })]
    );
    assert_eq!(sim.cable(future).take_recorded(Direction::Down)[0], [3, PROTOCOL_VERSION as u8, 0]);

    let past = sim.connect(Link::default());
    sim.cable(past).inject(Direction::Down, &[3, 99, 0]);
    let expected = Mismatch::ProtocolVersion { server: 99, client: PROTOCOL_VERSION };
    assert_eq!(sim.finish_joining(past, &mut ()), Err(Refusal::Mismatch(expected)));
}

#[test]
fn both_ends_time_out_when_joining_stalls() {
    let mut sim = server_with(protocol());
    assert_eq!(sim.join(Link::cut()), Err(Refusal::TimedOut));
    assert_eq!(sim.now().since(Duration::ZERO.into()).as_secs(), 20);
    assert_eq!(refusals(&mut sim), [Refusal::TimedOut]);
    assert!(sim.server.is_drained());
}

#[test]
fn a_setup_that_cannot_work_is_an_error() {
    #[derive(Replicate, Default)]
    #[replicate(name = "Count")]
    struct Namesake;
    #[derive(Replicate, Default)]
    struct Hen(Vec<Egg>);
    #[derive(Replicate)]
    struct Egg(Vec<Hen>, Vec<Hen>);

    let error = |protocol| Server::new(protocol, ServerConfig::default()).err().unwrap();
    assert_eq!(error(protocol().component::<Namesake>()), ProtocolError::DuplicateName("Count".into()).into());
    assert_eq!(error(protocol().module("a", "1").module("a", "2")), ProtocolError::DuplicateModule("a".into()).into());
    assert_eq!(
        error(protocol().server_event::<Pilot>()),
        ProtocolError::AudienceOutsideComponent("Pilot".into()).into()
    );
    assert_eq!(error(protocol().component::<Hen>()), ProtocolError::TooDeep("Hen".into()).into());
    let timeout = Duration::from_secs(91);
    assert_eq!(
        Server::new(protocol(), ServerConfig { timeout, ..Default::default() }).err(),
        Some(SetupError::Timeout(timeout))
    );
    for name in ["", "  ", "a\nb", "\u{202e}evil", &"x".repeat(65)] {
        let made = server_with(protocol()).connect_as(protocol(), ClientConfig::named(name), Link::clean());
        assert_eq!(made, Err(SetupError::PlayerName(name.into())));
    }
}
