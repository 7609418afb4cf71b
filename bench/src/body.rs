//! The rigid body that the workloads replicate, and checking a client's copy of one.

use anyhow::{Result, ensure};
use bevy_ecs::component::Component;
use serde::{Deserialize, Serialize};
use tradelane::glam::{DVec3, Quat, Vec3};
use tradelane::{Hertz, Replicate, ServerConfig};

pub const STEP: f64 = 0.01;
pub const DEGREES: f64 = 0.25;
/// The precision of a predicted body for its owner. The server rounds such a body to it on every tick.
pub const OWNER_STEP: f64 = 0.001;
pub const OWNER_DEGREES: f64 = 0.025;

/// Replicated in steps of 1 cm and 1 cm/s, and to within 0.25°.
#[derive(Component, Replicate, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    /// In metres.
    #[replicate(step = STEP, rate = velocity)]
    pub position: Vec3,
    /// Which way the body faces.
    #[replicate(degrees = DEGREES)]
    pub rotation: Quat,
    /// In metres a second.
    #[replicate(step = STEP)]
    pub velocity: Vec3,
}

/// 30 ticks a second, every one of them sent, to any number of clients.
pub fn every_tick_at_30_hz() -> ServerConfig {
    ServerConfig { tick_rate: Hertz::new(30), send_rate: Hertz::new(30), max_players: usize::MAX, ..Default::default() }
}

/// Checks clients' copies against the server's bodies, and keeps the largest errors.
#[derive(Default)]
pub struct CopyChecker {
    /// Whether the server rounds its bodies to their owners' precision before it quantises them.
    pub is_rounded_twice: bool,
    pub position_m: f64,
    pub rotation_deg: f64,
    pub copies_checked: u64,
}

impl CopyChecker {
    pub fn check(&mut self, copy: &Body, truth: &Body) -> Result<()> {
        let [position, velocity] = [(copy.position, truth.position), (copy.velocity, truth.velocity)];
        let [a, b] = [copy, truth].map(|body| body.rotation.as_dquat().normalize());
        let rotation_deg = (2.0 * a.dot(b).abs().clamp(0.0, 1.0).acos()).to_degrees();
        let [more_m, more_deg] = if self.is_rounded_twice { [OWNER_STEP / 2.0, OWNER_DEGREES] } else { [0.0; 2] };
        let is_right = [position, velocity]
            .iter()
            .all(|(copy, truth)| is_within(copy.as_dvec3(), truth.as_dvec3(), STEP / 2.0 + more_m));
        ensure!(
            is_right && rotation_deg <= DEGREES + more_deg,
            "a client holds {copy:?} where the server had {truth:?}"
        );
        self.position_m = self.position_m.max(position.0.as_dvec3().distance(position.1.as_dvec3()));
        self.rotation_deg = self.rotation_deg.max(rotation_deg);
        self.copies_checked += 1;
        Ok(())
    }
}

/// Whether `copy` is `truth` quantized to the nearest step, allowing for the rounding of an `f32`.
pub fn is_nearest_step(copy: DVec3, truth: DVec3) -> bool {
    is_within(copy, truth, STEP / 2.0)
}

fn is_within(copy: DVec3, truth: DVec3, error: f64) -> bool {
    (copy - truth).abs().cmple(truth.abs() * f64::from(f32::EPSILON) + error + 1e-9).all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_that_is_off_by_more_than_the_precision_fails() {
        let truth = Body::default();
        let check = |copy| CopyChecker::default().check(&copy, &truth).is_ok();
        assert!(check(Body { position: Vec3::splat(0.0049), rotation: -Quat::from_rotation_x(0.004), ..truth }));
        assert!(!check(Body { position: Vec3::X * 0.0051, ..truth }));
        assert!(!check(Body { velocity: Vec3::Y * f32::NAN, ..truth }));
        assert!(!check(Body { rotation: Quat::from_rotation_x(0.0045), ..truth }));
        assert!(!check(Body { rotation: Quat::NAN, ..truth }));
    }
}
