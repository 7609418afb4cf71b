//! Predicting another player from its relayed inputs.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::Replicate;
use tradelane_bevy::*;

use crate::party::*;

#[derive(Replicate, Clone, Default)]
struct Pad {
    push: i8,
    #[replicate(press)]
    jump: bool,
}

#[derive(Component, Replicate, Clone, Default, PartialEq)]
#[require(TickInput<Pad>, Predict)]
struct Walker(i32);

fn game(app: &mut App) {
    characters(app, Walker::default).simulate::<Walker>().input::<Pad>();
    app.add_systems(Simulate, |mut walkers: Query<(&mut Walker, &TickInput<Pad>), With<Simulated>>| {
        walkers
            .iter_mut()
            .for_each(|(mut walker, TickInput(pad))| walker.0 += i32::from(pad.push) + 1000 * i32::from(pad.jump));
    });
}

/// How often a guest is corrected while the host walks for three seconds and jumps once.
fn corrections_for(game: fn(&mut App)) -> u64 {
    let mut party = Party::hosted(60, game);
    for jump in [false, true] {
        own::<Walker>(party.server()).insert(Controls(Pad { push: 1, jump }));
        party.wait(1.5);
    }
    corrections(party.guest())
}

#[test]
fn a_held_input_is_predicted_only_if_it_is_relayed_and_a_press_is_never_repeated() {
    assert!(corrections_for(game) > 80);
    assert_eq!(corrections_for(|app| game(app.relay_input::<Pad>())), 2);
}

#[test]
fn an_input_that_waits_on_the_server_is_relayed_before_it_moves_anything() {
    let mut party = Party::new(60, |app| game(app.relay_input::<Pad>()));
    // Its jitter makes this player send inputs several ticks early.
    let (far, connect) = (party.add(60), party.network.connector("delay 100ms 40ms".parse().unwrap()));
    party[far].join("Bo", connect);
    party.wait(5.0);
    for push in [0, 1, -2, 0] {
        own::<Walker>(&mut party[far]).insert(Controls(Pad { push, jump: false }));
        party.wait(1.0);
    }
    let truth = own::<Walker>(&mut party[far]).get::<Walker>().unwrap().0;
    let world = party.guest().world_mut();
    assert!(truth < -50 && world.query::<&Walker>().iter(world).any(|walker| walker.0 == truth));
    assert_eq!(corrections(party.guest()), 0);
}
