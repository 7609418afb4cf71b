//! The plainest possible account of what a client should make of the game's state.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tradelane::{Client, ClientId, EntityRef, NetId, Owner, Room, Visibility};

use crate::components::{Components, Motion};

/// How much further than its range an entity may still be seen: the hysteresis, and the index's slack.
const FURTHEST: f64 = 1.14 + 1e-9;

/// An entity as one client has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seen {
    pub is_owned: bool,
    pub components: Components,
}

impl Seen {
    pub fn read(client: &Client, id: NetId) -> Self {
        let (motion, pilot, docked, score) = (client.get(id), client.get(id), client.get(id), client.get(id));
        Self {
            is_owned: client.owns(id),
            components: Components { motion, pilot, hold: client.get(id).map(Rc::new), docked, score },
        }
    }

    /// Blanks what depends on when the client got it: the initial field that changes, and those being withheld.
    /// Unless `is_settled`, also what does not go with the rest: the ordered component, and its own writes.
    pub fn comparable(mut self, is_settled: bool) -> Self {
        let Components { pilot, docked, score, .. } = &mut self.components;
        score.take_if(|_| !is_settled);
        if let Some(pilot) = pilot {
            pilot.rank = 0;
            if !self.is_owned {
                pilot.plan = Default::default();
            }
            pilot.berth *= u8::from(docked.is_some());
            pilot.paint *= u8::from(is_settled || !self.is_owned);
        }
        self
    }
}

#[derive(Clone, Debug, Default)]
pub struct Entity {
    pub components: Components,
    pub owner: Owner,
    /// Whether the entity that owned it was despawned.
    pub is_orphan: bool,
    pub visibility: Visibility,
    pub viewers: BTreeSet<ClientId>,
    pub room: Option<Room>,
}

#[derive(Clone, Debug, Default)]
pub struct Player {
    pub rooms: Vec<Room>,
    pub eye: Option<[f64; 3]>,
}

#[derive(Clone, Default)]
pub struct World {
    pub entities: BTreeMap<NetId, Rc<Entity>>,
    pub players: BTreeMap<ClientId, Player>,
    /// What the filter forbids.
    pub vetoes: BTreeSet<(ClientId, NetId)>,
}

impl World {
    pub fn chain(&self, id: NetId) -> Vec<(NetId, &Entity)> {
        let mut chain = vec![(id, &*self.entities[&id])];
        while let Owner::Entity(above) = chain[chain.len() - 1].1.owner {
            chain.push((above, &self.entities[&above]));
        }
        chain
    }

    pub fn room(&self, id: NetId) -> Option<Room> {
        self.chain(id).iter().find_map(|(_, link)| link.room)
    }

    pub fn is_owned_by(&self, id: NetId, client: ClientId) -> bool {
        self.chain(id).iter().any(|(_, link)| link.owner == Owner::Client(client))
    }

    pub fn must_see(&self, id: NetId, client: ClientId) -> bool {
        self.sees(id, client, 1.0)
    }

    pub fn may_see(&self, id: NetId, client: ClientId) -> bool {
        self.entities.contains_key(&id) && self.sees(id, client, FURTHEST)
    }

    fn sees(&self, id: NetId, client: ClientId, reach: f64) -> bool {
        (self.is_owned_by(id, client) || self.has_reason(id, client, reach))
            && self.room(id).is_none_or(|room| self.players[&client].rooms.contains(&room))
            && self.chain(id).iter().all(|(id, link)| !link.is_orphan && !self.vetoes.contains(&(client, *id)))
    }

    fn has_reason(&self, id: NetId, client: ClientId, reach: f64) -> bool {
        let (entity, chain, player) = (&self.entities[&id], self.chain(id), &self.players[&client]);
        let is_viewer = chain.iter().any(|(_, link)| link.viewers.contains(&client));
        match (entity.visibility, entity.owner) {
            (Visibility::Everyone, _) => true,
            (Visibility::Inherited, Owner::Entity(above)) => {
                entity.viewers.contains(&client) || self.has_reason(above, client, reach)
            }
            (Visibility::Inherited, _) => true,
            (Visibility::Within { range }, _) => {
                let position =
                    chain.iter().find_map(|(_, link)| link.components.motion.as_ref()).map(|motion| motion.position);
                let distance = position
                    .zip(player.eye)
                    .map(|(a, b)| (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt());
                let is_indexed_for_it = self.room(id).is_none_or(|room| player.rooms.contains(&room));
                is_viewer || (is_indexed_for_it && distance.is_some_and(|distance| distance <= range * reach))
            }
            (Visibility::Viewers, _) => is_viewer,
            _ => false,
        }
    }

    /// What `client` should read of an entity that it sees.
    pub fn seen_by(&self, id: NetId, player: ClientId, client: &Client) -> Seen {
        let (is_owned, mut components) = (self.is_owned_by(id, player), self.entities[&id].components.clone());
        let round = |value: f64, steps_per_unit: f64| (value * steps_per_unit).round() / steps_per_unit;
        if let Some(Motion { position, velocity }) = &mut components.motion {
            *position = position.map(|axis| round(axis, 100.0));
            *velocity = velocity.map(|axis| round(axis.clamp(-50.0, 50.0), 10.0));
        }
        if let Some(pilot) = &mut components.pilot {
            pilot.shield = round(pilot.shield, if is_owned { 8.0 } else { 2.0 });
            pilot.target = EntityRef::from(pilot.target.get().filter(|&target| client.contains(target)));
            if is_owned { pilot.disguise = None } else { (pilot.credits, pilot.badge) = Default::default() }
        }
        if let Some(score) = components.score.as_mut().filter(|_| !is_owned) {
            (score.bonus, score.prize) = Default::default();
        }
        Seen { is_owned, components }
    }
}
