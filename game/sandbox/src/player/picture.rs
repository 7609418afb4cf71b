//! The world as it is to be drawn in one frame.

use std::sync::Arc;
use std::time::Duration;

use tradelane::{Hitbox, NetId, PlayerInfo, Pose, Posed};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{
    Armour, Bolt, Cause, Character, Fixture, Flight, Health, Held, Loot, Prop, PropShape, Ship, Station, Verb,
};
use tradelane_voxel::{BlockPos, Bounds, Hills, Light, Material, Matter, ViewDistance};

use super::on_foot::HandTarget;
use super::terrain_warning::{altitude_m, hazard_ahead};
use super::{Hazard, Hint, Offer, Session, TestLink};
use crate::rules::blocks::KINDS;
use crate::rules::effects::Capsule;
use crate::rules::items::{Bag, Item};
use crate::rules::market::Market;
use crate::rules::star_system::StarSystem;
use crate::rules::trade::{Account, MoveCargo};
use crate::rules::{Helm, Model, Nameplate, ShipBeacon};

/// Anything higher than this above the ground casts no shadow.
const SHADOW_REACH_M: f64 = 24.0;

/// The world in one frame. The default has nothing in it.
#[derive(Default)]
pub struct Picture {
    /// The world's clock, which [`hour_at`](crate::hour_at) reads.
    pub clock: Duration,
    /// The star system, and where its jump gate leads.
    pub system: StarSystem,
    /// The local player, once the character has spawned.
    pub me: Option<Me>,
    /// Every entity to draw. The land comes separately.
    pub things: Vec<Thing>,
    /// The land as it was generated, for showing what is beyond the chunks.
    pub far_land: Option<Arc<Hills>>,
    /// What a newcomer should do next, and any place that this is about.
    pub hint: Option<(Hint, Option<DVec3>)>,
    /// Everyone in the game.
    pub players: Vec<PlayerInfo>,
    /// The view distance that the server has granted.
    pub view: Option<ViewDistance>,
    /// The simulated faults on the connection.
    pub link: TestLink,
    /// The time since anything arrived from the server.
    pub silence: Duration,
    /// While [inspecting](super::Deed::Inspect), bodies' hitboxes in the newest state from the server.
    pub ghosts: Vec<Capsule>,
}

/// The player's own part of a [`Picture`].
pub struct Me {
    /// The player's character entity.
    pub body: NetId,
    /// The camera's pose, looking along −z.
    pub eye: Pose,
    /// The light at the camera, if known.
    pub light: Option<Light>,
    /// Whether the camera is in a liquid.
    pub is_submerged: bool,
    /// The character, as it is drawn.
    pub character: Character,
    /// The character's health.
    pub health: Health,
    /// The cause of death, while the character is dead.
    pub death: Option<Cause>,
    /// The player's inventory.
    pub bag: Bag,
    /// The player's credits and cargo.
    pub account: Account,
    /// The market that is open.
    pub market: Option<Market>,
    /// Where the player's ship is, unless the player has none or is flying it.
    pub own_ship: Option<DVec3>,
    /// What can be done with the cargo here.
    pub cargo_move: Option<MoveCargo>,
    /// The contents of the open container.
    pub container: Option<Bag>,
    /// The bounds of the block that the player aims at, within reach.
    pub pointed_at: Option<Bounds>,
    /// The context action that is available here.
    pub offer: Option<Offer>,
    /// Present while the player flies a ship.
    pub cockpit: Option<Cockpit>,
}

impl Me {
    /// How many of the bag's first slots make up the hotbar.
    pub const HOTBAR_SLOTS: u8 = 9;
}

/// What a pilot is shown.
#[derive(Clone, Copy)]
pub struct Cockpit {
    /// The ship's entity.
    pub entity: NetId,
    /// The ship, with its pose in world coordinates.
    pub ship: Ship,
    /// The ship's shield and hull.
    pub armour: Armour,
    /// Whether the server is flying the ship.
    pub is_on_autopilot: bool,
    /// From the bottom of the ship to the ground.
    pub altitude_m: f64,
    /// What the ship is about to hit.
    pub hazard: Option<Hazard>,
}

/// An entity to draw.
pub struct Thing {
    /// The entity's network id.
    pub entity: NetId,
    /// The pose in world coordinates.
    pub pose: Pose,
    /// The light at the entity, if known.
    pub light: Option<Light>,
    /// The point on the ground below the entity, if the ground is near.
    pub ground: Option<DVec3>,
    /// What the entity looks like.
    pub form: Form,
}

/// What a [`Thing`] looks like.
pub enum Form {
    /// A character.
    Person(Person),
    /// A ship that players fly.
    Ship {
        /// Its shield and hull.
        armour: Armour,
        /// The name of the player whose ship it is.
        owner: Option<String>,
    },
    /// A ship that the server flies.
    Patrol(Armour),
    /// A projectile from a ship's launcher.
    Bolt,
    /// A physics prop, such as a crate or a ball.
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
    /// The character's stride, look and mode.
    pub character: Character,
    /// The item in the character's hand.
    pub held: Option<Item>,
    /// The character's health.
    pub health: Health,
}

impl Session {
    pub(super) fn picture(&self) -> Picture {
        let (client, me) = (&self.client, self.me());
        let things = Vec::from_iter(self.forms().filter_map(|(entity, form)| self.thing(entity, form)));
        Picture {
            clock: client.clocks().unwrap_or_default().world,
            system: client.settings().cloned().unwrap_or_default(),
            hint: me.as_ref().and_then(|me| Hint::for_player(me, &things)),
            me,
            things,
            far_land: self.physics.land.clone(),
            players: client.iter().map(|(_, player)| player).collect(),
            view: self.world.view_distance(),
            link: self.link,
            silence: self.sampler.silence(self.now),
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
            let (armour, owner) =
                (scene.get(entity).unwrap_or_default(), scene.get(entity).map(|Nameplate(name)| name));
            (
                entity,
                if scene.get::<Helm>(entity).is_some() { Form::Ship { armour, owner } } else { Form::Patrol(armour) },
            )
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
        // An entity that is sunk in a block is lit like the air above that block.
        let lights = [0.0, 1.0].map(|up| self.world.light(BlockPos::containing(inside + DVec3::Y * up)));
        let light = lights.into_iter().flatten().max_by_key(|light| light.sun().get() + light.glow().get());
        Some(Thing { entity, pose, light, ground, form })
    }

    fn ghosts<H: Hitbox>(&self) -> impl Iterator<Item = Capsule> {
        // With the entity left out of the scene, its hitbox uses the pose of `newest` and not the interpolated pose.
        let parts = |(entity, newest): (NetId, H)| -> Vec<_> {
            Capsule::all(newest.parts(entity, &self.client.drawn().without(entity))).collect()
        };
        self.client.iter::<H>().flat_map(parts)
    }

    fn cockpit(&self, entity: NetId) -> Option<Cockpit> {
        let (scene, land) = (self.client.drawn(), self.physics.land.as_ref()?);
        let ship = Ship { pose: scene.pose(entity)?, ..scene.get(entity)? };
        Some(Cockpit {
            entity,
            ship,
            armour: self.client.get(entity)?,
            is_on_autopilot: self.client.is_driven(entity),
            altitude_m: altitude_m(ship.pose.position, land, self.world.blocks()),
            hazard: (ship.flight == Flight::Free).then(|| hazard_ahead(&ship.pose, land)).flatten(),
        })
    }

    fn me(&self) -> Option<Me> {
        let (body, client, scene, blocks) = (self.body()?, &self.client, self.client.drawn(), self.world.blocks());
        let cockpit = client.owned::<Ship>().and_then(|entity| self.cockpit(entity));
        let (character, health) = (scene.get(body).or(client.get::<Character>(body))?, client.get::<Health>(body)?);
        let pose = scene.pose(body).or(scene.in_world(&character.pose()))?;
        let eye = match cockpit {
            Some(Cockpit { ship, .. }) => self.camera.chase(&ship.pose, &self.physics.space),
            None if health.is_dead() => self.camera.death_view(&pose, &self.physics.space),
            None => self.camera.first_person(&character, &pose),
        };
        let (at, material) = (BlockPos::containing(eye.position), |block| KINDS.types.material(block));
        let pointed_at = match self.hand_target(Verb::Attack) {
            Some((_, HandTarget::Block(hit))) => {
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
            account: self.account()?,
            market: self.open_market().map(|(_, market)| market),
            own_ship: client.get::<ShipBeacon>(body)?.0.filter(|_| cockpit.is_none_or(|at| !self.is_own(at.entity))),
            cargo_move: self.cargo_move(),
            container: self.container().map(|(_, slots)| slots),
            pointed_at,
            offer: self.offer(),
            cockpit,
        })
    }
}
