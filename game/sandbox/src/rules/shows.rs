//! What the server sends only to be seen. Nothing in the game follows from it.

use tradelane::{ClientId, Hitbox, Posed, Position, Replicate, Scene, Volume};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, Ship, Weapon};

const MOST_REWOUND_BODIES: usize = 4;
/// A body further than this from a shot's line is no near miss.
const NEAR_MISS_M: f64 = 15.0;
/// Nor is one this far behind its start, like the pilot of the ship that fires.
const BEHIND_M: f64 = 2.5;

/// Something that has broken. Its entity is torn away, so each client that is near makes particles of its own.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
pub enum Burst {
    /// A block.
    Rubble {
        /// Its name.
        #[replicate(max_len = 32)]
        block: String,
        /// The player who has shown it already.
        digger: Option<ClientId>,
    },
    /// A bolt.
    #[default]
    Sparks,
    /// A ship.
    Wreck,
}

/// The event of another's ship firing, aimed at that ship.
#[derive(Replicate, Clone, Copy)]
pub struct Shot {
    pub weapon: Weapon,
    #[replicate(step = 0.001)]
    pub towards: DVec3,
}

/// The event of another's character using its hands, aimed at that character.
#[derive(Replicate, Clone, Copy)]
pub struct Swung;

/// The event of this player's blow or shot doing damage.
#[derive(Replicate, Clone, Copy)]
pub struct Scored;

/// A player's event that asks for [`Rewound`], or for no more of it.
#[derive(Replicate, Clone, Copy)]
pub struct WatchRewinds(pub bool);

/// The event of the hitboxes that this player's blow or shot was judged against.
#[derive(Replicate, Clone)]
pub struct Rewound(pub Vec<Capsule>);

/// A part of a hitbox, in the world. A ball has both ends alike.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Capsule {
    /// The ends of its line.
    #[replicate(step = 0.001)]
    pub ends: [DVec3; 2],
    /// How far it reaches from that.
    #[replicate(step = 0.001)]
    pub radius_m: f64,
}

impl Capsule {
    /// Of a hitbox's parts.
    pub(crate) fn all<P>(parts: impl IntoIterator<Item = (P, Volume)>) -> impl Iterator<Item = Self> {
        let point = |Position(parts)| DVec3::from(parts);
        parts.into_iter().filter_map(move |(_, volume)| match volume {
            Volume::Ball { centre, radius } => Some(Self { ends: [point(centre); 2], radius_m: radius }),
            Volume::Capsule { ends, radius } => Some(Self { ends: ends.map(point), radius_m: radius }),
            _ => None,
        })
    }

    /// Of the few bodies that are nearest to the line from `from` along `way`.
    pub(crate) fn along(from: DVec3, way: DVec3, scene: Scene) -> Vec<Self> {
        let mut bodies: Vec<_> =
            near_line::<Character>(from, way, scene).chain(near_line::<Ship>(from, way, scene)).collect();
        bodies.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        bodies.into_iter().take(MOST_REWOUND_BODIES).flat_map(|(_, parts)| parts).collect()
    }
}

fn near_line<H: Hitbox + Posed>(from: DVec3, way: DVec3, scene: Scene) -> impl Iterator<Item = (f64, Vec<Capsule>)> {
    scene.near::<H>(from.into(), way.length() + NEAR_MISS_M).filter_map(move |(entity, pose)| {
        let share = ((pose.position - from).dot(way) / way.length_squared()).clamp(0.0, 1.0);
        let is_behind = (pose.position - from).dot(way.normalize_or_zero()) < -BEHIND_M;
        let off_m =
            Some(pose.position.distance(from + way * share)).filter(|&off_m| off_m < NEAR_MISS_M && !is_behind)?;
        Some((off_m, Capsule::all(scene.get::<H>(entity)?.parts(entity, &scene)).collect()))
    })
}
