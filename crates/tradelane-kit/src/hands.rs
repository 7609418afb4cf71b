//! The one path by which a character attacks, uses an item or interacts.

use std::time::Duration;

use glam::DVec3;
use tradelane::{Action, Hertz, NetId, Posed, Ray, Replicate, Request, Scene, Server, Tick};

use crate::character::{BodyPart, Character, Mode};
use crate::collision::Scenery;

/// How far off a client's idea of its own eye may be, as before a correction.
const SLACK_M: f64 = 2.0;
const SLACK_M_PER_S: f64 = 10.0;

/// What a player does with its hands. The game says what each comes to, for each item and target.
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
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Use {
    /// What they do.
    pub verb: Verb,
    /// Its eye, in the world.
    #[replicate(step = 0.001)]
    pub from: DVec3,
    /// The aim, of any length.
    #[replicate(step = 0.0001)]
    pub towards: DVec3,
}

impl Action for Use {}

/// How the held item, or a bare hand, does a verb.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grip {
    /// From the eye.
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

/// Why a use is refused. It converts into the reason to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Misuse {
    /// It is dead, or seated.
    #[error("the character cannot use its hands now")]
    Unable,
    /// The verb's cooldown is not over.
    #[error("the hands are not ready")]
    TooSoon,
    /// It is not from where the character was.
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
    /// Where a character looks. On a client, give it the predicted one and the drawn scene. `None` while what it rides is
    /// not there.
    pub fn new(verb: Verb, character: &Character, scene: Scene) -> Option<Self> {
        let to_world = scene.in_world(&character.pose())?.rotation * character.pose().rotation.conjugate();
        Some(Self { verb, from: eye_in_world(character, scene)?, towards: to_world * character.look.direction() })
    }

    /// What it meets in a scene that is without the character itself.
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

/// When a character's hands are ready for each verb. The server keeps one for each, and a client one to pace itself.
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

    /// Checks a player's use, and aims it at the characters as that player saw them.
    pub fn judge(
        &mut self,
        (request, using): (&Request, &Use),
        (character, grip): (&Character, Grip),
        server: &Server,
        scenery: &dyn Scenery,
    ) -> Result<Aim, Misuse> {
        let (rate, scene) = (server.tick_rate(), server.rewind(request));
        let (used_on, late) = crate::lateness::done_on(request, server);
        matches!(character.mode, Mode::Walking | Mode::Ghost).then_some(()).ok_or(Misuse::Unable)?;
        let slack_m = SLACK_M + SLACK_M_PER_S * late.as_secs_f64();
        eye_in_world(character, scene).filter(|eye| eye.distance(using.from) <= slack_m).ok_or(Misuse::Astray)?;
        self.begin(using.verb, grip, used_on, rate).then_some(()).ok_or(Misuse::TooSoon)?;
        Ok(using.aim(grip.reach_m, scene.without(request.body()), scenery))
    }
}
