//! Random changes, each made to the server's world and to the model alike.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use rand::RngExt;
use rand::seq::IndexedRandom;
use tradelane::limits::MAX_CHAIN;
use tradelane::{Room, To, Visibility};
use tradelane_bevy::*;

use crate::game::*;
use crate::model::Node;
use crate::run::Run;

const CROWDED: usize = 40;
/// No distance between two of them is near a range, where hysteresis would decide.
const SPOTS: [i32; 3] = [0, 1000, 2000];
const VISIBILITIES: [Visibility; 7] = [
    Visibility::Inherited,
    Visibility::Everyone,
    Visibility::Viewers,
    Visibility::Owner,
    Visibility::Within { range: 100.0 },
    Visibility::Within { range: 1200.0 },
    // The engine refuses this one.
    Visibility::Within { range: -1.0 },
];

fn set<C: Component>(entity: &mut EntityWorldMut, value: Option<C>) {
    match value {
        Some(value) => entity.insert(value),
        None => entity.remove::<C>(),
    };
}

impl Run {
    /// One frame's changes. Several are often to one entity, so that their order matters.
    pub fn disturb(&mut self) {
        for _ in 0..self.rng.random_range(0..3) {
            let live = self.live();
            let is_new = live.len() < CROWDED && self.rng.random_ratio(1, 5);
            let node = live.choose(&mut self.rng).copied().filter(|_| !is_new).unwrap_or_else(|| self.spawn());
            for _ in 0..self.rng.random_range(1..5) {
                self.change(node);
            }
        }
        match self.rng.random_range(0..400) {
            0..40 => self.change_view(),
            40..80 => self.disable_something(),
            80..90 => self.change_link(),
            90 => self.replace_client(),
            91..93 => self.spawn_long_chain(),
            _ => {}
        }
    }

    fn live(&self) -> Vec<usize> {
        (0..self.model.nodes.len()).filter(|&node| !self.model.nodes[node].is_despawned).collect()
    }

    fn entity(&mut self, node: usize) -> EntityWorldMut<'_> {
        self.server.world_mut().entity_mut(self.entities[node])
    }

    /// One of `values`, or as often none.
    fn maybe<T: Copy>(&mut self, values: &[T]) -> Option<T> {
        values.choose(&mut self.rng).copied().filter(|_| self.rng.random())
    }

    fn spawn(&mut self) -> usize {
        let node = self.entities.len();
        self.entities.push(self.server.world_mut().spawn_empty().id());
        self.model.nodes.push(Node::default());
        self.write(node);
        if self.rng.random_ratio(7, 10) {
            self.replicate(node);
        }
        let parent = self.live().choose(&mut self.rng).copied();
        self.set_parent(node, parent);
        node
    }

    fn spawn_long_chain(&mut self) {
        let mut above = None;
        for _ in 0..MAX_CHAIN + 6 {
            let node = self.spawn();
            self.set_parent(node, above.replace(node));
        }
    }

    fn write(&mut self, node: usize) {
        self.model.nodes[node].stamp += 1;
        let stamp = self.model.nodes[node].stamp;
        self.entity(node).insert(Mark { node: node as u32, stamp, owners_stamp: stamp });
    }

    fn replicate(&mut self, node: usize) {
        self.model.nodes[node].is_replicated = true;
        self.entity(node).insert(Replicated);
    }

    fn set_parent(&mut self, node: usize, parent: Option<usize>) {
        // Bevy refuses the first, and leaves no trace of a parent that is gone for the game to remove.
        let has_lost_parent = self.model.nodes[node].parent.is_some_and(|old| self.model.nodes[old].is_despawned);
        if parent == Some(node) || (parent.is_none() && has_lost_parent) {
            return;
        }
        self.model.nodes[node].parent = parent;
        let parent = parent.map(|parent| ChildOf(self.entities[parent]));
        set(&mut self.entity(node), parent);
    }

    fn ping(&mut self, node: usize) {
        let (world, number) = (self.server.world_mut(), self.pings.len() as u32);
        world.commands().send_to_clients(To::All, self.entities[node], Ping(number));
        world.flush();
        self.pings.push(node);
    }

    fn change(&mut self, node: usize) {
        if self.model.nodes[node].is_despawned {
            return self.ping(node);
        }
        let others = if self.rng.random_ratio(1, 10) { (0..self.entities.len()).collect() } else { self.live() };
        let (other, players) = (self.maybe(&others), self.all_ids.clone());
        let other_entity = other.map(|other| self.entities[other]);
        match self.rng.random_range(0..100) {
            0..20 => self.write(node),
            20..35 => self.ping(node),
            35..45 => self.set_parent(node, other),
            45..51 => {
                self.model.nodes[node].owned_by = other;
                set(&mut self.entity(node), other_entity.map(OwnedBy));
            }
            51..57 => {
                let owner = self.maybe(&players);
                self.model.nodes[node].owner = owner;
                set(&mut self.entity(node), owner.map(Owner));
            }
            57..66 => {
                let visibility = self.maybe(&VISIBILITIES);
                self.model.nodes[node].visibility = visibility.unwrap_or_default();
                set(&mut self.entity(node), visibility.map(NetVisibility));
            }
            66..72 => {
                let viewers = self.maybe(&players).map(|viewer| Viewers([viewer].into()));
                self.model.nodes[node].viewers = viewers.clone().unwrap_or_default().0;
                set(&mut self.entity(node), viewers);
            }
            72..76 => {
                let room = self.maybe(&[Room(1), Room(2)]);
                self.model.nodes[node].room = room;
                set(&mut self.entity(node), room.map(InRoom));
            }
            76..84 => {
                let spot = self.maybe(&SPOTS);
                self.model.nodes[node].spot = spot;
                set(&mut self.entity(node), spot.map(Spot));
            }
            84..88 => {
                self.model.nodes[node].friend = other;
                set(&mut self.entity(node), other.map(|_| Friend(other_entity)));
            }
            88..94 => self.replicate(node),
            94..97 if self.model.nodes[node].is_replicated => {
                self.model.ended.insert(node, self.model.nodes[node].clone());
                (self.model.nodes[node].is_replicated, self.model.nodes[node].is_torn) = (false, false);
                self.entity(node).remove::<(Replicated, TearAway)>();
            }
            97 => {
                (self.model.nodes[node].is_replicated, self.model.nodes[node].is_torn) = (true, true);
                self.entity(node).insert(TearAway);
            }
            98.. => {
                self.model.despawn(node);
                self.entity(node).despawn();
            }
            _ => {}
        }
    }

    fn change_view(&mut self) {
        let rooms = self.maybe(&[&[Room(1)][..], &[Room(2)], &[Room(1), Room(2)]]);
        let (eye, client) = (self.maybe(&SPOTS), self.rng.random_range(0..self.clients.len()));
        let (Some(player), world) = (&mut self.clients[client].player, self.server.world_mut()) else { return };
        let connection = world.resource::<Connections>().get(player.id).unwrap();
        let character = world.get::<Connection>(connection).unwrap().character;
        if self.rng.random() {
            player.rooms = rooms.unwrap_or_default().into();
            set(&mut world.entity_mut(connection), rooms.map(|rooms| Rooms(rooms.into())));
        } else {
            player.eye = eye;
            set(&mut world.entity_mut(connection), eye.map(|_| Viewpoints(vec![character])));
            eye.inspect(|&eye| _ = world.entity_mut(character).insert(Spot(eye)));
        }
    }

    /// Disables or enables any entity that the binding deals with, on any machine. The model takes no notice.
    fn disable_something(&mut self) {
        let app = match self.rng.random_range(0..self.clients.len() * 4) {
            client if client < self.clients.len() => &mut self.clients[client].app,
            _ => &mut self.server,
        };
        let is_known =
            |one: &EntityRef| one.contains::<Mark>() || one.contains::<NetEntity>() || one.contains::<Connection>();
        let known: Vec<_> = app.world().iter_entities().filter(is_known).map(|entity| entity.id()).collect();
        let Some(mut entity) = known.choose(&mut self.rng).map(|&entity| app.world_mut().entity_mut(entity)) else {
            return;
        };
        match self.rng.random_range(0..4) {
            0 => entity.insert(Disabled),
            1 => entity.insert(Asleep),
            2 => entity.insert(Frozen),
            _ => entity.remove::<(Disabled, Asleep, Frozen)>(),
        };
    }
}
