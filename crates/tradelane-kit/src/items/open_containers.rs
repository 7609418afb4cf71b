//! Who has which container open.

use std::collections::BTreeMap;

use glam::DVec3;
use tradelane::{ClientId, NetId, Server};

use super::ItemError;

/// The one container that each player has open, on the server.
///
/// A container is an entity with [`Slots`](crate::Slots) and `Visibility::Viewers`, so only those who have it open are
/// sent it. A client shows a window for as long as it has such an entity.
#[doc(alias("open containers", "chest"))]
#[derive(Default)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::resource::Resource))]
pub struct Lids(BTreeMap<ClientId, (NetId, DVec3)>);

impl Lids {
    /// How far a player can go from a container before it closes.
    pub const REACH_M: f64 = 8.0;

    /// Opens a container that is at a place, and closes any other. Opens nothing if the container or the player is
    /// gone.
    pub fn open(&mut self, server: &mut Server, player: ClientId, container: NetId, place: DVec3) {
        self.close(server, player);
        if server.add_viewer(container, player).is_ok() {
            self.0.insert(player, (container, place));
        }
    }

    /// Closes whichever container a player has open.
    pub fn close(&mut self, server: &mut Server, player: ClientId) {
        self.0.remove(&player).map(|(container, _)| server.remove_viewer(container, player));
    }

    /// Whether a player may move items in the container that its action names.
    pub fn check(&self, player: ClientId, container: Option<NetId>, feet: DVec3) -> Result<(), ItemError> {
        let (_, place) = self.0.get(&player).filter(|(open, _)| Some(*open) == container).ok_or(ItemError::NotOpen)?;
        (place.distance(feet) <= Self::REACH_M).then_some(()).ok_or(ItemError::OutOfReach)
    }

    /// Closes each container that is gone, or whose player has walked away or has no position (as when dead). Call this
    /// on each tick.
    pub fn close_abandoned(&mut self, server: &mut Server, feet_of: impl Fn(ClientId) -> Option<DVec3>) {
        self.0.retain(|&player, &mut (container, place)| {
            let is_near = feet_of(player).is_some_and(|feet| feet.distance(place) <= Self::REACH_M);
            let stays = is_near && server.contains(container) && server.player(player).is_some();
            if !stays {
                server.remove_viewer(container, player).ok();
            }
            stays
        });
    }
}
