//! Poses near an origin, attachment, and bodies that the server drives.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::glam::DVec3;
use tradelane::{Origin, Pose, Posed, Predicted, Replicate, Step};
use tradelane_bevy::*;

use crate::play::*;

const FAR: DVec3 = DVec3::new(200_000.0, 0.0, 0.0);

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
struct Cart {
    pose: Pose,
    honks: u32,
}

#[derive(Replicate, Clone, Default)]
struct Pedals {
    speed: i8,
    #[replicate(press)]
    honk: bool,
}

#[derive(Replicate, Clone)]
struct Honked;

impl Posed for Cart {
    fn pose(&self) -> Pose {
        self.pose
    }
}

impl Predicted for Cart {
    type Input = Pedals;
    type Context = ();

    fn step(&mut self, pedals: &Pedals, step: &mut Step<()>) {
        self.pose =
            Pose { velocity: DVec3::X * f64::from(pedals.speed), ..self.pose }.advanced(step.delta.as_secs_f64());
        if pedals.honk {
            self.honks += 1;
            step.emit(Honked);
        }
    }
}

fn game(app: &mut App) {
    app.predict::<Cart>(()).posed::<Cart>().server_event::<Honked>();
    app.add_observer(|_: On<FromServer<Honked>>, mut log: ResMut<Log>| log.0.push("honk".into()));
}

fn cart(pose: Pose) -> Cart {
    Cart { pose, honks: 0 }
}

#[test]
fn what_is_attached_is_drawn_on_its_parent_and_near_the_origin() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let (original, carrier) = play.spawn((cart(Pose::at(FAR)), Drive(Pedals { speed: 100, honk: false })));
        let parent = play.truth::<NetEntity>(original).id().into();
        let (_, load) = play.spawn(cart(Pose { parent, ..Pose::at(DVec3::Y * 0.01) }));
        play.app().world_mut().resource_mut::<DrawOrigin>().wanted = Origin(FAR.into());
        assert_eq!(play.app().world().resource::<DrawOrigin>().get(), Origin::default());
        play.run(1);
        let [[x, ..], on_top] = [carrier, load].map(|entity| play.get::<DrawnPose>(entity).unwrap().near.position);
        assert!((150.0..210.0).contains(&x) && on_top == [x, 0.01, 0.0], "{x} {on_top:?}");

        play.server.world_mut().entity_mut(original).remove::<Cart>();
        play.run(60);
        assert_eq!(all::<DrawnPose>(play.app()), []);
    }
}

#[test]
fn the_server_drives_a_players_body_until_the_component_goes() {
    for who in PLAYERS {
        let mut play = Play::new(who, game);
        let (original, body) = play.spawn_own(cart(Pose::default()));
        play.steer(body, Pedals { speed: 1, honk: false });
        play.run(60);
        play.server.world_mut().entity_mut(original).insert(Drive(Pedals { speed: -1, honk: true }));
        play.run(120);
        let Cart { pose, honks } = play.truth::<Cart>(original).clone();
        assert_eq!((pose.velocity.x, honks, log(play.app())), (-1.0, 1, &["honk".to_string()][..]));
        play.server.world_mut().entity_mut(original).remove::<Drive<Pedals>>();
        play.run(120);
        assert_eq!((play.truth::<Cart>(original).pose.velocity.x, play.stats().corrections), (1.0, 0));
    }
}

#[test]
fn a_carrier_and_its_load_can_swap_places_in_one_frame() {
    let mut play = Play::new(Player::Clean, |app| _ = app.posed::<Cart>());
    let [first, second] = [(); 2].map(|()| play.spawn(cart(Pose::default())));
    for ((load, _), (carrier, _)) in [(second, first), (first, second)] {
        let parent = play.truth::<NetEntity>(carrier).id().into();
        play.server.world_mut().entity_mut(load).insert(cart(Pose { parent, ..Pose::at(DVec3::Y) }));
        play.server.world_mut().entity_mut(carrier).insert(cart(Pose::at(FAR)));
        play.run(60);
    }
    let drawn = play.get::<DrawnPose>(first.1).unwrap().world.position;
    assert!(drawn.distance(FAR + DVec3::Y) < 0.05, "{drawn}");
}
