//! One-off events for the front end to show or play.

use tradelane::{ClientNotice, Event, NetId, Status};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Bumped, ChatLine, Died, Fire, Footstep, Jumped, Landed, Ship, Sound, Weapon, first_hit};

use super::{NetSample, Session};
use crate::rules::effects::{Burst, Capsule, Rewound, Scored, Shot, Swung, Wrecked};

/// If no frame takes the queued happenings, the oldest beyond this many are dropped.
const MAX_QUEUED: usize = 1024;

/// A one-off event for the front end to show or play.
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
    /// This player's ship, or the one that it was aboard, was destroyed. The words follow "the ship".
    Wrecked(String),
    /// This player's action was refused, for this reason.
    Refused(String),
    /// While [inspecting](super::Deed::Inspect), the hitboxes near this player's shot, as they were drawn.
    Aimed(Vec<Capsule>),
    /// While [inspecting](super::Deed::Inspect), the hitboxes near this player's shot, as the server rewound them.
    Rewound(Vec<Capsule>),
    /// The connection's statistics since the previous sample.
    Measured(NetSample),
}

impl Session {
    pub(super) fn emit(&mut self, happening: Happening) {
        self.happenings.drain(..usize::from(self.happenings.len() == MAX_QUEUED));
        self.happenings.push_back(happening);
    }

    pub(super) fn sound(&mut self, name: &str, position: DVec3) {
        self.emit(Happening::Sound(Sound { name: name.into(), position: Some(position) }));
    }

    pub(super) fn report(&mut self, notice: ClientNotice) {
        match notice {
            ClientNotice::Event(event) => self.report_event(&event),
            ClientNotice::TornAway(entity) => self.torn_away.push(entity),
            // Pickups are automatic, so a refused one is not reported.
            ClientNotice::Verdict(verdict) if self.pickups.remove(&verdict.action) => {}
            ClientNotice::Verdict(verdict) if let Err(reason) = verdict.outcome.clone() => {
                self.emit(Happening::Refused(reason));
            }
            _ => {}
        }
    }

    /// Reports torn-away entities as bursts, and despawns them.
    pub(super) fn report_bursts(&mut self) {
        for entity in std::mem::take(&mut self.torn_away) {
            let found = self.client.get::<Burst>(entity).zip(self.client.get::<tradelane_kit::Fixture>(entity));
            let me = if let Status::Joined(me) = self.client.status() { Some(*me) } else { None };
            match found {
                Some((Burst::Rubble { digger, .. }, _)) if digger == me => {}
                Some((burst, place)) => self.emit(Happening::Burst(burst, place.0.position)),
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
            self.emit(Happening::Swing(character));
        } else if let Some(sound) = event.get::<Sound>() {
            self.emit(Happening::Sound(sound.clone()));
        } else if let Some(Scored) = event.get() {
            self.emit(Happening::Scored);
        } else if let Some(Wrecked(cause)) = event.get() {
            self.emit(Happening::Wrecked(cause.clone()));
        } else if let Some(Rewound(parts)) = event.get() {
            self.emit(Happening::Rewound(parts.clone()));
        } else if let Some(Died(cause)) = event.get().filter(|_| event.target() == self.body()) {
            self.death = Some(cause.clone());
        }
    }

    /// Reports a shot's sound and beam. Returns the entity that the shot seems to hit on this client.
    pub(super) fn report_shot(&mut self, ship: NetId, fire: &Fire) -> Option<NetId> {
        self.sound(if fire.weapon == Weapon::Gun { "gun" } else { "launcher" }, fire.from);
        let (scene, space, way) = (self.client.drawn().without(ship), &self.physics.space, fire.way());
        let hit = first_hit(fire.from, way, scene, space).flatten();
        let length_m = match hit.and_then(|hit| scene.pose(hit)) {
            Some(target) => target.position.distance(fire.from),
            None => space.scenery.sweep(0.0, fire.from, way).map_or(1.0, |touch| touch.fraction) * Fire::GUN_RANGE_M,
        };
        if fire.weapon == Weapon::Gun {
            self.emit(Happening::Beam([fire.from, fire.from + way.clamp_length_max(length_m)]));
        }
        hit
    }
}
