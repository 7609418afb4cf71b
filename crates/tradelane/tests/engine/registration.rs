//! Registrations that meet: each takes effect, or is an error that names the type.

use tradelane::{
    Client, ClientConfig, Denial, Predicted, Protocol, Refusal, Replicate, Server, ServerConfig, Step, Tick, Tuning,
};
use tradelane_sim::{Game, Guest, Link, Sim};

use crate::support::*;

#[derive(Replicate, Default)]
struct Walker(#[replicate(step = 0.01)] f32);

impl Predicted for Walker {
    type Input = ();
    type Context = ();

    fn step(&mut self, _: &(), _: &mut Step<()>) {}

    fn declare(protocol: Protocol) -> Protocol {
        protocol.delayed_server_event::<Say>().tuned::<Self>(within(0.01))
    }
}

struct Predicting;

impl Game for Predicting {
    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        client.predict_all::<Walker>(&()).unwrap();
    }
}

fn within(position_m: f64) -> Tuning {
    Tuning { position_m, ..Default::default() }
}

fn refusal(protocol: Protocol) -> Option<String> {
    Server::new(protocol, ServerConfig::default()).err().map(|error| error.to_string())
}

#[test]
fn an_event_that_two_plugins_register_differently_is_an_error_in_either_order() {
    type Plugin = fn(Protocol) -> Protocol;
    let pairs: [[Plugin; 2]; 4] = [
        [Protocol::server_event::<Say>, Protocol::unreliable_server_event::<Say>],
        [Protocol::server_event::<Say>, Protocol::delayed_server_event::<Say>],
        [Protocol::client_event::<Say>, Protocol::unreliable_client_event::<Say>],
        [Protocol::client_event::<Say>, Protocol::client_event_at_any::<Say>],
    ];
    for [plain, special] in pairs {
        for [first, second] in [[plain, special], [special, plain]] {
            let error = refusal(second(first(Protocol::new()))).expect("one registration was ignored");
            assert!(error.contains("`Say`") && error.contains("_event`"), "{error}");
            assert_eq!(refusal(first(first(Protocol::new()))), None);
        }
    }
    assert_eq!(refusal(Protocol::new().delayed_server_event::<Say>().unreliable_server_event::<Say>()), None);
    assert_eq!(refusal(Protocol::new().predicted::<Walker>().server_event::<Say>()), None);
}

#[test]
fn two_tunings_of_one_type_are_an_error() {
    let tuned = |distances: [f64; 2]| {
        refusal(distances.into_iter().fold(Protocol::new(), |protocol, one| protocol.tuned::<Walker>(within(one))))
    };
    assert!(tuned([1.0, 2.0]).is_some_and(|error| error.contains("`Walker`")));
    assert_eq!(tuned([1.0, 1.0]), None);
}

#[test]
fn a_games_tuning_counts_over_the_types_own_whenever_it_is_given() {
    let (body, tuning) = (|| Protocol::new().predicted::<Walker>(), || Protocol::new().tuned::<Walker>(within(5.0)));
    let corrections = |protocol, later| {
        let (mut sim, guest) = joined_with(protocol, Link::clean());
        sim[guest].extend_protocol(later).unwrap();
        let entity = spawn(&mut sim, &Walker(0.0));
        sim.server.set_owner(entity, sim.id(guest)).unwrap();

        for place in [0.0, 1.0] {
            sim.server.set(entity, &Walker(place)).unwrap();
            sim.run(std::time::Duration::from_secs(1), &mut Predicting);
        }
        sim[guest].prediction().corrections
    };
    assert_eq!(corrections(body(), Protocol::new()), 1);
    assert_eq!(corrections(body().tuned::<Walker>(within(5.0)), Protocol::new()), 0);
    assert_eq!(corrections(tuning().predicted::<Walker>(), Protocol::new()), 0);
    assert_eq!(corrections(body(), tuning()), 0);
}

#[test]
fn changing_how_a_type_in_use_travels_is_an_error_that_changes_nothing() {
    let (mut sim, guest) = joined(Link::clean());
    for more in [Protocol::new().interpolated::<Count>(), Protocol::new().ordered_component::<Count>()] {
        for outcome in [sim.server.extend_protocol(more.clone()), sim[guest].extend_protocol(more)] {
            let error = outcome.expect_err("the registration was ignored").to_string();
            assert!(error.contains("`Count`"), "{error}");
        }
    }
    sim.server.extend_protocol(protocol()).unwrap();
    sim[guest].extend_protocol(protocol()).unwrap();
    let entity = spawn(&mut sim, &Count(7));
    wait(&mut sim, 1.0);
    assert_eq!(sim[guest].get(entity), Some(Count(7)));
}

#[test]
fn every_login_hook_must_agree_and_one_that_gives_seats_is_asked_last() {
    let mut sim = Sim::new(protocol(), ServerConfig { max_players: 0, ..Default::default() }, 1).unwrap();
    let (seated, seats) = std::sync::mpsc::channel();
    sim.server.on_login_even_if_full(move |login| seated.send(login.name.to_string()).map_err(|_| Denial::Full));
    for banned in ["Eve", "Mallory"] {
        sim.server.on_login(move |login| if login.name == banned { Err(format!("not {banned}")) } else { Ok(()) });
    }
    let outcomes = ["Eve", "Mallory", "Ada"].map(|name| {
        let guest = sim.connect_as(protocol(), ClientConfig::named(name), Link::clean()).unwrap();
        sim.finish_joining(guest, &mut ()).err()
    });
    assert_eq!(outcomes, [Some(Refusal::Login("not Eve".into())), Some(Refusal::Login("not Mallory".into())), None]);
    assert_eq!(seats.try_iter().collect::<Vec<_>>(), ["Ada"]);
}

#[test]
fn a_second_filter_does_not_reveal_what_the_first_forbids() {
    let (mut sim, guest) = joined(Link::clean());
    let entities = [1, 2, 3].map(|count| spawn(&mut sim, &Count(count)));
    for forbidden in [1, 2] {
        sim.server.set_filter(move |sighting| sighting.get(sighting.entity) != Some(Count(forbidden)));
    }
    wait(&mut sim, 1.0);
    assert_eq!(entities.map(|entity| sim[guest].contains(entity)), [false, false, true]);
    sim.server.clear_filters();
    wait(&mut sim, 1.0);
    assert_eq!(entities.map(|entity| sim[guest].contains(entity)), [true; 3]);
}

#[test]
fn a_field_that_the_owner_writes_cannot_be_predicted_too() {
    #[derive(Replicate, Default)]
    struct Painted {
        #[replicate(from = owner)]
        paint: u8,
    }
    impl Predicted for Painted {
        type Input = ();
        type Context = ();

        fn step(&mut self, _: &(), _: &mut Step<()>) {}
    }
    let error = refusal(Protocol::new().predicted::<Painted>()).expect("the prediction would overwrite the field");
    assert!(error.contains("`Painted.paint`"), "{error}");

    let (mut sim, guest) = joined_with(Protocol::new().interpolated::<Painted>(), Link::clean());
    let entity = spawn(&mut sim, &Painted::default());
    wait(&mut sim, 1.0);
    assert_eq!(sim[guest].track::<Painted>(entity).unwrap_err().to_string(), error);
}
