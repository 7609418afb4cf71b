//! Flying a ship, which turns to where its pilot looks.

use tradelane::{NetId, PredictError};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Fire, Flight, Guns, Ship, ShipInput, Weapon};

use super::{Controls, Happening, Session};
use crate::rules::effects::Capsule;

/// The share of the remaining angle that a following camera turns in a tick.
const FOLLOW_SHARE: f64 = 0.05;

#[derive(Default)]
pub(super) struct PilotState {
    guns: Guns,
    pub wants_lane: bool,
}

impl Session {
    pub(super) fn fly(&mut self, entity: NetId) -> Result<(), PredictError> {
        let ship = self.client.predicted::<Ship>(entity).or(self.client.get(entity)).unwrap_or_default();
        let Controls { stick, rise, sink, hurry: thrust, cruise, .. } = self.controls;
        self.on_foot.take_jump();
        self.pilot.wants_lane &=
            ship.trip_from_here(&self.physics.space.lanes).is_some() && ship.flight == Flight::Free;
        let turning = if ship.flight == Flight::Free && !self.client.is_driven(entity) {
            self.camera.level(self.client.tick_rate().map_or(0.0, |rate| rate.interval().as_secs_f64()));
            ship.turn_to(self.camera.rotation() * DVec3::NEG_Z, self.camera.rotation() * DVec3::Y)
        } else {
            self.camera.follow(ship.pose.rotation, FOLLOW_SHARE);
            ShipInput::default()
        };
        let (throttle, up) = (stick.y.max(stick.y / 4.0), f32::from(rise) - f32::from(sink));
        let take_lane = self.pilot.wants_lane;
        self.client.set_input(entity, &ShipInput { throttle, right: stick.x, up, thrust, cruise, take_lane, ..turning })
    }

    /// Fires the weapons whose triggers are held. `None` if the ship cannot fire.
    pub(super) fn use_guns(&mut self, entity: NetId) -> Option<()> {
        let ship = self.client.predicted::<Ship>(entity).filter(|ship| ship.flight == Flight::Free)?;
        let (tick, tick_rate) = self.client.tick().zip(self.client.tick_rate())?;
        for (weapon, is_pulled) in [(Weapon::Gun, self.controls.primary), (Weapon::Launcher, self.controls.secondary)] {
            if !(is_pulled && self.pilot.guns.pull(weapon, tick, tick_rate)) {
                continue;
            }
            let fire = Fire::new(weapon, &ship).aimed(self.camera.rotation() * DVec3::NEG_Z);
            if self.is_inspecting && weapon == Weapon::Gun {
                let parts = Capsule::along(fire.from, fire.way(), self.client.drawn().without(entity));
                self.emit(Happening::Aimed(parts));
            }
            match self.report_shot(entity, &fire) {
                Some(target) => self.client.act_at(entity, target, &fire),
                None => self.client.act(entity, &fire),
            }
            .ok()?;
        }
        Some(())
    }
}
