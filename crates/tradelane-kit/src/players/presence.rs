//! Keeping a player's character across connections.

use std::collections::BTreeMap;
use std::time::Duration;

use tradelane::{ClientId, Disconnect, Server};

use super::Identity;

enum Link {
    Connected(ClientId),
    /// Since this game time.
    Lost(Duration),
}

/// What becomes of a character whose player's connection has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure<K> {
    /// It is the game's to save and despawn.
    Leaves(K),
    /// It stays with no owner, and so with neutral input, in case the player comes back.
    Lingers(K),
}

/// Which character each identity has in the world. `K` is the game's name for an entity.
pub struct Presence<K> {
    /// How long a character stays once its connection is found to be lost, which takes the server's timeout. A minute by
    /// default. With zero it leaves at once.
    pub linger: Duration,
    seats: BTreeMap<Identity, (K, Link)>,
}

impl<K> Default for Presence<K> {
    fn default() -> Self {
        Self { linger: Duration::from_secs(60), seats: BTreeMap::new() }
    }
}

impl<K: Copy> Presence<K> {
    /// For a player who has joined, gives the character that its identity has, or else one from `spawn`. Make the player its
    /// owner. An older connection of the same identity is ended, and told why.
    pub fn arrive(
        &mut self,
        server: &mut Server,
        (identity, player): (Identity, ClientId),
        spawn: impl FnOnce() -> K,
    ) -> K {
        let (character, link) = self.seats.entry(identity).or_insert_with(|| (spawn(), Link::Connected(player)));
        match std::mem::replace(link, Link::Connected(player)) {
            Link::Connected(older) if older != player => _ = server.kick(older, "you have joined again from elsewhere"),
            _ => {}
        }
        *character
    }

    /// For a player who has left. `None` if a newer connection has its character.
    pub fn depart(&mut self, server: &Server, player: ClientId, reason: &Disconnect) -> Option<Departure<K>> {
        let is_theirs =
            |(_, (_, link)): &(_, &mut (K, Link))| matches!(link, Link::Connected(other) if *other == player);
        let (identity, (character, link)) = self.seats.iter_mut().find(is_theirs)?;
        if super::rejoin::is_mishap(reason) && !self.linger.is_zero() {
            *link = Link::Lost(server.clocks().game);
            return Some(Departure::Lingers(*character));
        }
        let identity = identity.clone();
        self.seats.remove(&identity).map(|(character, _)| Departure::Leaves(character))
    }

    /// The characters that have lingered long enough, and are the game's to save and despawn. Call it on each tick.
    pub fn expired(&mut self, server: &Server) -> Vec<K> {
        let (now, linger) = (server.clocks().game, self.linger);
        let is_over = |_: &_, (_, link): &mut (K, Link)| matches!(link, Link::Lost(since) if now.saturating_sub(*since) >= linger);
        self.seats.extract_if(.., is_over).map(|(_, (character, _))| character).collect()
    }

    /// The character that an identity has in the world.
    pub fn character(&self, identity: &Identity) -> Option<K> {
        self.seats.get(identity).map(|&(character, _)| character)
    }
}
