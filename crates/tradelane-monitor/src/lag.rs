//! Which players count as lagging.

use tradelane::Player;

const LOSS_THRESHOLD: f64 = 0.1;
const ROUND_TRIP_THRESHOLD_S: f64 = 0.25;
const SILENCE_THRESHOLD_S: f64 = 3.0;

/// The worst thing about a bad link.
#[derive(Clone, Copy)]
pub(crate) struct Lag {
    pub cause: &'static str,
    /// The figure as a multiple of its threshold, so at least 1.
    pub severity: f64,
}

impl Lag {
    pub fn of(player: Player) -> Option<Self> {
        let link = player.link();
        let candidates = [
            Self { cause: "loss", severity: f64::from(link.loss_in.max(link.loss_out)) / LOSS_THRESHOLD },
            Self { cause: "round_trip", severity: link.round_trip.as_secs_f64() / ROUND_TRIP_THRESHOLD_S },
            Self { cause: "silence", severity: player.silence().as_secs_f64() / SILENCE_THRESHOLD_S },
        ];
        candidates.into_iter().filter(|lag| lag.severity >= 1.0).max_by(|a, b| a.severity.total_cmp(&b.severity))
    }
}
