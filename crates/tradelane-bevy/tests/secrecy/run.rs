//! The apps of one run, and the checks on them.

use std::collections::{BTreeMap, BTreeSet};

use bevy_app::App;
use bevy_ecs::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use tradelane::{Client, ClientConfig, ClientId, Hertz, Server, ServerConfig};
use tradelane_bevy::*;
use tradelane_sim::{Cable, Link, Network};

use crate::game::*;
use crate::model::{Model, Player, Sight, is_forbidden};

pub struct ClientApp {
    pub app: App,
    name: String,
    cable: Cable,
    /// Once the server has let it in.
    pub player: Option<Player>,
    /// Each node and stamp that it has been allowed at the end of any frame, and those that it was the owner of.
    allowed: BTreeSet<(u32, u32)>,
    owned: BTreeSet<(u32, u32)>,
    /// The pings that it has not got yet, and whether it must. It need not get the last of an entity that ends.
    awaited_pings: BTreeMap<u32, bool>,
}

pub struct Run {
    pub rng: Pcg64,
    network: Network,
    /// Whether marks are ordered components.
    is_ordered: bool,
    pub server: App,
    pub clients: Vec<ClientApp>,
    connected: u32,
    /// Of those who have left too.
    pub all_ids: Vec<ClientId>,
    pub model: Model,
    /// By node.
    pub entities: Vec<Entity>,
    /// The node that each ping was aimed at.
    pub pings: Vec<usize>,
    pings_sent: usize,
}

/// What a client has of one entity, with nodes in place of entities.
#[derive(Debug, PartialEq)]
struct Held {
    mark: Mark,
    is_owned: bool,
    parent: Option<usize>,
    friend: Option<usize>,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        let is_ordered = seed.is_multiple_of(3);
        let (network, mut server) = (Network::new(seed), app(is_ordered));
        let config = ServerConfig { send_rate: Hertz::new(60), ..ServerConfig::default() };
        let mut engine = Server::new(server.protocol(), config).unwrap();
        engine.add_transport(network.listen());
        engine.set_filter(|seen| {
            seen.get::<Mark>(seen.entity).is_none_or(|mark| !is_forbidden(mark.node as usize, seen.client))
        });
        server.insert_resource(NetServer::new(engine));
        let (clients, all_ids, model, entities, pings) = Default::default();
        let rng = Pcg64::seed_from_u64(seed);
        let mut run = Self {
            rng,
            network,
            is_ordered,
            server,
            clients,
            connected: 0,
            all_ids,
            model,
            entities,
            pings,
            pings_sent: 0,
        };
        (0..3).for_each(|_| run.connect());
        run
    }

    fn random_link(&mut self) -> Link {
        [Link::clean, Link::typical, Link::rough, Link::lossy][self.rng.random_range(0..4)]()
    }

    fn connect(&mut self) {
        let (link, mut app) = (self.random_link(), app(self.is_ordered));
        let ((transport, cable), name) = (self.network.connect(link), format!("player-{}", self.connected));
        app.insert_resource(NetClient::new(
            Client::new(app.protocol(), ClientConfig::named(&name), transport).unwrap(),
        ));
        let (player, allowed, owned, awaited_pings) = Default::default();
        self.clients.push(ClientApp { app, name, cable, player, allowed, owned, awaited_pings });
        self.connected += 1;
    }

    pub fn change_link(&mut self) {
        let link = if self.rng.random_ratio(1, 5) { Link::cut() } else { self.random_link() };
        self.clients[self.rng.random_range(0..self.clients.len())].cable.set(link);
    }

    /// Has a player leave, and a stranger join.
    pub fn replace_client(&mut self) {
        let Some(player) = &self.clients[0].player else { return };
        self.server.world_mut().resource_mut::<NetServer>().kick(player.id, "replaced");
        self.clients.remove(0);
        self.connect();
    }

    pub fn frame(&mut self) {
        self.network.advance(FRAME);
        self.server.update();
        for client in &mut self.clients {
            let mut players = self.server.world().resource::<NetServer>().players();
            if let Some(joined) = players.find(|player| client.player.is_none() && player.name() == client.name) {
                client.player = Some(Player { id: joined.id(), rooms: Vec::new(), eye: None });
                self.all_ids.push(joined.id());
            }
            client.allow(&self.model, self.pings.iter().copied().enumerate().skip(self.pings_sent));
            client.app.update();
            client.assert_nothing_leaked();
        }
        self.assert_nothing_is_withheld();
        self.pings_sent = self.pings.len();
        self.model.end_frame();
    }

    /// An entity must not drop out of view even for a frame, as a client would despawn its copy.
    fn assert_nothing_is_withheld(&self) {
        let world = self.server.world();
        for player in self.clients.iter().flat_map(|client| &client.player) {
            for node in (0..self.entities.len()).filter(|&node| !self.model.is_ending(node)) {
                let id = self.model.sight(node, player).map(|_| world.get::<NetEntity>(self.entities[node]).unwrap());
                let is_sent = id.is_none_or(|id| world.resource::<NetServer>().is_seen_by(id.id(), player.id));
                assert!(is_sent, "{player:?} is not sent the first of {:?}", self.model.chain(node));
            }
        }
    }

    pub fn settle(&mut self) {
        self.clients.iter().for_each(|client| client.cable.set(Link::clean()));
        (0..300).for_each(|_| self.frame());
    }

    pub fn assert_converged(&self) {
        for client in &self.clients {
            let player = client.player.as_ref().expect("every client has joined by now");
            let seen = |node: Option<usize>| node.filter(|&node| self.model.sight(node, player).is_some());
            let due = self.model.nodes.iter().enumerate().filter_map(|(index, node)| {
                let is_owned = self.model.sight(index, player)? == Sight::AsOwner;
                let owners_stamp = if is_owned { node.stamp } else { 0 };
                let mark = Mark { node: index as u32, stamp: node.stamp, owners_stamp };
                Some(Held { mark, is_owned, parent: seen(node.parent), friend: seen(node.friend) })
            });
            assert_eq!(client.held(), due.collect::<Vec<_>>(), "{player:?}");
            let lost: Vec<_> = client.awaited_pings.iter().filter(|&(_, &is_due)| is_due).collect();
            assert!(lost.is_empty(), "{player:?} never got the pings {lost:?}");
        }
    }
}

impl ClientApp {
    fn allow(&mut self, model: &Model, new_pings: impl Iterator<Item = (usize, usize)>) {
        let Some(player) = &self.player else { return };
        for node in 0..model.nodes.len() {
            let (sight, value) = (model.sight(node, player), (node as u32, model.last_state(node).stamp));
            self.allowed.extend(sight.map(|_| value));
            self.owned.extend((sight == Some(Sight::AsOwner)).then_some(value));
        }
        for (ping, node) in new_pings.filter(|&(_, node)| model.sight(node, player).is_some()) {
            self.awaited_pings.insert(ping as u32, !model.is_ending(node));
        }
    }

    fn assert_nothing_leaked(&mut self) {
        let Arrivals { mut marks, pings } = std::mem::take(&mut *self.app.world_mut().resource_mut());
        marks.extend(self.app.world().iter_entities().filter_map(|copy| copy.get::<Mark>()));
        for mark in marks {
            assert!(self.allowed.contains(&(mark.node, mark.stamp)), "{:?} holds {mark:?}", self.player);
            let is_its_own = mark.owners_stamp == 0 || self.owned.contains(&(mark.node, mark.owners_stamp));
            assert!(is_its_own, "{:?} holds the owner's field of {mark:?}", self.player);
        }
        for ping in pings {
            assert!(self.awaited_pings.remove(&ping).is_some(), "{:?} got ping {ping}", self.player);
        }
    }

    /// Copies that were torn away are the client's own, and are left out.
    fn held(&self) -> Vec<Held> {
        let world = self.app.world();
        let node_of = |entity| world.get::<Mark>(entity).expect("a reference is to a live copy").node as usize;
        let copies = world.iter_entities().filter(|copy| copy.contains::<NetEntity>()).filter_map(|copy| {
            Some(Held {
                mark: *copy.get()?,
                is_owned: copy.contains::<Owned>(),
                parent: copy.get().map(ChildOf::parent).map(node_of),
                friend: copy.get().and_then(|friend: &Friend| friend.0).map(node_of),
            })
        });
        let mut held: Vec<_> = copies.collect();
        held.sort_by_key(|held| held.mark.node);
        held
    }
}
