//! The players who are not in the world. They are in the save, and in memory only from leaving until the next save.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;
use tradelane_kit::Identity;
use tradelane_store::{Reader, Records, Snapshot, StoreError};

use super::fleet::ShipNumber;
use super::player_record::KeptPlayer;

pub const PLAYER: &str = "player";

/// The players aboard a ship, and whether each is its pilot.
pub type Crew = BTreeMap<Identity, bool>;

#[derive(Resource, Default)]
pub struct OfflinePlayers {
    /// Those whose records are not known to be on disk.
    recent: BTreeMap<Identity, KeptPlayer>,
    /// The players who have left since the last snapshot.
    unsaved: BTreeSet<Identity>,
    /// The offline crew of each ship that is in memory.
    pub crews: BTreeMap<ShipNumber, Crew>,
}

impl OfflinePlayers {
    /// An offline player, unless it is a newcomer.
    pub fn find(&self, identity: &Identity, saved: &Reader) -> Result<Option<KeptPlayer>, StoreError> {
        self.recent.get(identity).map_or_else(|| saved.get(PLAYER, &identity.0), |player| Ok(Some(player.clone())))
    }

    /// Everyone in a whole save, as of now. Those who are in the world have their last records.
    pub fn all(&self, saved: &Records) -> Result<BTreeMap<Identity, KeptPlayer>, StoreError> {
        let saved = saved.all(PLAYER)?.into_iter().map(|(identity, player)| (Identity(identity), player));
        Ok(saved.chain(self.recent.clone()).collect())
    }

    pub fn insert(&mut self, identity: Identity, player: KeptPlayer) {
        if let Some(aboard) = player.place.aboard() {
            self.crews.entry(aboard.ship).or_default().insert(identity.clone(), aboard.is_pilot);
        }
        self.unsaved.insert(identity.clone());
        self.recent.insert(identity, player);
    }

    /// For a player who is back in the world.
    pub fn remove(&mut self, identity: &Identity) {
        self.recent.remove(identity);
        self.unsaved.remove(identity);
        self.crews.retain(|_, crew| {
            crew.remove(identity);
            !crew.is_empty()
        });
    }

    pub fn save(&mut self, snapshot: &mut Snapshot) {
        std::mem::take(&mut self.unsaved)
            .iter()
            .for_each(|identity| snapshot.put(PLAYER, &identity.0, self.recent[identity].clone()));
    }

    pub fn forget_saved(&mut self) {
        self.recent.retain(|identity, _| self.unsaved.contains(identity));
    }

    pub fn has_crew_of(&self, ship: ShipNumber) -> bool {
        self.crews.contains_key(&ship)
    }

    pub fn has_pilot_of(&self, ship: ShipNumber) -> bool {
        self.crews.get(&ship).is_some_and(|crew| crew.values().any(|&is_pilot| is_pilot))
    }
}
