//! Who may see what, worked out from scratch by the rules in `docs/bevy.md`.

use std::collections::{BTreeMap, BTreeSet};

use tradelane::limits::MAX_CHAIN;
use tradelane::{ClientId, Room, Visibility};

/// One of the server's entities.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub is_despawned: bool,
    pub is_replicated: bool,
    /// At the end of any earlier frame.
    pub was_replicated: bool,
    pub is_torn: bool,
    pub parent: Option<usize>,
    pub owned_by: Option<usize>,
    pub owner: Option<ClientId>,
    pub visibility: Visibility,
    pub viewers: BTreeSet<ClientId>,
    pub room: Option<Room>,
    pub spot: Option<i32>,
    pub stamp: u32,
    pub friend: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Player {
    pub id: ClientId,
    pub rooms: Vec<Room>,
    pub eye: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sight {
    AsOwner,
    AsOther,
}

#[derive(Default)]
pub struct Model {
    pub nodes: Vec<Node>,
    /// The nodes that were despawned or stopped replicating in this frame, as they were just before.
    pub ended: BTreeMap<usize, Node>,
}

/// The game's filter.
pub fn is_forbidden(node: usize, player: ClientId) -> bool {
    node as u64 % 23 == player.number()
}

impl Model {
    pub fn is_sent(&self, node: usize) -> bool {
        self.nodes[node].is_replicated && !self.nodes[node].is_despawned
    }

    /// Whether the node is sent in this frame and in no later one.
    pub fn is_ending(&self, node: usize) -> bool {
        let has_ended = self.ended.get(&node).is_some_and(|last| last.is_replicated);
        if self.is_sent(node) { self.nodes[node].is_torn } else { has_ended }
    }

    pub fn last_state(&self, node: usize) -> &Node {
        self.ended.get(&node).filter(|_| !self.is_sent(node)).unwrap_or(&self.nodes[node])
    }

    /// The node and all above it, or `None` if that hides it.
    pub fn chain(&self, first: usize) -> Option<Vec<(usize, &Node)>> {
        let (is_ending, mut chain, mut next) = (self.is_ending(first), Vec::new(), Some(first));
        while let Some(index) = next {
            let node = if is_ending { self.last_state(index) } else { &self.nodes[index] };
            let has_stopped = if node.is_replicated { node.is_torn && !is_ending } else { node.was_replicated };
            if node.is_despawned || has_stopped || chain.iter().any(|&(below, _)| below == index) {
                return None;
            }
            chain.push((index, node));
            next = node.owned_by.or(node.parent);
        }
        let replicated = chain.iter().filter(|(_, node)| node.is_replicated).count();
        (chain[0].1.is_replicated && replicated <= MAX_CHAIN).then_some(chain)
    }

    pub fn sight(&self, node: usize, player: &Player) -> Option<Sight> {
        let (indices, chain): (Vec<_>, Vec<_>) = self.chain(node)?.into_iter().unzip();
        let top_of_ownership = chain.iter().position(|node| node.owner.is_some()).unwrap_or(chain.len() - 1);
        let replicated: Vec<_> = (0..chain.len()).filter(|&level| chain[level].is_replicated).collect();
        let is_in_room =
            |nodes: &[&Node]| nodes.iter().find_map(|node| node.room).is_none_or(|room| player.rooms.contains(&room));
        if replicated.iter().any(|&level| is_forbidden(indices[level], player.id)) || !is_in_room(&chain) {
            return None;
        }
        if chain[top_of_ownership].owner == Some(player.id) {
            return Some(Sight::AsOwner);
        }

        let visibility_at = |level: usize| match chain[level].visibility {
            Visibility::Viewers => Visibility::Viewers,
            _ if !chain[level].is_replicated && chain[level - 1].owned_by.is_some() => Visibility::Owner,
            other => other,
        };
        let Some(source) = (0..chain.len()).find(|&level| visibility_at(level) != Visibility::Inherited) else {
            return Some(Sight::AsOther);
        };
        // The replicated node that the visibility counts as being on.
        let bearer = *replicated.iter().rfind(|&&level| level <= source).unwrap();
        let is_viewer_of = |nodes: &[&Node]| nodes.iter().any(|node| node.viewers.contains(&player.id));
        let has_reason = match visibility_at(source) {
            Visibility::Everyone => true,
            Visibility::Viewers => is_viewer_of(&chain),
            Visibility::Within { range } if range > 0.0 => {
                // Distances are measured within a room.
                let spot = chain[bearer..].iter().find_map(|node| node.spot).filter(|_| is_in_room(&chain[bearer..]));
                is_viewer_of(&chain) || spot.zip(player.eye).is_some_and(|(a, b)| f64::from(a.abs_diff(b)) <= range)
            }
            _ => is_viewer_of(&chain[..bearer]),
        };
        has_reason.then_some(Sight::AsOther)
    }

    /// Takes all children along, as Bevy does.
    pub fn despawn(&mut self, node: usize) {
        let last = self.nodes[node].clone();
        if last.is_replicated || !self.ended.contains_key(&node) {
            self.ended.insert(node, last);
        }
        self.nodes[node].is_despawned = true;
        for child in 0..self.nodes.len() {
            if self.nodes[child].parent == Some(node) && !self.nodes[child].is_despawned {
                self.despawn(child);
            }
        }
    }

    pub fn end_frame(&mut self) {
        self.ended.clear();
        for node in &mut self.nodes {
            node.was_replicated |= node.is_replicated;
            node.is_replicated &= !std::mem::take(&mut node.is_torn);
        }
    }
}
