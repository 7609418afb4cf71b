//! Events that bodies emit, where the server and a prediction differ. Each player gets each one once.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{Action, ActionError, Forecast, Predicted, Replicate, Step};
use tradelane_bevy::*;

use crate::play::*;

#[derive(Replicate, Clone, Debug)]
enum Noise {
    Launch,
    Hurt,
    Horn,
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Bird {
    age: u32,
    /// Only the server's game sets it.
    #[replicate(skip)]
    is_hurt: bool,
}

impl Predicted for Bird {
    type Input = ();
    type Context = ();

    fn step(&mut self, (): &(), step: &mut Step<()>) {
        if self.age == 0 {
            step.emit(Noise::Launch);
        }
        if std::mem::take(&mut self.is_hurt) {
            step.emit(Noise::Hurt);
        }
        self.age += 1;
    }
}

#[derive(Replicate, Clone, Default)]
struct Horn(#[replicate(press)] bool);

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
#[require(TickInput<Horn>)]
struct Truck(u32);

/// Only the server has it.
#[derive(Component)]
struct Dented;

type Driving = (Entity, &'static TickInput<Horn>, Has<Dented>);

fn sound(mut commands: Commands, trucks: Query<Driving, With<Simulated>>) {
    for (truck, &TickInput(Horn(is_pressed)), is_dented) in &trucks {
        if is_pressed {
            commands.emit(truck, Noise::Horn);
        }
        if is_dented {
            commands.emit(truck, Noise::Hurt);
            commands.entity(truck).remove::<Dented>();
        }
    }
}

#[derive(Replicate)]
struct Release {
    is_kept: bool,
}

impl Action for Release {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        let bird = forecast.spawn()?;
        forecast.set(bird, &Bird::default())
    }
}

fn release(mut asked: On<Requested<Release>>, mut commands: Commands) {
    let owner = Owner(asked.client);
    let bird = commands.spawn((Replicated, Bird::default())).insert_if(owner, || asked.action().is_kept).id();
    asked.accept_with([bird]);
}

fn game(app: &mut App) {
    app.predict::<Bird>(()).simulate::<Truck>().input::<Horn>().server_event::<Noise>().action::<Release>();
    app.add_systems(Simulate, sound).add_observer(release);
    app.add_observer(|noise: On<FromServer<Noise>>, mut log: ResMut<Log>| log.0.push(format!("{:?}", noise.event)));
}

#[track_caller]
fn assert_all_heard(play: &mut Play, expected: &[&str]) {
    play.run(120);
    assert_eq!(log(play.app()), expected, "the player");
    assert_eq!(log(&play.guest), expected, "the guest");
}

#[test]
fn an_owner_gets_an_event_that_only_the_servers_step_emits() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let (bird, _) = play.spawn_own(Bird::default());
        play.server.world_mut().get_mut::<Bird>(bird).unwrap().is_hurt = true;
        assert_all_heard(&mut play, &["Launch", "Hurt"]);
    }
}

#[test]
fn an_owner_gets_an_event_that_only_the_servers_simulation_emits() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let (original, truck) = play.spawn_own(Truck(0));
        play.steer(truck, Horn(true));
        play.run(60);
        play.server.world_mut().entity_mut(original).insert(Dented);
        assert_all_heard(&mut play, &["Horn", "Hurt"]);
    }
}

#[test]
fn an_owner_gets_one_event_from_a_simulated_body_that_the_server_drives() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let (original, _) = play.spawn_own(Truck(0));
        play.server.world_mut().entity_mut(original).insert(Drive(Horn(true)));
        assert_all_heard(&mut play, &["Horn"]);
    }
}

#[test]
fn a_spawn_fires_its_first_event_once_whether_it_is_given_an_owner_or_not() {
    for (who, is_kept) in PLAYERS.into_iter().flat_map(|who| [(who, true), (who, false)]) {
        let mut play = Play::new(who, game);
        let (_, hand) = play.spawn_own(());
        play.on_player(|commands| commands.act(hand, Release { is_kept }));
        assert_all_heard(&mut play, &["Launch"]);
    }
}

#[test]
fn a_spawn_that_ends_in_its_first_tick_fires_its_event_once() {
    fn shoot_down(mut commands: Commands, birds: Query<Entity, With<Bird>>) {
        birds.iter().for_each(|bird| commands.entity(bird).despawn());
    }
    for (who, is_kept) in PLAYERS.into_iter().flat_map(|who| [(who, true), (who, false)]) {
        let mut play = Play::new(who, game);
        play.server.add_systems(NetTick, shoot_down.after(NetSystems::Step));
        let (_, hand) = play.spawn_own(());
        play.on_player(|commands| commands.act(hand, Release { is_kept }));
        assert_all_heard(&mut play, &["Launch"]);
    }
}
