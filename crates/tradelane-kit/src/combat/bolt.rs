//! A projectile.

use std::time::Duration;

use glam::DVec3;
use tradelane::{ClientId, NetId, Pose, Posed, Predicted, Protocol, Replicate, Server, Step, Tick};

use super::first_hit;
use super::guns::Fire;
use crate::ship::Space;

const MUZZLE_M_PER_S: f64 = 500.0;
const LIFETIME: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shooter {
    pub ship: NetId,
    /// The player who fired, and how far behind that player draws other ships.
    pub player: Option<(ClientId, Duration)>,
    pub fired_on: Tick,
}

/// What a ship's launcher fires. It flies straight for 3 s, at 500 m/s more than the ship. Its shooter predicts it from
/// the moment of firing. Register it with `Protocol::predicted::<Bolt>()`.
#[doc(alias("projectile", "bullet"))]
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Bolt {
    /// In the world.
    #[replicate(step = 0.01, rate = velocity)]
    pub position: DVec3,
    /// In metres a second.
    #[replicate(step = 0.01)]
    pub velocity: DVec3,
    #[replicate(skip)]
    shooter: Option<Shooter>,
}

/// How a bolt ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strike {
    /// On a ship or a character.
    Hit(NetId),
    /// On the scenery, or with its time up.
    Spent,
}

impl Bolt {
    pub(super) fn new(fire: &Fire, shooter: Option<Shooter>) -> Self {
        Self {
            position: fire.from,
            velocity: fire.velocity + fire.towards.normalize_or_zero() * MUZZLE_M_PER_S,
            shooter,
        }
    }

    /// Whether the bolt has ended. Call this on the server, after the bolt's step. Hits are lag-compensated: a bolt
    /// hits what its shooter sees it hit.
    pub fn strike(&self, server: &Server, space: &Space) -> Option<Strike> {
        let (tick, rate) = (server.tick(), server.tick_rate());
        let Some(shooter) = self.shooter.filter(|shooter| tick.since(shooter.fired_on) < rate.ticks_in(LIFETIME))
        else {
            return Some(Strike::Spent);
        };
        let scene = match shooter.player.filter(|&(client, _)| server.player(client).is_some()) {
            Some((client, delay)) => server.rewind_by(client, delay),
            None => server.scene(),
        };
        let way = self.velocity * rate.interval().as_secs_f64();
        let hit = first_hit(self.position - way, way, scene.without(shooter.ship), space)?;
        Some(hit.map_or(Strike::Spent, Strike::Hit))
    }
}

impl Posed for Bolt {
    fn pose(&self) -> Pose {
        Pose { velocity: self.velocity, ..Pose::at(self.position) }
    }
}

impl Predicted for Bolt {
    type Input = ();
    type Context = ();

    fn step(&mut self, (): &(), step: &mut Step<()>) {
        self.position += self.velocity * step.delta.as_secs_f64();
    }

    fn declare(protocol: Protocol) -> Protocol {
        protocol.posed::<Self>()
    }
}
