//! Network statistics, and simulated latency and loss.

use std::fmt;
use std::time::Duration;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use tradelane::{Client, Lane, Time};
use tradelane_sim::Link;

/// The faults that a player can add to its own connection, in both directions.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum TestLink {
    /// None
    #[default]
    Direct,
    /// 50 ms each way
    Clean,
    /// Also a little jitter, and 1% loss
    Typical,
    /// 100 ms each way, with heavy jitter and reordering
    Rough,
    /// 100 ms each way, and half of all packets lost
    Lossy,
}

impl TestLink {
    /// From the best to the worst.
    pub const ALL: [Self; 5] = [Self::Direct, Self::Clean, Self::Typical, Self::Rough, Self::Lossy];

    pub(super) fn faults(self) -> Option<Link> {
        [None, Some(Link::clean()), Some(Link::typical()), Some(Link::rough()), Some(Link::lossy())][self as usize]
    }
}

impl fmt::Display for TestLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("none is hidden").get_name())
    }
}

/// The connection over one [`NetSample::SPAN`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NetSample {
    /// The smoothed round-trip time.
    pub round_trip: Duration,
    /// The share of recent packets that were lost, down and up.
    pub loss: [f32; 2],
    /// The payload rate from the server: in the latest, ordered and bulk lanes, and in headers.
    pub down_bytes_per_s: [f32; 4],
    /// The total payload rate to the server.
    pub up_bytes_per_s: f32,
    /// How long inputs wait on the server.
    pub input_lead: Duration,
    /// The interpolation delay: how late other entities are drawn, beyond the link's own delay.
    pub view_delay: Duration,
    /// The prediction corrections within this span.
    pub corrections: u64,
}

impl NetSample {
    /// The least time between two samples.
    pub const SPAN: Duration = Duration::from_millis(250);
}

#[derive(Default)]
pub(super) struct NetSampler {
    sampled_at: Time,
    /// The byte counts at the last sample: received in each of three lanes and in headers, and then sent.
    bytes: [f64; 5],
    corrections: u64,
    /// When the count of bytes from the server last changed, and that count.
    last_received: (Time, u64),
}

impl NetSampler {
    pub fn silence(&self, now: Time) -> Duration {
        now.since(self.last_received.0)
    }

    /// Gives a sample when one is due.
    pub fn poll(&mut self, client: &Client, now: Time) -> Option<NetSample> {
        let link = client.link();
        if link.bytes_in != self.last_received.1 {
            self.last_received = (now, link.bytes_in);
        }
        let span = Some(now.since(self.sampled_at)).filter(|&span| span >= NetSample::SPAN)?;
        let (down, prediction) = (client.traffic().received, client.prediction());
        let [latest, ordered, bulk] = [Lane::Latest, Lane::Ordered, Lane::Bulk].map(|lane| down.lane(lane).bytes());
        let bytes = [latest, ordered, bulk, down.overhead().bytes(), link.bytes_out as f64];
        let rate = |place: usize| ((bytes[place] - self.bytes[place]).max(0.0) / span.as_secs_f64()) as f32;
        let sample = NetSample {
            round_trip: link.round_trip,
            loss: [link.loss_in, link.loss_out],
            down_bytes_per_s: [0, 1, 2, 3].map(rate),
            up_bytes_per_s: rate(4),
            input_lead: prediction.input_lead,
            view_delay: prediction.view_delay,
            corrections: prediction.corrections - self.corrections,
        };
        (self.sampled_at, self.bytes, self.corrections) = (now, bytes, prediction.corrections);
        Some(sample)
    }
}
