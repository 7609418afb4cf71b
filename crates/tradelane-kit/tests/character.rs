//! The character's rules by themselves, and over a network.

use std::time::Duration;

use tradelane::{
    Client, ClientNotice, Event, Hertz, NetId, Predicted, Protocol, Ray, Replicate, Server, ServerConfig, ServerNotice,
    Step, Tick, Time,
};
use tradelane_kit::glam::DVec3;
use tradelane_kit::*;
use tradelane_sim::{Game, Guest, Link, Sim};

/// A floor, a wall off the millimetre grid, and a low roof over all that is to the left.
struct Room;

const WALL_Z: f64 = -40.00037;
const ROOF_Y: f64 = 1.5;

impl Collision for Room {
    fn slide(&self, figure: Figure, from: DVec3, motion: DVec3, tick: Tick) -> Slide {
        let Slide { mut position, mut normals } = FlatGround::default().slide(figure, from, motion, tick);
        if position.z <= WALL_Z + figure.radius_m {
            (position.z, normals[1]) = (WALL_Z + figure.radius_m, DVec3::Z);
        }
        Slide { position, normals }
    }

    fn has_room(&self, figure: Figure, feet: DVec3, _: Tick) -> bool {
        feet.x > -1.0 || feet.y + figure.height_m <= ROOF_Y
    }
}

const FORWARD: CharacterInput =
    CharacterInput { forward: 1.0, right: 0.0, look: None, jump: false, run: false, crouch: false };

fn standing() -> Character {
    Character { is_grounded: true, ..Default::default() }
}

/// Runs ticks at 60 Hz, and returns the state after each.
fn path(mut character: Character, ticks: u64, input: impl Fn(u64) -> CharacterInput) -> Vec<Character> {
    let surroundings = Surroundings::new(Room, Gait::default());
    let step = |tick| {
        character.step(&input(tick), &mut Step::new(Tick(tick), Hertz::new(60), &surroundings));
        character.clone()
    };
    (0..ticks).map(step).collect()
}

#[test]
fn it_walks_runs_and_creeps_the_way_it_faces_and_no_faster_diagonally() {
    let velocity = |input| path(standing(), 60, |_| input)[59].velocity;
    let look = Some(Look { yaw_deg: 90.0, pitch_deg: 30.0 });
    assert!(velocity(CharacterInput { look, ..FORWARD }).abs_diff_eq(DVec3::NEG_X * 5.0, 1e-9));
    let diagonal = DVec3::new(1.0, 0.0, -1.0).normalize() * 5.0;
    assert!(velocity(CharacterInput { right: 1.0, ..FORWARD }).abs_diff_eq(diagonal, 1e-9));
    assert_eq!(velocity(CharacterInput { run: true, ..FORWARD }).z, -8.0);
    assert_eq!(velocity(CharacterInput { run: true, crouch: true, ..FORWARD }).z, -2.0);
}

#[test]
fn it_jumps_only_from_the_ground_and_comes_to_rest() {
    let path = path(standing(), 120, |tick| CharacterInput { jump: tick < 20, ..Default::default() });
    let top = path.iter().map(|character| character.position.y).fold(0.0, f64::max);
    assert!((1.1..1.25).contains(&top), "{top}");
    assert_eq!(path[119], standing());
}

#[test]
fn it_stays_crouched_until_there_is_room_to_stand() {
    let under_roof = Character { position: DVec3::X * -2.0, ..standing() };
    let path = path(under_roof, 60, |tick| CharacterInput { right: 1.0, crouch: tick == 0, ..Default::default() });
    let stood_at = path.iter().find(|character| !character.is_crouching).unwrap().position.x;
    assert!((-1.0..-0.9).contains(&stood_at), "{stood_at}");
}

/// A plane through the origin, by its normal.
struct Slope(DVec3);

impl Collision for Slope {
    fn slide(&self, _: Figure, from: DVec3, motion: DVec3, _: Tick) -> Slide {
        let depth = (from + motion).dot(self.0).min(0.0);
        let normal = if depth < 0.0 { self.0 } else { DVec3::ZERO };
        Slide { position: from + motion - self.0 * depth, normals: [normal, DVec3::ZERO, DVec3::ZERO] }
    }

    fn has_room(&self, _: Figure, _: DVec3, _: Tick) -> bool {
        true
    }
}

#[test]
fn it_stands_on_a_slope_and_keeps_to_it_up_and_down_but_slides_off_a_steep_one() {
    for (degrees, right, metres) in
        [(40.0, 0.0, 0.0), (40.0, 1.0, 9.7), (40.0, -1.0, -9.7), (10.0, 1.0, 9.7), (60.0, 0.0, 0.0)]
    {
        let surroundings = Surroundings::new(Slope(DVec3::Y.rotate_z(-f64::to_radians(degrees))), Gait::default());
        let mut character = standing();
        let is_kept_to = (0..120).fold(true, |so_far, tick| {
            let mut step = Step::new(Tick(tick), Hertz::new(60), &surroundings);
            character.step(&CharacterInput { right, ..Default::default() }, &mut step);
            so_far && character.is_grounded && step.emitted::<Landed>().count() == 0
        });
        let is_in_place = (character.position.x - metres).abs() < 0.1;
        assert_eq!([is_kept_to, is_in_place], [degrees < 45.0; 2], "{degrees}°: {character:?}");
    }
}

/// Runs out of breath, which its client predicts.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Athlete {
    character: Character,
    #[replicate(step = 0.001, min = 0, max = 2, to = owner)]
    tiredness_s: f32,
}

impl Predicted for Athlete {
    type Input = CharacterInput;
    type Context = Gait;

    fn step(&mut self, input: &CharacterInput, step: &mut Step<Gait>) {
        self.tiredness_s += step.delta.as_secs_f32() * if input.run { 1.0 } else { -1.0 };
        let input = CharacterInput { run: input.run && self.tiredness_s < 2.0, ..*input };
        self.character.step_with(&input, step.context, &Room, step);
    }

    fn declare(protocol: Protocol) -> Protocol {
        Character::declare(protocol)
    }
}

struct Track {
    body: NetId,
    athlete: Athlete,
    input: CharacterInput,
    /// The sounds on the server, on the player's client and on a watcher's.
    sounds: [String; 3],
}

fn letter(event: &Event) -> char {
    match (event.get::<Footstep>(), event.get::<Jumped>(), event.get::<Landed>()) {
        (Some(Footstep { is_left }), ..) => {
            if *is_left {
                'l'
            } else {
                'r'
            }
        }
        (_, Some(Jumped), _) => 'J',
        (.., landed) => {
            if landed.unwrap().speed_m_per_s > 6.0 {
                'T'
            } else {
                't'
            }
        }
    }
}

impl Game for Track {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        server.step(self.body, &mut self.athlete, &Gait::default()).unwrap();
        while let Some(notice) = server.poll() {
            if let ServerNotice::Sent(event) = notice {
                self.sounds[0].push(letter(&event));
            }
        }
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        if client.set_input(self.body, &self.input).is_ok() {
            self.input.jump = false;
            client.predict::<Athlete>(self.body, &Gait::default()).unwrap();
        }
    }

    fn client_draw(&mut self, guest: Guest, client: &mut Client, _: Time) {
        while let Some(notice) = client.poll() {
            if let ClientNotice::Event(event) = notice {
                assert_eq!(event.target(), Some(self.body));
                self.sounds[1 + guest.number()].push(letter(&event));
            }
        }
    }
}

impl Track {
    fn start(link: Link) -> (Sim, Guest, Self) {
        let mut sim = Sim::new(Protocol::new().predicted::<Athlete>(), ServerConfig::default(), 1).unwrap();
        let ([guest, _], body) =
            ([link, Link::clean()].map(|link| sim.join(link).unwrap()), sim.server.spawn().unwrap());
        sim.server.set_owner(body, sim.id(guest)).unwrap();
        let (athlete, input, sounds) = Default::default();
        let mut track = Self { body, athlete, input, sounds };
        track.play(&mut sim, 5.0, CharacterInput::default());
        (sim, guest, track)
    }

    fn play(&mut self, sim: &mut Sim, seconds: f64, input: CharacterInput) {
        self.input = input;
        sim.run(Duration::from_secs_f64(seconds), self);
    }
}

#[test]
fn p1_resting_on_the_ground_and_pushing_against_a_wall_are_never_corrected() {
    let (mut sim, guest, mut track) = Track::start(Link::clean());
    track.play(&mut sim, 20.0, CharacterInput::default());
    track.play(&mut sim, 20.0, FORWARD);
    assert_eq!(track.athlete.character.position, DVec3::Z * -39.7);
    track.sounds = Default::default();
    track.play(&mut sim, 5.0, FORWARD);
    assert_eq!(track.sounds, ["", "", ""]);
    track.play(&mut sim, 10.0, CharacterInput { right: 0.3, ..FORWARD });
    assert!(track.athlete.character.position.x > 10.0 && track.athlete.character.is_grounded);
    assert_eq!((sim[guest].prediction().corrections, sim[guest].prediction().replays), (0, 0));
}

#[test]
fn p3_a_correction_that_replays_a_jump_or_moves_a_footstep_sounds_neither_twice() {
    for (ticks_before, stride_change) in (0..40).flat_map(|ticks| [(ticks, 0.0), (ticks, -0.08), (ticks, 0.08)]) {
        let (mut sim, guest, mut track) = Track::start("delay 100ms".parse().unwrap());
        track.play(&mut sim, 0.7, FORWARD);
        for tick in 0..100 {
            let character = &mut track.athlete.character;
            // A change that carries the server's stride across a footstep would be a real second one.
            let is_clear = (0.1..0.4).contains(&(character.stride + 0.25).rem_euclid(0.5));
            if tick == ticks_before {
                character.position.x += 0.3;
                character.stride = (character.stride + if is_clear { stride_change } else { 0.0 }).rem_euclid(1.0);
            }
            track.play(&mut sim, 0.01, CharacterInput { jump: tick == 30, ..FORWARD });
        }
        track.play(&mut sim, 2.0, CharacterInput::default());
        let [server, player, watcher] = &track.sounds;
        assert!(server.contains("JT") && server.len() >= 5 && sim[guest].prediction().corrections == 1, "{server}");
        assert_eq!([player, watcher], [server; 2], "after {ticks_before} ticks, by {stride_change}");
    }
}

#[test]
fn a_game_adds_predicted_stamina_without_copying_the_character() {
    let (mut sim, guest, mut track) = Track::start(Link::rough());
    let speeds = [(1.5, true), (1.5, true), (1.5, false), (1.0, true)].map(|(seconds, run)| {
        track.play(&mut sim, seconds, CharacterInput { forward: -1.0, run, ..FORWARD });
        sim[guest].predicted::<Athlete>(track.body).unwrap().character.velocity.z
    });
    assert_eq!((speeds, sim[guest].prediction().corrections), ([8.0, 5.0, 5.0, 8.0], 0));
}

#[test]
fn commands_teleport_launch_and_make_a_ghost_with_no_correction() {
    let (mut sim, guest, mut track) = Track::start(Link::rough());
    let up_and_ahead = CharacterInput { look: Some(Look { yaw_deg: 0.0, pitch_deg: 30.0 }), ..FORWARD };
    let mut obey = |command, input| {
        sim.server.command(track.body, &command).unwrap();
        track.play(&mut sim, 2.0, input);
        track.play(&mut sim, 2.0, CharacterInput::default());
        assert_eq!(sim[guest].predicted(track.body), Some(track.athlete.clone()));
        (track.athlete.character.position, std::mem::take(&mut track.sounds))
    };
    let near_wall = DVec3::Z * -38.0;
    assert_eq!(obey(CharacterCommand::Teleport(near_wall), CharacterInput::default()).0, near_wall);
    assert_eq!(obey(CharacterCommand::Impulse(DVec3::Y * 12.0), CharacterInput::default()).1, ["T", "T", "T"]);
    let (position, sounds) = obey(CharacterCommand::SetMode(Mode::Ghost), up_and_ahead);
    assert!(position.z < WALL_Z - 15.0 && position.y > 10.0 && sounds[0].is_empty(), "{position}");
    assert_eq!(sim[guest].prediction().corrections, 0);
}

#[test]
fn a_headless_server_hits_the_legs_where_the_stride_has_them_and_never_a_ghost() {
    let mut server = Server::new(Protocol::new().predicted::<Character>(), ServerConfig::default()).unwrap();
    let entity = server.spawn().unwrap();
    let mut part_at = |character: Character, [y, z]: [f64; 2]| {
        server.set(entity, &character).unwrap();
        let ray = Ray { origin: [5.0, y, z].into(), direction: [-1.0, 0.0, 0.0], length: 10.0 };
        server.scene().cast_ray::<Character>(ray).first().map(|hit| hit.part)
    };
    let striding = |stride| Character { stride, velocity: DVec3::NEG_Z * 5.0, ..standing() };
    let foot_ahead = [0.25, 0.5, 0.75].map(|stride| part_at(striding(stride), [0.1, -0.4]));
    assert_eq!(foot_ahead, [Some(BodyPart::LeftLeg), None, Some(BodyPart::RightLeg)]);
    let (crouching, ghost) =
        (Character { is_crouching: true, ..standing() }, Character { mode: Mode::Ghost, ..standing() });
    let at_head_height = [standing(), crouching, ghost].map(|character| part_at(character, [1.7, 0.0]));
    assert_eq!(at_head_height, [Some(BodyPart::Head), None, None]);
}
