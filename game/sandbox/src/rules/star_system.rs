//! Star systems. Each is one world of a fleet, and its name decides its prices and its land.

use tradelane::Replicate;
use tradelane_kit::glam::DVec3;

use super::map::STATIONS;

/// The centre of the jump gate, which is beside the first station and clear of its lanes.
pub const JUMP_GATE: DVec3 = DVec3::new(STATIONS[0].x - 700.0, STATIONS[0].y, STATIONS[0].z);
/// A ship can jump from within this distance of the gate's centre.
pub const JUMP_GATE_RADIUS_M: f64 = 120.0;
/// The system that has the prices and the land of a server with no fleet.
#[cfg(feature = "server")]
const HOME: &str = "sol";

/// The settings that tell clients where they are.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct StarSystem {
    /// It is empty on a server with no fleet.
    pub name: String,
    /// Where the jump gate leads. With no other system there is no gate.
    pub gate_to: Option<String>,
}

/// The default seed of a system's land. This is FNV-1a, and must never change, as prices follow from it.
#[cfg(feature = "server")]
pub fn seed_of(system: Option<&str>) -> u64 {
    let hash = |name: &str| {
        name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
    };
    system.filter(|&name| name != HOME).map_or(0, hash)
}

/// How much dearer each ore is in a system than at home, in percent. Away from home one is 30 to 50% dearer, and the next 25 to 45% cheaper,
/// so there is something to carry each way.
#[cfg(feature = "server")]
pub fn premiums_of(system: Option<&str>) -> [i8; 3] {
    let seed = seed_of(system) >> 16;
    let mut premiums = [30 + (seed % 21) as i8, -25 - (seed / 21 % 21) as i8, 0];
    premiums.rotate_left((seed / (21 * 21) % 3) as usize);
    if seed == 0 { [0; 3] } else { premiums }
}
