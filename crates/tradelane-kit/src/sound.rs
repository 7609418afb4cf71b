//! Sounds that the server has clients play.

use glam::DVec3;
use tradelane::{AssetName, ClientId, Replicate, SendError, Server};

/// The event of a sound. Register it with `Protocol::delayed_server_event::<Sound>()`, so that it goes with what is drawn.
#[doc(alias = "audio")]
#[derive(Replicate, Clone, Debug, PartialEq)]
pub struct Sound {
    /// The sound's asset.
    pub name: AssetName,
    /// Where it is in the world, or `None` for one that is in the player's head.
    #[replicate(step = 0.1)]
    pub position: Option<DVec3>,
}

impl Sound {
    /// How far a sound carries.
    pub const RANGE_M: f64 = 40.0;

    /// Plays a sound at a place, to those of the `listeners` who are in range. An `instigator` who has predicted it is
    /// left out.
    pub fn play_at(
        server: &mut Server,
        (name, position): (&str, DVec3),
        listeners: impl IntoIterator<Item = (ClientId, DVec3)>,
        instigator: Option<ClientId>,
    ) -> Result<(), SendError> {
        let hears = |&(player, ears): &(ClientId, DVec3)| {
            Some(player) != instigator && ears.distance(position) <= Self::RANGE_M
        };
        let players = listeners.into_iter().filter(hears).map(|(player, _)| player);
        server.send_event_among(players, &Self { name: name.into(), position: Some(position) })
    }

    /// Plays a sound to a single player, such as the chime of its own pickup.
    pub fn play_to(server: &mut Server, name: &str, player: ClientId) -> Result<(), SendError> {
        server.send_event_among([player], &Self { name: name.into(), position: None })
    }
}
