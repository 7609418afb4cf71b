//! The context action: the one interaction that is available where the player is.

use tradelane::{NetId, Pose};
use tradelane_kit::{Character, Flight, Ship, Station, Verb};

use super::Session;
use super::on_foot::HandTarget;
use crate::rules::blocks::KINDS;
use crate::rules::star_system::{JUMP_GATE, JUMP_GATE_RADIUS_M, StarSystem};
use crate::rules::{Ask, BOARDING_REACH_M, Helm, Nameplate, ShipBeacon, map};

/// An action is offered only within this share of its reach, as the server's positions differ a little from the
/// client's.
pub(super) const MARGIN: f64 = 0.85;

/// What [`Deed::Accept`](super::Deed::Accept) would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    /// Open the container that the player looks at.
    Open,
    /// Open the market of the counter that the player stands by.
    OpenMarket,
    /// Close that market.
    CloseMarket,
    /// Take the helm of this ship.
    Pilot(NetId),
    /// Take the helm of this ship, and give up the player's own.
    Replace(NetId),
    /// Stand on this ship, which is another player's.
    Ride(NetId),
    /// Get out of a ship that has landed.
    Leave,
    /// Enter the lane whose gate the ship is in.
    TakeLane,
    /// Drop out of the lane.
    LeaveLane,
    /// Dock at this station.
    Dock(NetId),
    /// Leave the station.
    Launch,
    /// Go through the jump gate.
    Jump,
}

impl Session {
    /// The ship that the character could board on foot: its own, or else the nearest.
    pub(super) fn nearest_ship(&self) -> Option<NetId> {
        let (scene, character) = (self.client.drawn(), self.active_character()?);
        let feet = scene.pose(self.body()?)?.position;
        let near = scene.near::<Ship>(feet.into(), BOARDING_REACH_M * MARGIN);
        let near =
            near.filter(|&(ship, _)| character.parent.0 != Some(ship) && self.client.get::<Helm>(ship).is_some());
        let rank = |&(ship, pose): &(NetId, Pose)| (!self.is_own(ship), (pose.position.distance(feet) * 100.0) as u64);
        near.min_by_key(rank).map(|(ship, _)| ship)
    }

    pub(super) fn aboard(&self) -> Option<NetId> {
        let parent = self.client.get::<Character>(self.body()?)?.parent.0;
        parent.filter(|&parent| self.client.get::<Ship>(parent).is_some())
    }

    pub(super) fn offer(&self) -> Option<Offer> {
        if let Some(ship) = self.client.owned::<Ship>() {
            return self.offer_at_helm(&self.client.predicted(ship)?);
        }
        let is_free = |ship| self.client.get::<Helm>(ship).is_some_and(|helm| !helm.is_taken);
        let has_ship = self.client.get::<ShipBeacon>(self.body()?).is_some_and(|beacon| beacon.0.is_some());
        let board = |ship| match self.client.get::<Nameplate>(ship) {
            _ if !is_free(ship) => Offer::Ride(ship),
            Some(_) if !self.is_own(ship) => Offer::Ride(ship),
            None if has_ship => Offer::Replace(ship),
            _ => Offer::Pilot(ship),
        };
        match (self.hand_target(Verb::Interact)?.1, self.aboard()) {
            _ if self.open_market().is_some() => Some(Offer::CloseMarket),
            (HandTarget::Block(hit), _) if KINDS.is_container(hit.block) => Some(Offer::Open),
            (_, Some(ship)) if map::landing_place(&self.client.drawn().pose(ship)?, self.world.blocks()).is_some() => {
                Some(Offer::Leave)
            }
            (_, Some(ship)) => is_free(ship).then_some(Offer::Pilot(ship)),
            _ => self.nearest_ship().map(board).or_else(|| self.market_in_reach().map(|_| Offer::OpenMarket)),
        }
    }

    fn offer_at_helm(&self, ship: &Ship) -> Option<Offer> {
        let in_reach = |(entity, station): &(NetId, Station)| {
            let way = self.client.drawn().pose(*entity).map(|pose| ship.pose.position - pose.position);
            way.is_some_and(|way| station.reaches(way * 1.05))
        };
        let has_gate = self.client.settings::<StarSystem>().is_some_and(|system| system.gate_to.is_some());
        match ship.flight {
            Flight::Docked(_) => Some(Offer::Launch),
            Flight::InLane(_) => Some(Offer::LeaveLane),
            Flight::Free if has_gate && ship.pose.position.distance(JUMP_GATE) < JUMP_GATE_RADIUS_M * MARGIN => {
                Some(Offer::Jump)
            }
            Flight::Free if ship.trip_from_here(&self.physics.space.lanes).is_some() => Some(Offer::TakeLane),
            Flight::Free if map::landing_place(&ship.pose, self.world.blocks()).is_some() => Some(Offer::Leave),
            Flight::Free => self.client.iter::<Station>().find(in_reach).map(|(station, _)| Offer::Dock(station)),
            _ => None,
        }
    }

    pub(super) fn accept_offer(&mut self) -> Option<()> {
        // Someone aboard with no offer still asks to leave, so that the server's refusal explains why not.
        let (target, ask) = match self.offer().or(self.aboard().map(|_| Offer::Leave))? {
            offer @ (Offer::OpenMarket | Offer::CloseMarket) => {
                self.on_foot.wants_market = offer == Offer::OpenMarket;
                return Some(());
            }
            Offer::Open => return self.open(),
            Offer::TakeLane => {
                self.pilot.wants_lane = true;
                return Some(());
            }
            Offer::Pilot(ship) | Offer::Replace(ship) => (Some(ship), Ask::Pilot),
            Offer::Ride(ship) => (Some(ship), Ask::Ride),
            Offer::Dock(station) => (Some(station), Ask::Dock),
            Offer::Leave => (None, Ask::Leave),
            Offer::LeaveLane => (None, Ask::LeaveLane),
            Offer::Launch => (None, Ask::Launch),
            Offer::Jump => (None, Ask::Jump),
        };
        self.act(target, &ask).map(drop)
    }
}
