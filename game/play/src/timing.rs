//! How long frames take, for the overlay and for `--json`.

use std::time::Duration;

use bevy::platform::time::Instant;
use bevy::prelude::*;

use crate::game::{Phase, Screen};
use crate::view::Land;

#[derive(Default)]
struct Tally {
    count: u32,
    total: Duration,
    longest: Duration,
}

impl Tally {
    fn add(&mut self, time: Duration) {
        *self = Self { count: self.count + 1, total: self.total + time, longest: self.longest.max(time) };
    }

    #[cfg(not(target_family = "wasm"))]
    fn figures(&self) -> serde_json::Value {
        let mean = self.total / self.count.max(1);
        serde_json::json!({ "count": self.count, "mean_ms": mean.as_secs_f64() * 1e3, "longest_ms": self.longest.as_secs_f64() * 1e3 })
    }
}

#[derive(Resource, Default)]
pub struct Timing {
    /// The smoothed frame time.
    pub frame: Duration,
    still: Tally,
    streaming: Tally,
    /// The part of a streaming frame that is spent in the game's systems, and not in the renderer.
    updates: Tally,
    started: Option<Instant>,
    /// A bit for each of the last few frames, set if that frame uploaded meshes. The renderer works a frame or two
    /// behind.
    arrivals: u8,
}

#[cfg(not(target_family = "wasm"))]
impl Timing {
    pub fn figures(&self) -> serde_json::Value {
        let Self { still, streaming, updates, .. } = self;
        let frames = still.count + streaming.count;
        serde_json::json!({
            "frames": frames,
            "fps": f64::from(frames) / (still.total + streaming.total).as_secs_f64().max(f64::MIN_POSITIVE),
            "still_frames": still.figures(),
            "streaming_frames": streaming.figures(),
            "streaming_updates": updates.figures(),
        })
    }
}

fn record(mut timing: ResMut<Timing>, time: Res<Time<Real>>, screen: Res<Screen>, land: Res<Land>) {
    timing.frame = (timing.frame * 7 + time.delta()) / 8;
    timing.arrivals = (timing.arrivals << 1 | u8::from(land.arrivals > 0)) & 0b111;
    match timing.started.filter(|_| *screen == Screen::World) {
        Some(_) if timing.arrivals == 0 => timing.still.add(time.delta()),
        Some(started) => {
            timing.streaming.add(time.delta());
            timing.updates.add(started.elapsed());
        }
        None => {}
    }
}

pub fn plugin(app: &mut App) {
    let start = |mut timing: ResMut<Timing>| timing.started = Some(Instant::now());
    app.init_resource::<Timing>().add_systems(Update, (start.before(Phase::Input), record.after(Phase::Show)));
}
