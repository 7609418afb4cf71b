//! A spaceship: its state, its input, its commands and its events.

mod autopilot;
mod contact;
mod dock;
mod flight;
mod handling;
mod hitbox;
mod lane;

pub use contact::Rebound;
pub use dock::{Berth, Station};
use glam::{DQuat, DVec3};
pub use handling::{Handling, Space};
pub use hitbox::ShipPart;
pub use lane::{LaneTrip, TradeLane};
use tradelane::{NetId, Pose, Posed, Predicted, Protocol, Replicate, Step};

/// What is moving a ship. Each mode follows from the ship's state, so flight goes on when a player's inputs stop.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Flight {
    /// The pilot's inputs.
    #[default]
    Free,
    /// A trade lane, which carries it through everything to the far gate.
    InLane(LaneTrip),
    /// The parent station, which draws the ship in to a berth.
    Docking(Berth),
    /// Nothing: it is at a berth of its parent's.
    Docked(Berth),
}

/// A ship's predicted state. Register it with `Protocol::predicted::<Ship>()`. Its nose is −z, and its top is y.
///
/// A ship is a rigid ball to scenery and to other ships, and has a hull and wings to shots.
#[doc(alias("spaceship", "vehicle"))]
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Ship {
    /// In the world, or once it docks, in its station's axes.
    pub pose: Pose,
    /// What is moving it.
    pub flight: Flight,
    /// The cruise drive's charge, from 0. The ship cruises from 1 up, and charge beyond 1 bridges a gap in the inputs.
    #[replicate(step = 1.0 / 16.0, owner_step = 1.0 / 4096.0, min = 0, max = 1.5, threshold = 0.25)]
    pub charge: f32,
    /// The ship that it has just bounced off.
    #[replicate(to = owner)]
    pub rebound: Option<Rebound>,
    /// The share by which it is faster than its [`Handling`] and its lanes say, up to [`Ship::MAX_SPEED_BONUS`].
    #[replicate(to = owner, step = 1.0 / 64.0, min = 0, max = 0.5)]
    pub speed_bonus: f32,
}

/// What a pilot asks of a ship in one tick. The default brakes to a stop.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct ShipInput {
    /// From −1, nose down, to 1.
    #[replicate(step = 1.0 / 64.0, min = -1, max = 1)]
    pub pitch: f32,
    /// From −1, nose to the right, to 1.
    #[replicate(step = 1.0 / 64.0, min = -1, max = 1)]
    pub yaw: f32,
    /// From −1, right wing down, to 1.
    #[replicate(step = 1.0 / 64.0, min = -1, max = 1)]
    pub roll: f32,
    /// The share of its usual speed to fly at, from −0.25 to 1.
    #[replicate(step = 1.0 / 64.0, min = -0.25, max = 1)]
    pub throttle: f32,
    /// Strafes, from −1, to the left, to 1.
    #[replicate(step = 1.0 / 32.0, min = -1, max = 1)]
    pub right: f32,
    /// Strafes, from −1, down, to 1.
    #[replicate(step = 1.0 / 32.0, min = -1, max = 1)]
    pub up: f32,
    /// Flies faster while it is held, whatever the throttle.
    pub thrust: bool,
    /// Charges the cruise drive while it is held, and then cruises.
    pub cruise: bool,
    /// While it is held, enters a lane whose gate the ship is in and faces through.
    pub take_lane: bool,
}

/// What the server can [command](tradelane::Server::command) a ship to do.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ShipCommand {
    /// Puts it at rest in the world, in free flight.
    Teleport {
        /// Where.
        #[replicate(step = 0.001)]
        position: DVec3,
        /// Which way round.
        #[replicate(degrees = 0.01)]
        rotation: DQuat,
    },
    /// Adds to its velocity, in free flight.
    Impulse(#[replicate(step = 0.01)] DVec3),
    /// Attaches it to a posed entity, which may be moving, and brings it straight to a berth there.
    Dock {
        /// A station, or a carrier.
        station: NetId,
        /// The berth, in the station's axes.
        berth: Berth,
    },
    /// Sends it off the way that it faces, if it is docking or docked. A ship also launches when its station is
    /// despawned.
    Launch,
    /// Drops it out of any lane that it is in, at its usual speed.
    LeaveLane,
    /// Sets [`Ship::speed_bonus`].
    SetSpeedBonus(#[replicate(step = 1.0 / 64.0, min = 0, max = 0.5)] f32),
}

/// The event of a ship hitting scenery or another ship. A game takes damage from it, on the server.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Bumped {
    /// How fast the two were closing.
    #[replicate(step = 0.5, min = 0)]
    pub speed_m_per_s: f32,
}

impl Ship {
    /// The radius of the ball that a ship collides as.
    pub const RADIUS_M: f64 = 4.0;

    /// The greatest [`speed_bonus`](Self::speed_bonus).
    pub const MAX_SPEED_BONUS: f32 = 0.5;

    /// In free flight at a pose.
    pub fn at(pose: Pose) -> Self {
        Self { pose, ..Self::default() }
    }

    /// The unit vector along its nose.
    pub fn ahead(&self) -> DVec3 {
        self.pose.rotation * DVec3::NEG_Z
    }

    /// Whether its cruise drive has charged.
    pub fn is_cruising(&self) -> bool {
        self.charge >= 1.0
    }

    fn speed_factor(&self) -> f64 {
        1.0 + f64::from(self.speed_bonus)
    }

    /// Takes on another state of flight, and keeps what is the ship's own.
    fn continue_as(&mut self, next: Self) {
        *self = Self { speed_bonus: self.speed_bonus, ..next };
    }

    fn apply_command(&mut self, command: ShipCommand, step: &mut Step<Space>) {
        match command {
            ShipCommand::Teleport { position, rotation } => {
                self.continue_as(Self::at(Pose { rotation, ..Pose::at(position) }));
                step.mark_teleport();
            }
            ShipCommand::Impulse(change) if self.flight == Flight::Free => self.pose.velocity += change,
            ShipCommand::Impulse(_) => {}
            ShipCommand::Dock { station, berth } => self.begin_docking(station, berth, step),
            ShipCommand::Launch => self.launch(step),
            ShipCommand::LeaveLane => self.leave_lane(&step.context.handling),
            ShipCommand::SetSpeedBonus(bonus) => self.speed_bonus = bonus,
        }
    }
}

impl Posed for Ship {
    fn pose(&self) -> Pose {
        self.pose
    }
}

impl Predicted for Ship {
    type Input = ShipInput;
    type Context = Space;

    fn step(&mut self, input: &ShipInput, step: &mut Step<Space>) {
        step.commands().for_each(|&command| self.apply_command(command, step));
        if self.pose.parent.0.is_some_and(|station| step.others.pose(station).is_none()) {
            self.launch(step);
        }
        let (Space { lanes, handling, .. }, seconds) = (step.context, step.delta.as_secs_f64());
        if let Some(trip) =
            (self.flight == Flight::Free && input.take_lane).then(|| self.trip_from_here(lanes)).flatten()
        {
            (self.flight, self.charge) = (Flight::InLane(trip), 0.0);
        }
        match self.flight {
            Flight::Free => {
                let contacts = self.bounce_off_ships(step);
                self.fly(input, handling, seconds);
                contacts.into_iter().for_each(|contact| self.resolve_resting_contact(contact));
                self.move_and_bounce(step);
            }
            Flight::InLane(trip) => self.ride_lane(trip, step.context, seconds),
            Flight::Docking(berth) => self.approach(berth, handling, seconds),
            Flight::Docked(berth) => (self.pose.position, self.pose.rotation) = (berth.position, berth.rotation),
        }
    }

    fn declare(protocol: Protocol) -> Protocol {
        protocol.posed::<Self>().command::<ShipCommand>().delayed_server_event::<Bumped>()
    }
}
