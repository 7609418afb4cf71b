//! The context action: the one interaction that is available where the player is.

use tradelane::NetId;
use tradelane_kit::{Character, Flight, Ship, Station, Verb};

use super::Session;
use super::on_foot::HandTarget;
use crate::rules::blocks::KINDS;
use crate::rules::{Ask, BOARDING_REACH_M, Helm, map};

/// An action is offered only within this share of its reach, as the server's positions differ a little from the
/// client's.
const MARGIN: f64 = 0.85;

/// What [`Deed::Accept`](super::Deed::Accept) would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    /// Open the container that the player looks at.
    Open,
    /// Take the helm of this ship.
    Pilot(NetId),
    /// Stand on this ship, which has a pilot.
    Ride(NetId),
    /// Get out of a ship that has landed.
    Leave,
    /// Enter the lane whose gate the ship is in.
    TakeLane,
    /// Dock at this station.
    Dock(NetId),
    /// Leave the station.
    Launch,
}

impl Session {
    /// The nearest ship that the character could board on foot.
    pub(super) fn nearest_ship(&self) -> Option<NetId> {
        let (scene, character) = (self.client.drawn(), self.active_character()?);
        let feet = scene.pose(self.body()?)?.position;
        let near = scene.near::<Ship>(feet.into(), BOARDING_REACH_M * MARGIN);
        let near =
            near.filter(|&(ship, _)| character.parent.0 != Some(ship) && self.client.get::<Helm>(ship).is_some());
        near.min_by(|(_, a), (_, b)| a.position.distance(feet).total_cmp(&b.position.distance(feet)))
            .map(|(ship, _)| ship)
    }

    fn aboard(&self) -> Option<NetId> {
        let parent = self.client.get::<Character>(self.body()?)?.parent.0;
        parent.filter(|&parent| self.client.get::<Ship>(parent).is_some())
    }

    pub(super) fn offer(&self) -> Option<Offer> {
        if let Some(ship) = self.client.owned::<Ship>() {
            return self.offer_at_helm(&self.client.predicted(ship)?);
        }
        let is_free = |ship| self.client.get::<Helm>(ship).is_some_and(|helm| !helm.is_taken);
        match (self.hand_target(Verb::Interact)?.1, self.aboard()) {
            (HandTarget::Block(hit), _) if KINDS.is_container(hit.block) => Some(Offer::Open),
            (_, Some(ship)) if map::landing_place(&self.client.drawn().pose(ship)?, self.world.blocks()).is_some() => {
                Some(Offer::Leave)
            }
            (_, Some(ship)) => is_free(ship).then_some(Offer::Pilot(ship)),
            _ => self.nearest_ship().map(|ship| if is_free(ship) { Offer::Pilot(ship) } else { Offer::Ride(ship) }),
        }
    }

    fn offer_at_helm(&self, ship: &Ship) -> Option<Offer> {
        let in_reach = |(entity, station): &(NetId, Station)| {
            let way = self.client.drawn().pose(*entity).map(|pose| ship.pose.position - pose.position);
            way.is_some_and(|way| station.reaches(way * 1.05))
        };
        match ship.flight {
            Flight::Docked(_) => Some(Offer::Launch),
            Flight::Free if ship.trip_from_here(&self.physics.space.lanes).is_some() => Some(Offer::TakeLane),
            Flight::Free if map::landing_place(&ship.pose, self.world.blocks()).is_some() => Some(Offer::Leave),
            Flight::Free => self.client.iter::<Station>().find(in_reach).map(|(station, _)| Offer::Dock(station)),
            _ => None,
        }
    }

    pub(super) fn accept_offer(&mut self) -> Option<()> {
        // A passenger in the air still asks to leave, so that the server's refusal explains why not.
        let (target, ask) = match self.offer().or(self.aboard().map(|_| Offer::Leave))? {
            Offer::Open => return self.open(),
            Offer::TakeLane => {
                self.pilot.wants_lane = true;
                return Some(());
            }
            Offer::Pilot(ship) => (Some(ship), Ask::Pilot),
            Offer::Ride(ship) => (Some(ship), Ask::Ride),
            Offer::Dock(station) => (Some(station), Ask::Dock),
            Offer::Leave => (None, Ask::Leave),
            Offer::Launch => (None, Ask::Launch),
        };
        self.act(target, &ask).map(drop)
    }
}
