//! Keeping a player's character across connections.

use std::collections::BTreeMap;
use std::time::Duration;

use super::rejoin::is_accidental;
use crate::base::ClientId;
use crate::messages::Disconnect;
use crate::server::Server;

enum Link {
    Connected(ClientId),
    /// Lost since this game time.
    Lost(Duration),
    /// Lost, and no longer waited for.
    Dismissed,
}

/// What becomes of a character whose player's connection has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure<K> {
    /// The game must save and despawn the character.
    Leaves(K),
    /// The character stays with no owner, and so with neutral input, in case the player comes back.
    Lingers(K),
}

/// Which character each identity has in the world. `K` is the game's name for an entity, and `I` is what a player is known
/// by from one connection to the next.
#[doc(alias("session", "grace period"))]
pub struct Presence<K, I> {
    /// How long a character stays once its connection is found to be lost, which takes the server's timeout. A minute by
    /// default. With zero it leaves at once.
    pub linger: Duration,
    sessions: BTreeMap<I, (K, Link)>,
}

impl<K, I> Default for Presence<K, I> {
    fn default() -> Self {
        Self { linger: Duration::from_secs(60), sessions: BTreeMap::new() }
    }
}

impl<K: Copy, I: Ord + Clone> Presence<K, I> {
    /// For a player who has joined, gives the character that its identity has, or else one from `spawn`. Make the player its
    /// owner. An older connection of the same identity is ended, and told why.
    pub fn arrive(&mut self, server: &mut Server, (identity, player): (I, ClientId), spawn: impl FnOnce() -> K) -> K {
        let (character, link) = self.sessions.entry(identity).or_insert_with(|| (spawn(), Link::Connected(player)));
        match std::mem::replace(link, Link::Connected(player)) {
            Link::Connected(older) if older != player => _ = server.kick(older, "you have joined again from elsewhere"),
            _ => {}
        }
        *character
    }

    /// Call this when a player has left. `None` if a newer connection has the character.
    pub fn depart(&mut self, server: &Server, player: ClientId, reason: &Disconnect) -> Option<Departure<K>> {
        let is_theirs =
            |(_, (_, link)): &(_, &mut (K, Link))| matches!(link, Link::Connected(other) if *other == player);
        let (identity, (character, link)) = self.sessions.iter_mut().find(is_theirs)?;
        if is_accidental(reason) && !self.linger.is_zero() {
            *link = Link::Lost(server.clocks().game);
            return Some(Departure::Lingers(*character));
        }
        let identity = identity.clone();
        self.sessions.remove(&identity).map(|(character, _)| Departure::Leaves(character))
    }

    /// The characters that have lingered long enough, which the game must now save and despawn. Call it on each tick.
    pub fn expired(&mut self, server: &Server) -> Vec<K> {
        let (now, linger) = (server.clocks().game, self.linger);
        let is_over = |_: &_, (_, link): &mut (K, Link)| match link {
            Link::Connected(_) => false,
            Link::Lost(since) => now.saturating_sub(*since) >= linger,
            Link::Dismissed => true,
        };
        self.sessions.extract_if(.., is_over).map(|(_, (character, _))| character).collect()
    }

    /// Stops waiting for a player whose connection is lost, as after a ban. Its character has then [`expired`](Self::expired).
    pub fn dismiss(&mut self, identity: &I) {
        if let Some((_, link @ Link::Lost(_))) = self.sessions.get_mut(identity) {
            *link = Link::Dismissed;
        }
    }

    /// The character that an identity has in the world.
    pub fn character(&self, identity: &I) -> Option<K> {
        self.sessions.get(identity).map(|&(character, _)| character)
    }
}
