//! The one path by which a character attacks, uses an item or interacts.

use std::time::Duration;

use glam::DVec3;
use tradelane::{Action, Hertz, NetId, Posed, Ray, Replicate, Request, Scene, Server, Tick};

use crate::character::{BodyPart, Character, Mode};
use crate::collision::Scenery;

/// How far a client's predicted eye may be from the server's, as before a correction.
const EYE_TOLERANCE_M: f64 = 2.0;
/// Added to the tolerance for each second that the action is late.
const EYE_TOLERANCE_M_PER_S: f64 = 10.0;

/// What a player does with its hands. The game decides each verb's effect, for each item and target.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verb {
    /// Hits or digs.
    Attack,
    /// Uses the held item, as in placing a block.
    Apply,
    /// Works the target, as in opening a chest.
    Interact,
}

/// The action of a character's hands. It can also be a field of a game's own action.
#[doc(alias("interact", "melee"))]
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Use {
    /// What the hands do.
    pub verb: Verb,
    /// The character's eye, in the world.
    #[replicate(step = 0.001)]
    pub from: DVec3,
    /// The aim, of any length.
    #[replicate(step = 0.0001)]
    pub towards: DVec3,
}

impl Action for Use {}

/// The reach and cooldown of a verb, for the held item or a bare hand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grip {
    /// Measured from the eye.
    pub reach_m: f64,
    /// The least time until the next use of the verb.
    pub cooldown: Duration,
}

/// What a use meets first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    /// Another character.
    Body(NetId, BodyPart),
    /// A point that is a centimetre within the scenery.
    Scenery(DVec3),
    /// Nothing within reach.
    Nothing,
}

/// Why a use is refused. Converts into a `String`, as the reason to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Misuse {
    /// The character is dead, or seated.
    #[error("the character cannot use its hands now")]
    Unable,
    /// The verb's cooldown is not over.
    #[error("the hands are not ready")]
    TooSoon,
    /// The use is not from where the character was.
    #[error("the use did not come from the character")]
    Astray,
}

impl From<Misuse> for String {
    fn from(misuse: Misuse) -> Self {
        misuse.to_string()
    }
}

fn eye_in_world(character: &Character, scene: Scene) -> Option<DVec3> {
    Some(scene.in_world(&character.pose())?.point(character.eye() - character.position))
}

impl Use {
    /// A use aimed where a character looks. On a client, pass the predicted character and the drawn scene. `None` while
    /// the character's parent is missing from the scene.
    pub fn new(verb: Verb, character: &Character, scene: Scene) -> Option<Self> {
        let to_world = scene.in_world(&character.pose())?.rotation * character.pose().rotation.conjugate();
        Some(Self { verb, from: eye_in_world(character, scene)?, towards: to_world * character.look.direction() })
    }

    /// What the use hits first. `scene` must leave out the character itself.
    pub fn aim(&self, reach_m: f64, scene: Scene, scenery: &dyn Scenery) -> Aim {
        let way = self.towards.normalize_or_zero() * reach_m;
        let touch = scenery.sweep(0.0, self.from, way);
        let free_m = touch.map_or(reach_m, |touch| touch.fraction * reach_m);
        match (scene.cast_ray::<Character>(Ray::new(self.from, way, free_m)).first(), touch) {
            (Some(hit), _) => Aim::Body(hit.entity, hit.part),
            (None, Some(touch)) => Aim::Scenery(self.from + way * touch.fraction - DVec3::from(touch.normal) * 0.01),
            (None, None) => Aim::Nothing,
        }
    }
}

/// When a character's hands are ready for each verb. The server keeps one for each character, and a client one to pace
/// itself.
#[doc(alias = "cooldown")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct Hands {
    ready_on: [Tick; 3],
}

impl Hands {
    /// Starts a verb's cooldown, and returns true, if it is ready.
    pub fn begin(&mut self, verb: Verb, grip: Grip, tick: Tick, tick_rate: Hertz) -> bool {
        let ready_on = &mut self.ready_on[verb as usize];
        (*ready_on <= tick).then(|| *ready_on = tick + tick_rate.ticks_in(grip.cooldown).max(1)).is_some()
    }

    /// Validates a player's use, and aims it with lag compensation: at the characters as that player saw them.
    #[doc(alias("validate", "lag compensation"))]
    pub fn judge(
        &mut self,
        (request, using): (&Request, &Use),
        (character, grip): (&Character, Grip),
        server: &Server,
        scenery: &dyn Scenery,
    ) -> Result<Aim, Misuse> {
        let (rate, scene) = (server.tick_rate(), server.rewind(request));
        let (used_on, late) = crate::late_actions::effective_tick(request, server);
        matches!(character.mode, Mode::Walking | Mode::Ghost).then_some(()).ok_or(Misuse::Unable)?;
        let tolerance_m = EYE_TOLERANCE_M + EYE_TOLERANCE_M_PER_S * late.as_secs_f64();
        eye_in_world(character, scene).filter(|eye| eye.distance(using.from) <= tolerance_m).ok_or(Misuse::Astray)?;
        self.begin(using.verb, grip, used_on, rate).then_some(()).ok_or(Misuse::TooSoon)?;
        Ok(using.aim(grip.reach_m, scene.without(request.body()), scenery))
    }
}
