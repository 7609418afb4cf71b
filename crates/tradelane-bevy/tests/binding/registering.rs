//! Registrations that repeat, combine, conflict or come late.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{
    Client, ClientConfig, Pose, Posed, Position, Predicted, Protocol, Replicate, Server, ServerConfig, Step, Tuning,
};
use tradelane_bevy::*;
use tradelane_sim::{Link, Network};

use crate::apps::*;
use crate::play::{Play, Player};

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Buoy(Pose);

impl Posed for Buoy {
    fn pose(&self) -> Pose {
        self.0
    }
}

impl Predicted for Buoy {
    type Input = ();
    type Context = ();

    fn step(&mut self, (): &(), _: &mut Step<()>) {}
}

/// It has the same type of context as a [`Cart`].
#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Clock(i32);

impl Predicted for Clock {
    type Input = ();
    type Context = i32;

    fn step(&mut self, (): &(), step: &mut Step<i32>) {
        self.0 = *step.context;
    }
}

fn loose() -> Tuning {
    Tuning { position_m: 2.0, ..Tuning::default() }
}

/// One plugin's registrations, which another may make too.
fn shared(app: &mut App) {
    app.replicate::<Chest>().predict::<Buoy>(()).posed::<Buoy>().tune::<Buoy>(loose()).server_event::<Knock>();
    app.place_by::<Chest>(|chest| [chest.coins, 0].into());
}

#[test]
fn the_same_registrations_can_be_made_again_even_after_the_server_is_made() {
    let mut play = Play::new(Player::Clean, |app| (0..2).for_each(|_| shared(app)));
    shared(&mut play.server);
    let (_, copy) = play.spawn(chest(3));
    assert_eq!(play.get(copy), Some(&chest(3)));
}

#[test]
fn ways_that_combine_do_so_in_any_order() {
    let orders: [fn(&mut App); 2] = [
        |app| {
            _ = app.replicate::<Buoy>().interpolate::<Buoy>().tune::<Buoy>(loose()).predict::<Buoy>(()).posed::<Buoy>()
        },
        |app| {
            _ = app.posed::<Buoy>().predict::<Buoy>(()).tune::<Buoy>(loose()).interpolate::<Buoy>().replicate::<Buoy>()
        },
    ];
    for game in orders {
        let mut play = Play::new(Player::Clean, game);
        let (_, copy) = play.spawn(Buoy::default());
        assert!(play.get::<DrawnPose>(copy).is_some() && play.get::<Drawn<Buoy>>(copy).is_some());
    }
}

#[test]
#[should_panic(expected = "is placed in two ways")]
fn a_component_is_placed_in_only_one_way() {
    app().place_by::<Cart>(|cart| [0, cart.0].into());
}

#[test]
#[should_panic(expected = "is placed in two ways")]
fn two_function_pointers_are_two_ways_to_place() {
    let ways: [fn(&Chest) -> Position; 2] = [|chest| [chest.coins, 0].into(), |chest| [0, chest.coins].into()];
    app().place_by(ways[0]).place_by(ways[1]);
}

#[test]
#[should_panic(expected = "is placed in two ways")]
fn a_pose_does_not_replace_a_placing() {
    app().place_by::<Buoy>(|_| [0, 0].into()).posed::<Buoy>();
}

#[test]
#[should_panic(expected = "has a `StepContext<i32>` already")]
fn a_second_context_does_not_replace_the_first() {
    app().predict::<Clock>(20);
}

#[test]
fn two_types_can_step_in_one_context() {
    let mut apps = Apps::with(|app| _ = app.predict_in_shared_context::<Clock>());
    let clock = apps.spawn((Replicated, Clock(0)));
    apps.run(20);
    assert_eq!(apps.copy(clock).get(), Some(&Clock(10)));
}

#[test]
fn a_type_that_is_registered_in_mid_game_replicates() {
    let mut apps = Apps::new();
    let entity = apps.spawn((Replicated, Clock(4)));
    apps.run(20);
    for app in [&mut apps.client, &mut apps.server] {
        app.replicate::<Clock>().interpolate::<Clock>();
    }
    apps.run(60);
    assert_eq!(apps.copy(entity).get::<Drawn<Clock>>().map(|drawn| (**drawn).0), Some(4));
}

#[test]
fn a_type_that_only_the_clients_engine_had_is_mirrored_once_its_app_registers_it() {
    let mut apps = Apps::new();
    apps.client.world_mut().resource_mut::<NetClient>().extend_protocol(Protocol::new().component::<Clock>()).unwrap();
    apps.server.replicate::<Clock>();
    let entity = apps.spawn((Replicated, Clock(4)));
    apps.run(20);
    apps.client.replicate::<Clock>().update();
    assert_eq!(apps.copy(entity).get(), Some(&Clock(4)));
}

#[test]
fn a_server_that_was_made_without_the_apps_types_gets_them() {
    let mut apps = Apps::new();
    apps.network = Network::new(2);
    let mut server = Server::new(Protocol::new(), ServerConfig::default()).unwrap();
    server.add_transport(apps.network.listen());
    apps.server.insert_resource(NetServer::new(server));
    apps.connect();
    apps.spawn((Replicated, chest(1)));
    assert_eq!(apps.coins(), [1]);
}

#[test]
#[should_panic(expected = "from `app.protocol()`")]
fn a_client_that_was_made_without_the_apps_types_is_an_error() {
    let client = Client::new(Protocol::new(), ClientConfig::default(), Network::new(1).connect(Link::clean()).0);
    app().insert_resource(NetClient::new(client.unwrap())).update();
}

#[test]
#[should_panic(expected = "Chest")]
fn a_late_registration_that_the_server_cannot_take_is_an_error() {
    mod other {
        #[derive(bevy_ecs::component::Component, tradelane::Replicate, Default)]
        pub struct Chest;
    }
    Apps::new().server.replicate::<other::Chest>().update();
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Kite(#[replicate(from = owner)] u8);

impl Predicted for Kite {
    type Input = ();
    type Context = ();

    fn step(&mut self, (): &(), _: &mut Step<()>) {}
}

#[test]
fn registrations_that_conflict_are_an_error_on_both_sides() {
    type Plugin = fn(&mut App) -> &mut App;
    let conflicts: [(Plugin, &str); 7] = [
        (|app| app.unreliable_server_event::<Knock>(), "`Knock` is registered with `server_event` and with"),
        (|app| app.delayed_server_event::<Knock>(), "`Knock` is registered with `server_event` and with"),
        (|app| app.client_event_at_any::<Knock>(), "`Knock` is registered with `client_event` and with"),
        (|app| app.tune::<Cart>(loose()).tune::<Cart>(Tuning::default()), "`Cart` is tuned twice"),
        (|app| app.replicate_ordered::<Cart>(), "Cart"),
        (|app| app.predict::<Kite>(()), "`Kite.0` is written by its owner"),
        (|app| app.simulate::<Kite>(), "`Kite.0` is written by its owner"),
    ];
    for (plugin, expected) in conflicts {
        let protocol = plugin(&mut app()).protocol();
        let client = Client::new(protocol.clone(), ClientConfig::default(), Network::new(1).connect(Link::clean()).0);
        let errors = [Server::new(protocol, ServerConfig::default()).unwrap_err(), client.unwrap_err()];
        assert!(errors.iter().all(|error| error.to_string().contains(expected)), "{errors:?} lack {expected:?}");
    }
}

#[test]
#[should_panic(expected = "`Chest` is in use already")]
fn a_component_that_is_in_use_cannot_become_interpolated() {
    Apps::new().server.interpolate::<Chest>().update();
}

#[test]
fn a_tuning_takes_effect_in_mid_game() {
    let mut play = Play::new(Player::Clean, |app| _ = app.predict::<Buoy>(()));
    let (original, _) = play.spawn_own(Buoy::default());
    play.guest.tune::<Buoy>(loose());
    for (x, corrections) in [(1.0, 0), (9.0, 1)] {
        play.server.world_mut().get_mut::<Buoy>(original).unwrap().0.position.x = x;
        play.run(60);
        assert_eq!(play.stats().corrections, corrections);
    }
}

#[test]
#[should_panic(expected = "add `app.input::<i32>()`")]
fn controls_of_a_type_that_is_no_input_are_an_error() {
    app().world_mut().spawn(Controls(1_i32));
}

#[test]
#[should_panic(expected = "add `app.input::<i32>()`")]
fn a_drive_of_a_type_that_is_no_input_is_an_error() {
    app().world_mut().spawn(Drive(1_i32));
}
