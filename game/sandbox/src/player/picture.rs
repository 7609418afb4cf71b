//! The world as it is to be drawn in one frame.

use std::time::Duration;

use tradelane::{Hitbox, NetId, PlayerInfo, Pose, Posed};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{
    Armour, Bolt, Cause, Character, Fixture, Health, Held, Loot, Prop, PropShape, Ship, Station, Verb,
};
use tradelane_voxel::{BlockPos, Bounds, Light, Material, Matter, ViewDistance};

use super::afoot::Reach;
use super::{Offer, Session, TestLink};
use crate::rules::blocks::KINDS;
use crate::rules::items::{Bag, Item};
use crate::rules::shows::Capsule;
use crate::rules::{Helm, Model, Nameplate};

/// What is higher above the ground casts no shadow.
const SHADOW_REACH_M: f64 = 24.0;

/// The world in one frame. The default has nothing in it.
#[derive(Default)]
pub struct Picture {
    /// The world's clock, which [`hour_at`](crate::hour_at) reads.
    pub clock: Duration,
    /// Once the character has spawned.
    pub me: Option<Me>,
    /// All but the land.
    pub things: Vec<Thing>,
    /// Everyone in the game.
    pub players: Vec<PlayerInfo>,
    /// What the server has granted.
    pub view: Option<ViewDistance>,
    /// The faults that are being added.
    pub link: TestLink,
    /// How long the server has gone unheard.
    pub silence: Duration,
    /// While [inspecting](super::Deed::Inspect), bodies' hitboxes in the newest state from the server.
    pub ghosts: Vec<Capsule>,
}

/// The player's own part of a [`Picture`].
pub struct Me {
    /// Its character.
    pub body: NetId,
    /// Where it sees from, looking along −z.
    pub eye: Pose,
    /// The light there, if that is known.
    pub light: Option<Light>,
    /// Whether that is in a liquid.
    pub is_submerged: bool,
    /// Its character, as it is drawn.
    pub character: Character,
    /// What is left of it.
    pub health: Health,
    /// What killed it, while it is dead.
    pub death: Option<Cause>,
    /// What it carries.
    pub bag: Bag,
    /// What is in the container that it has open.
    pub container: Option<Bag>,
    /// The block that its hands would meet.
    pub pointed_at: Option<Bounds>,
    /// What it can do just here.
    pub offer: Option<Offer>,
    /// While it flies a ship.
    pub cockpit: Option<Cockpit>,
}

impl Me {
    /// The first so many slots of the bag are at hand.
    pub const HOTBAR_SLOTS: u8 = 9;
}

/// What a pilot is shown.
#[derive(Clone, Copy)]
pub struct Cockpit {
    /// Its entity.
    pub entity: NetId,
    /// With its pose in the world.
    pub ship: Ship,
    /// What is left of it.
    pub armour: Armour,
    /// Whether the server is flying it.
    pub is_on_autopilot: bool,
}

/// An entity to draw.
pub struct Thing {
    /// Which it is.
    pub entity: NetId,
    /// In the world.
    pub pose: Pose,
    /// The light there, if that is known.
    pub light: Option<Light>,
    /// The point on the ground below it, if that is near.
    pub ground: Option<DVec3>,
    /// What it looks like.
    pub form: Form,
}

/// What a [`Thing`] looks like.
pub enum Form {
    /// A character.
    Person(Person),
    /// A ship that players fly.
    Ship(Armour),
    /// A ship that the server flies.
    Patrol(Armour),
    /// From a ship's launcher.
    Bolt,
    /// Something to knock about.
    Prop(PropShape),
    /// Items on the ground.
    Loot(Item),
    /// A lift or a turret.
    Fixture(Model),
    /// A place to dock.
    Station,
}

/// A character to draw.
pub struct Person {
    /// `None` for a creature.
    pub name: Option<String>,
    /// Its stride, look and mode.
    pub character: Character,
    /// What is in its hand.
    pub held: Option<Item>,
    /// What is left of it.
    pub health: Health,
}

impl Session {
    pub(super) fn picture(&self) -> Picture {
        let client = &self.client;
        Picture {
            clock: client.clocks().unwrap_or_default().world,
            me: self.me(),
            things: self.forms().filter_map(|(entity, form)| self.thing(entity, form)).collect(),
            players: client.iter().map(|(_, player)| player).collect(),
            view: self.world.view_distance(),
            link: self.link,
            silence: self.meter.silence(self.now),
            ghosts: if self.is_inspecting {
                self.ghosts::<Character>().chain(self.ghosts::<Ship>()).collect()
            } else {
                Vec::new()
            },
        }
    }

    fn forms(&self) -> impl Iterator<Item = (NetId, Form)> {
        let scene = self.client.drawn();
        let people = scene.iter::<Character>().map(move |(entity, character)| {
            let (name, held) =
                (scene.get(entity).map(|Nameplate(name)| name), scene.get(entity).and_then(|Held(item)| item));
            (entity, Form::Person(Person { name, character, held, health: scene.get(entity).unwrap_or_default() }))
        });
        let ships = scene.iter::<Ship>().map(move |(entity, _)| {
            let form = if scene.get::<Helm>(entity).is_some() { Form::Ship } else { Form::Patrol };
            (entity, form(scene.get(entity).unwrap_or_default()))
        });
        let fixtures = scene.iter::<Fixture>().filter_map(move |(entity, _)| {
            let loot = || scene.get::<Loot<Item>>(entity)?.0.map(|stack| Form::Loot(stack.item));
            let station = || scene.get::<Station>(entity).map(|_| Form::Station);
            Some((entity, loot().or_else(station).or_else(|| scene.get(entity).map(Form::Fixture))?))
        });
        let props = scene.iter::<Prop>().filter_map(move |(entity, _)| Some((entity, Form::Prop(scene.get(entity)?))));
        people
            .chain(ships)
            .chain(fixtures)
            .chain(props)
            .chain(scene.iter::<Bolt>().map(|(entity, _)| (entity, Form::Bolt)))
    }

    fn thing(&self, entity: NetId, form: Form) -> Option<Thing> {
        let pose = self.client.drawn().pose(entity)?;
        let inside = pose.position + DVec3::Y * 0.25;
        let below = self.world.blocks().cast_ray(inside, DVec3::NEG_Y * SHADOW_REACH_M, Material::is_solid);
        let ground = below.map(|hit| inside - DVec3::Y * hit.distance_m);
        // What is sunk in a block is lit like the air above that.
        let lights = [0.0, 1.0].map(|up| self.world.light(BlockPos::containing(inside + DVec3::Y * up)));
        let light = lights.into_iter().flatten().max_by_key(|light| light.sun().get() + light.glow().get());
        Some(Thing { entity, pose, light, ground, form })
    }

    fn ghosts<H: Hitbox>(&self) -> impl Iterator<Item = Capsule> {
        // A scene that lacks the entity has its hitbox go by the component's own pose.
        let parts = |(entity, newest): (NetId, H)| -> Vec<_> {
            Capsule::all(newest.parts(entity, &self.client.drawn().without(entity))).collect()
        };
        self.client.iter::<H>().flat_map(parts)
    }

    fn me(&self) -> Option<Me> {
        let (body, client, scene, blocks) = (self.body()?, &self.client, self.client.drawn(), self.world.blocks());
        let cockpit = client.owned::<Ship>().and_then(|entity| {
            let ship = Ship { pose: scene.pose(entity)?, ..scene.get(entity)? };
            Some(Cockpit { entity, ship, armour: client.get(entity)?, is_on_autopilot: client.is_driven(entity) })
        });
        let (character, health) = (scene.get(body).or(client.get::<Character>(body))?, client.get::<Health>(body)?);
        let pose = scene.pose(body).or(scene.in_world(&character.pose()))?;
        let eye = match cockpit {
            Some(Cockpit { ship, .. }) => self.sight.chase(&ship.pose, &self.physics.space),
            None if health.is_dead() => self.sight.wake(&pose, &self.physics.space),
            None => self.sight.first_person(&character, &pose),
        };
        let (at, material) = (BlockPos::containing(eye.position), |block| KINDS.types.material(block));
        let pointed_at = match self.reach(Verb::Attack) {
            Some((_, Reach::Block(hit))) => {
                material(hit.block).shape.first().map(|part| part.moved(hit.at.bounds().min))
            }
            _ => None,
        };
        Some(Me {
            body,
            eye,
            light: self.world.light(at),
            is_submerged: blocks.get(at).is_some_and(|block| material(block).matter == Matter::Liquid),
            character,
            health,
            death: self.death.clone().filter(|_| health.is_dead()),
            bag: self.bag()?,
            container: self.container().map(|(_, slots)| slots),
            pointed_at,
            offer: self.offer(),
            cockpit,
        })
    }
}
