//! The collision world and settings for client-side prediction.

use std::sync::Arc;

use tradelane::{Client, ClientNotice, NetId, PredictError};
use tradelane_kit::{Bolt, Character, Gait, Handling, Ship, Space, Surroundings};
use tradelane_voxel::{Blocks, Hills};

use super::map;

pub struct Physics {
    pub surroundings: Surroundings,
    pub space: Space,
    /// The land as it was generated, once the server has told its seed.
    pub land: Option<Arc<Hills>>,
}

impl Physics {
    pub fn new(blocks: &Blocks) -> Self {
        Self {
            surroundings: map::surroundings(blocks, Gait::default()),
            space: map::space(blocks, Handling::default()),
            land: None,
        }
    }

    pub fn notice(&mut self, notice: &ClientNotice, client: &Client) {
        if let ClientNotice::Joined(_) | ClientNotice::SettingsChanged = notice {
            self.surroundings.gait = client.settings().copied().unwrap_or_default();
            self.space.handling = client.settings().copied().unwrap_or_default();
            self.land = client.settings().map(|&map::LandSeed(seed)| Arc::new(map::generator(seed)));
        }
    }

    /// Predicts one tick for the player's character or ship, and for the player's bolts.
    pub fn predict(&self, client: &mut Client, body: NetId) -> Result<(), PredictError> {
        // A pilot's character sits still, and needs no inputs.
        match client.owned::<Ship>() {
            Some(ship) => client.predict::<Ship>(ship, &self.space).map(|()| _ = client.untrack::<Character>(body))?,
            None => client.predict::<Character>(body, &self.surroundings)?,
        }
        client.predict_all::<Bolt>(&())
    }
}
