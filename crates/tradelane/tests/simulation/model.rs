//! The game's state, and the plainest possible account of what a client should make of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use tradelane::{AssetName, Client, ClientId, NetId, Protocol, Replicate, Visibility};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Motion {
    #[replicate(step = 0.01, rate = velocity)]
    pub position: [f64; 3],
    #[replicate(step = 0.1, min = -50, max = 50)]
    pub velocity: [f64; 3],
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Pilot {
    pub health: u8,
    #[replicate(step = 0.5, owner_step = 0.125)]
    pub shield: f64,
    #[replicate(to = owner)]
    pub credits: u64,
    #[replicate(to = others)]
    pub disguise: Option<bool>,
}

#[derive(Replicate, Clone, Debug, PartialEq)]
pub enum Item {
    Rock,
    Ore(u16),
    Letter { text: String, seal: AssetName },
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Hold {
    pub items: Vec<Item>,
    pub stock: HashMap<AssetName, i32>,
    /// Often too large for a packet.
    pub log: Vec<u32>,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Docked;

/// Sent both ways, numbered from zero for each client.
#[derive(Replicate, Clone, Debug, PartialEq)]
pub struct Note {
    pub number: u32,
    pub padding: Vec<u8>,
}

pub fn protocol() -> Protocol {
    let components =
        Protocol::new().component::<Motion>().component::<Pilot>().component::<Hold>().component::<Docked>();
    components.server_event::<Note>().client_event::<Note>()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Components {
    pub motion: Option<Motion>,
    pub pilot: Option<Pilot>,
    pub hold: Option<Rc<Hold>>,
    pub docked: Option<Docked>,
}

/// An entity as one client has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seen {
    pub is_owned: bool,
    pub components: Components,
}

impl Seen {
    pub fn read(client: &Client, id: NetId) -> Self {
        let components = Components {
            motion: client.get(id),
            pilot: client.get(id),
            hold: client.get(id).map(Rc::new),
            docked: client.get(id),
        };
        Self { is_owned: client.owns(id), components }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Entity {
    pub components: Components,
    pub owner: Option<ClientId>,
    pub visibility: Visibility,
    pub viewers: BTreeSet<ClientId>,
}

pub type World = BTreeMap<NetId, Rc<Entity>>;

impl Entity {
    pub fn seen_by(&self, client: ClientId) -> Option<Seen> {
        let is_owned = self.owner == Some(client);
        let is_listed = self.visibility == Visibility::Viewers && self.viewers.contains(&client);
        if !(is_owned || is_listed || self.visibility == Visibility::Everyone) {
            return None;
        }
        let round = |value: f64, steps_per_unit: f64| (value * steps_per_unit).round() / steps_per_unit;
        let mut components = self.components.clone();
        if let Some(Motion { position, velocity }) = &mut components.motion {
            *position = position.map(|axis| round(axis, 100.0));
            *velocity = velocity.map(|axis| round(axis.clamp(-50.0, 50.0), 10.0));
        }
        if let Some(pilot) = &mut components.pilot {
            pilot.shield = round(pilot.shield, if is_owned { 8.0 } else { 2.0 });
            if is_owned { pilot.disguise = None } else { pilot.credits = 0 }
        }
        Some(Seen { is_owned, components })
    }
}
