//! What happens once, and is to be shown or heard.

use tradelane::{ClientNotice, Event, NetId, Status};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Bumped, ChatLine, Died, Fire, Footstep, Jumped, Landed, Ship, Sound, Weapon, first_hit};

use super::{NetSample, Session};
use crate::rules::shows::{Burst, Capsule, Rewound, Scored, Shot, Swung};

/// If no frame takes them, the oldest are dropped.
const MOST_WAITING: usize = 1024;

/// Something that happens once.
#[derive(Clone, Debug)]
pub enum Happening {
    /// A line for the chat window.
    Said(ChatLine),
    /// One of `step`, `jump`, `land`, `dig`, `place`, `open`, `hurt`, `pick_up`, `bump`, `gun` and `launcher`, or whatever
    /// else a server names.
    Sound(Sound),
    /// Something broke here.
    Burst(Burst, DVec3),
    /// A gun's shot, from its muzzle to its end.
    Beam([DVec3; 2]),
    /// A character used its hands.
    Swing(NetId),
    /// This player's blow or shot did damage.
    Scored,
    /// What this player tried was not allowed, for this reason.
    Refused(String),
    /// While [inspecting](super::Deed::Inspect), the hitboxes near this player's shot, as they were drawn.
    Aimed(Vec<Capsule>),
    /// Likewise, as the server rewound them.
    Rewound(Vec<Capsule>),
    /// How the connection has done since the last of these.
    Measured(NetSample),
}

impl Session {
    pub(super) fn tell(&mut self, happening: Happening) {
        self.happenings.drain(..usize::from(self.happenings.len() == MOST_WAITING));
        self.happenings.push_back(happening);
    }

    pub(super) fn sound(&mut self, name: &str, position: DVec3) {
        self.tell(Happening::Sound(Sound { name: name.into(), position: Some(position) }));
    }

    pub(super) fn report(&mut self, notice: ClientNotice) {
        match notice {
            ClientNotice::Event(event) => self.report_event(&event),
            ClientNotice::TornAway(entity) => self.torn_away.push(entity),
            // Picking up is nothing that the player asked for.
            ClientNotice::Verdict(verdict) if self.pickups.remove(&verdict.action) => {}
            ClientNotice::Verdict(verdict) if let Err(reason) = verdict.outcome.clone() => {
                self.tell(Happening::Refused(reason));
            }
            _ => {}
        }
    }

    /// Turns what was torn away into bursts, and is done with the entities.
    pub(super) fn report_bursts(&mut self) {
        for entity in std::mem::take(&mut self.torn_away) {
            let found = self.client.get::<Burst>(entity).zip(self.client.get::<tradelane_kit::Fixture>(entity));
            let me = if let Status::Joined(me) = self.client.status() { Some(*me) } else { None };
            match found {
                Some((Burst::Rubble { digger, .. }, _)) if digger == me => {}
                Some((burst, place)) => self.tell(Happening::Burst(burst, place.0.position)),
                None => {}
            }
            self.client.despawn_local(entity);
        }
    }

    fn report_event(&mut self, event: &Event) {
        let target = event.target().and_then(|target| Some((target, self.client.drawn().pose(target)?)));
        let sounds = [
            ("step", event.get::<Footstep>().is_some()),
            ("jump", event.get::<Jumped>().is_some()),
            ("land", event.get::<Landed>().is_some()),
            ("bump", event.get::<Bumped>().is_some()),
        ];
        if let Some(((_, pose), (name, _))) = target.zip(sounds.into_iter().find(|&(_, is_it)| is_it)) {
            self.sound(name, pose.position);
        } else if let Some(((ship, pose), &Shot { weapon, towards })) = target.zip(event.get()) {
            self.report_shot(ship, &Fire { towards, ..Fire::new(weapon, &Ship::at(pose)) });
        } else if let Some(((character, _), Swung)) = target.zip(event.get()) {
            self.tell(Happening::Swing(character));
        } else if let Some(sound) = event.get::<Sound>() {
            self.tell(Happening::Sound(sound.clone()));
        } else if let Some(Scored) = event.get() {
            self.tell(Happening::Scored);
        } else if let Some(Rewound(parts)) = event.get() {
            self.tell(Happening::Rewound(parts.clone()));
        } else if let Some(Died(cause)) = event.get().filter(|_| event.target() == self.body()) {
            self.death = Some(cause.clone());
        }
    }

    /// Returns what it seems to hit.
    pub(super) fn report_shot(&mut self, ship: NetId, fire: &Fire) -> Option<NetId> {
        self.sound(if fire.weapon == Weapon::Gun { "gun" } else { "launcher" }, fire.from);
        let (scene, space, way) = (self.client.drawn().without(ship), &self.physics.space, fire.way());
        let hit = first_hit(fire.from, way, scene, space).flatten();
        let length_m = match hit.and_then(|hit| scene.pose(hit)) {
            Some(target) => target.position.distance(fire.from),
            None => space.scenery.sweep(0.0, fire.from, way).map_or(1.0, |touch| touch.fraction) * Fire::GUN_RANGE_M,
        };
        if fire.weapon == Weapon::Gun {
            self.tell(Happening::Beam([fire.from, fire.from + way.clamp_length_max(length_m)]));
        }
        hit
    }
}
