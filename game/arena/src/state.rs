//! All that travels between the server and its clients.

use tradelane::{Action, As, Hertz, Protocol, Replicate, ServerConfig};

use crate::Vec2;

/// How often both sides run [`physics::tick`](crate::physics::tick).
pub const TICK_RATE: Hertz = Hertz::new(60);
/// The most players at once, bots included.
pub const MAX_PLAYERS: usize = 8;
/// The hits that a player can take.
pub const FULL_HEALTH: u8 = 4;

/// What a server and its clients must agree on.
pub fn protocol() -> Protocol {
    Protocol::new()
        .module("tradelane-arena", env!("CARGO_PKG_VERSION"))
        .interpolated::<Player>()
        .interpolated::<Crate>()
        .component::<Standing>()
        .input::<Controls>()
        .command::<Teleport>()
        .action::<Shot>()
        .delayed_server_event::<Tracer>()
}

/// The server's settings.
pub fn server_config() -> ServerConfig {
    ServerConfig { tick_rate: TICK_RATE, max_players: MAX_PLAYERS, ..Default::default() }
}

/// A player's body.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Player {
    /// The centre of the body.
    #[replicate(with = As<[f32; 2]>, step = 0.001, rate = velocity)]
    pub position: Vec2,
    /// In metres a second.
    #[replicate(with = As<[f32; 2]>, step = 0.001, threshold = 1.5)]
    pub velocity: Vec2,
    /// The player's last input, which other clients assume continues. A late input is soon replaced, so this field
    /// never causes a correction.
    #[replicate(threshold = 360)]
    pub controls: Controls,
}

/// A box to push and to hide behind.
///
/// Every client predicts it and none owns it, so all are sent it at full precision: it has no `owner_step`.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Crate {
    /// The centre of the crate.
    #[replicate(with = As<[f32; 2]>, step = 0.001, rate = velocity)]
    pub position: Vec2,
    /// In metres a second.
    #[replicate(with = As<[f32; 2]>, step = 0.001, threshold = 1.5)]
    pub velocity: Vec2,
    /// The crate's rotation.
    #[replicate(step = 0.01, wrap = 360, threshold = 5)]
    pub angle_deg: f32,
    /// The crate's angular velocity.
    #[replicate(step = 0.1, threshold = 90)]
    pub spin_deg_per_s: f32,
}

/// What the server alone decides about a player.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Standing {
    /// The name given at login.
    #[replicate(initial)]
    pub name: String,
    /// From [`FULL_HEALTH`] down to 1.
    pub health: u8,
    /// How many other players this player has killed.
    pub score: u32,
    /// Whether the player has just respawned, and takes no damage.
    pub is_shielded: bool,
}

/// A player's input for one tick. The engine holds each field to its range, and turns a NaN into zero.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    /// Where to walk, at full speed if its length is 1 or more.
    #[replicate(with = As<[f32; 2]>, step = 0.01, min = -1, max = 1)]
    pub walk: Vec2,
    /// Where the gun points.
    #[replicate(step = 1, wrap = 360)]
    pub aim_deg: f32,
}

/// The server's command to put a player elsewhere.
#[derive(Replicate, Clone, Copy, Debug)]
pub struct Teleport {
    /// The destination.
    #[replicate(with = As<[f32; 2]>, step = 0.001)]
    pub to: Vec2,
}

/// A player's claim to have fired.
#[derive(Replicate, Clone, Copy, Debug)]
pub struct Shot {
    /// Where the shooter drew itself.
    #[replicate(with = As<[f32; 2]>, step = 0.001, min = -100, max = 100)]
    pub from: Vec2,
    /// The direction of the shot.
    #[replicate(step = 0.01, wrap = 360)]
    pub aim_deg: f32,
}

// A shot predicts no state: only the server takes health away.
impl Action for Shot {}

/// The line that a shot took.
#[derive(Replicate, Clone, Copy, Debug)]
pub struct Tracer {
    /// Where the shot started.
    #[replicate(with = As<[f32; 2]>, step = 0.01)]
    pub from: Vec2,
    /// Where the shot ended.
    #[replicate(with = As<[f32; 2]>, step = 0.01)]
    pub to: Vec2,
    /// Whether the shot hit a player.
    pub is_hit: bool,
}
