//! A ball game for two teams, on Bevy, avian and Tradelane's Bevy plugin. These are its rules, which need no window.

use avian2d::prelude::*;
use bevy::prelude::*;
use tradelane::Replicate;
use tradelane_avian::PredictedPhysics2d;
use tradelane_bevy::*;

/// Half of the pitch's length and width, in metres.
pub const PITCH: Vec2 = Vec2::new(12.0, 7.0);
/// Half of a goal's width.
pub const GOAL: f32 = 2.5;
/// The size of a player.
pub const STRIKER_RADIUS: f32 = 0.6;
/// The size of the ball.
pub const BALL_RADIUS: f32 = 0.45;
/// The goals that win a match.
pub const GOALS_TO_WIN: u8 = 3;
/// The most players in a team.
pub const TEAM_SIZE: usize = 3;
const ACCELERATION: f32 = 22.0;

/// Where the match is. Clients follow the server's.
#[derive(States, Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Match {
    /// Players pick their teams.
    #[default]
    Lobby,
    /// The ball is in play.
    Playing,
    /// A team has won.
    Over,
}

/// Red defends the left goal.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Team {
    /// It plays to the right.
    Red,
    /// It plays to the left.
    Blue,
}

/// The goals of Red and of Blue.
#[derive(Resource, Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Score(pub [u8; 2]);

/// A player's team, or `None` for a spectator. As a request it picks one, and the reply is why that was refused.
#[derive(Component, Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Side(pub Option<Team>);

impl Rpc for Side {
    type Reply = Option<String>;
}

/// Asks to start the match, or to go back to the lobby after one.
#[derive(Replicate, Clone)]
pub struct Proceed;

/// The way that a player wants to go.
#[derive(Replicate, Clone, Default)]
pub struct Stick(#[replicate(step = 0.01, min = -1, max = 1)] pub Vec2);

/// A player on the pitch. Every client predicts all of them.
#[derive(Component, Replicate, Clone, Copy)]
#[require(RigidBody::Dynamic, Collider::circle(STRIKER_RADIUS), LinearDamping(3.0), LockedAxes::ROTATION_LOCKED)]
#[require(Controls<Stick>, TickInput<Stick>, Predict)]
pub struct Striker(pub Team);

/// The ball.
#[derive(Component, Replicate)]
#[require(RigidBody::Dynamic, Collider::circle(BALL_RADIUS), ColliderDensity(0.4), Restitution::new(0.8))]
#[require(LinearDamping(0.7), AngularDamping(2.0), Predict)]
pub struct Ball;

/// On the server, where a body starts after each goal.
#[derive(Component)]
struct Kickoff(Vec2);

/// The same on a server and on a client.
pub struct Rules {
    /// Whether clients are told each other's inputs.
    pub relays_inputs: bool,
}

impl Plugin for Rules {
    fn build(&self, app: &mut App) {
        app.add_plugins((TradelanePlugin::default(), PhysicsPlugins::new(PostSimulate), PredictedPhysics2d));
        app.insert_resource(Time::<Fixed>::from_hz(60.0));
        app.insert_resource(Gravity::ZERO).init_resource::<Score>().init_state::<Match>();
        app.replicate_state::<Match>().replicate_resource::<Score>().rpc::<Side>().client_event::<Proceed>();
        app.replicate::<Name>().replicate::<Side>().replicate::<Striker>().replicate::<Ball>().input::<Stick>();
        if self.relays_inputs {
            app.relay_input::<Stick>();
        }
        app.add_observer(welcome).add_observer(pick_side).add_observer(proceed).add_observer(take_off_the_pitch);
        app.add_systems(Startup, build_walls)
            .add_systems(OnEnter(Match::Playing), line_up.run_if(has_authority))
            .add_systems(Simulate, run)
            .add_systems(FixedUpdate, referee.run_if(has_authority).run_if(in_state(Match::Playing)));
    }
}

/// The place and the size of each wall. The corners are cut off, so that the ball cannot be trapped in one.
pub fn walls() -> impl Iterator<Item = (Transform, Vec2)> {
    let (side, depth) = (PITCH.y - GOAL, 2.0);
    let quarter = [
        (Vec2::new(PITCH.x / 2.0 + depth, PITCH.y + 0.5), 0.0, Vec2::new(PITCH.x + 2.0 * depth, 1.0)),
        (Vec2::new(PITCH.x + depth, GOAL + side / 2.0), 0.0, Vec2::new(2.0 * depth, side)),
        (Vec2::new(PITCH.x + 1.5 * depth, GOAL / 2.0), 0.0, Vec2::new(depth, GOAL)),
        (PITCH - 0.55, -std::f32::consts::FRAC_PI_4, Vec2::new(4.5, 2.0)),
    ];
    let mirrors = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]].map(Vec2::from);
    mirrors.into_iter().flat_map(move |mirror| {
        quarter.map(|(centre, angle, size)| {
            let turn = Quat::from_rotation_z(angle * mirror.x * mirror.y);
            (Transform::from_translation((centre * mirror).extend(0.0)).with_rotation(turn), size)
        })
    })
}

fn build_walls(mut commands: Commands) {
    for (place, size) in walls() {
        commands.spawn((RigidBody::Static, Collider::rectangle(size.x, size.y), Restitution::new(0.8), place));
    }
}

fn welcome(joined: On<Add, PlayerCharacter>, owners: Query<&Owner>, server: Res<NetServer>, mut commands: Commands) {
    if let Some(player) = owners.get(joined.entity).ok().and_then(|owner| server.player(owner.0)) {
        commands.entity(joined.entity).insert((Name::new(player.name().to_owned()), Side(None)));
    }
}

fn pick_side(
    called: On<Called<Side>>,
    (state, players): (Res<State<Match>>, Res<Connections>),
    sides: Query<&Side>,
    mut commands: Commands,
) {
    let is_full =
        called.request.0.is_some() && sides.iter().filter(|&side| *side == called.request).count() >= TEAM_SIZE;
    let refusal = match players.character(called.client) {
        _ if *state != Match::Lobby => Some("A match is on."),
        Some(player) if !is_full => {
            commands.entity(player).insert(called.request);
            None
        }
        _ => Some("That team is full."),
    };
    commands.reply(called.responder, refusal.map(String::from));
}

/// Anyone in a team may.
fn proceed(
    asked: On<FromClient<Proceed>>,
    (state, mut next): (Res<State<Match>>, ResMut<NextState<Match>>),
    sides: Query<(&Owner, &Side)>,
) {
    match state.get() {
        Match::Lobby if sides.iter().any(|(owner, side)| owner.0 == asked.client && side.0.is_some()) => {
            next.set(Match::Playing)
        }
        Match::Over => next.set(Match::Lobby),
        _ => {}
    }
}

fn line_up(mut commands: Commands, mut score: ResMut<Score>, players: Query<(&Owner, &Side)>) {
    let body = |at: Vec2| {
        (Replicated, Kickoff(at), Transform::from_translation(at.extend(0.0)), DespawnOnExit(Match::Playing))
    };
    *score = Score::default();
    commands.spawn((Ball, body(Vec2::ZERO)));
    for (team, x) in [(Team::Red, -5.0), (Team::Blue, 5.0)] {
        for ((&owner, _), y) in players.iter().filter(|(_, side)| side.0 == Some(team)).zip([0.0, 3.0, -3.0]) {
            commands.spawn((Striker(team), owner, body(Vec2::new(x, y))));
        }
    }
}

fn take_off_the_pitch(
    left: On<Leaving>,
    owners: Query<&Owner>,
    strikers: Query<(Entity, &Owner), With<Striker>>,
    mut commands: Commands,
) {
    for (striker, _) in strikers.iter().filter(|&(_, owner)| owners.get(left.entity) == Ok(owner)) {
        commands.entity(striker).despawn();
    }
}

fn run(time: Res<Time>, mut strikers: Query<(&mut LinearVelocity, &TickInput<Stick>), With<Simulated>>) {
    for (mut velocity, TickInput(Stick(way))) in &mut strikers {
        velocity.0 += way.clamp_length_max(1.0) * ACCELERATION * time.delta_secs();
    }
}

fn referee(
    mut commands: Commands,
    (mut score, mut next): (ResMut<Score>, ResMut<NextState<Match>>),
    mut bodies: Query<(Entity, &Kickoff, &mut Position, &mut LinearVelocity, Has<Ball>)>,
) {
    let in_goal = bodies.iter().find(|(_, _, at, _, is_ball)| *is_ball && at.x.abs() > PITCH.x);
    let Some(scorer) = in_goal.map(|(_, _, at, ..)| if at.x > 0.0 { Team::Red } else { Team::Blue }) else { return };
    score.0[scorer as usize] += 1;
    if score.0[scorer as usize] == GOALS_TO_WIN {
        next.set(Match::Over);
    }
    for (entity, kickoff, mut position, mut velocity, _) in &mut bodies {
        (position.0, velocity.0) = (kickoff.0, Vec2::ZERO);
        commands.mark_teleport(entity);
    }
}
