//! Cosmetic effects and debug overlays that the server sends. None of them affects gameplay.

use tradelane::{ClientId, Hitbox, Posed, Position, Replicate, Scene, Volume};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, Ship, Weapon};

const MAX_REWOUND_BODIES: usize = 4;
/// A body further than this from a shot's line is not shown as a near miss.
const NEAR_MISS_M: f64 = 15.0;
/// A body this far behind a shot's start, like the pilot of the ship that fires, is not shown as a near miss.
const BEHIND_M: f64 = 2.5;

/// A particle effect for something that has broken. Its entity is torn away, so each nearby client simulates the
/// particles locally.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "server", derive(bevy_ecs::component::Component))]
pub enum Burst {
    /// A block was broken.
    Rubble {
        /// The name of the block's type.
        #[replicate(max_len = 32)]
        block: String,
        /// The player who dug the block, whose client has already shown the effect.
        digger: Option<ClientId>,
    },
    /// A bolt ended.
    #[default]
    Sparks,
    /// A ship was destroyed.
    Wreck,
}

/// Event: another player's ship fired. The event's target is that ship.
#[derive(Replicate, Clone, Copy)]
pub struct Shot {
    pub weapon: Weapon,
    #[replicate(step = 0.001)]
    pub towards: DVec3,
}

/// Event: another player's character used its hands. The event's target is that character.
#[derive(Replicate, Clone, Copy)]
pub struct Swung;

/// Event: this player's blow or shot did damage.
#[derive(Replicate, Clone, Copy)]
pub struct Scored;

/// Event: the ship that this player was aboard, or that was this player's, has been destroyed. The text follows "the ship".
#[derive(Replicate, Clone)]
pub struct Wrecked(pub String);

/// Client event: turns [`Rewound`] events on or off for this player.
#[derive(Replicate, Clone, Copy)]
pub struct WatchRewinds(pub bool);

/// Event: the hitboxes that lag compensation tested this player's blow or shot against.
#[derive(Replicate, Clone)]
pub struct Rewound(pub Vec<Capsule>);

/// A part of a hitbox, in world coordinates. A sphere has two equal ends.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Capsule {
    /// The ends of the capsule's axis.
    #[replicate(step = 0.001)]
    pub ends: [DVec3; 2],
    /// The radius around the axis.
    #[replicate(step = 0.001)]
    pub radius_m: f64,
}

impl Capsule {
    /// Converts a hitbox's spheres and capsules, and skips other shapes.
    pub(crate) fn all<P>(parts: impl IntoIterator<Item = (P, Volume)>) -> impl Iterator<Item = Self> {
        let point = |Position(parts)| DVec3::from(parts);
        parts.into_iter().filter_map(move |(_, volume)| match volume {
            Volume::Ball { centre, radius } => Some(Self { ends: [point(centre); 2], radius_m: radius }),
            Volume::Capsule { ends, radius } => Some(Self { ends: ends.map(point), radius_m: radius }),
            _ => None,
        })
    }

    /// The hitboxes of the few bodies that are nearest to the line from `from` along `way`.
    pub(crate) fn along(from: DVec3, way: DVec3, scene: Scene) -> Vec<Self> {
        let mut bodies: Vec<_> =
            near_line::<Character>(from, way, scene).chain(near_line::<Ship>(from, way, scene)).collect();
        bodies.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        bodies.into_iter().take(MAX_REWOUND_BODIES).flat_map(|(_, parts)| parts).collect()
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
