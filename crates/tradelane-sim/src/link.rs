//! A description of a link's faults.

use std::num::NonZeroU64;
use std::time::Duration;

/// How often a fault strikes a packet.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Chance {
    /// The share of packets, from 0 to 1.
    pub rate: f64,
    /// The chance of repeating the last outcome instead of drawing afresh. Correlation makes bursts, and does not
    /// change the overall `rate`.
    pub correlation: f64,
}

/// How delays are spread around their mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Distribution {
    /// Evenly, up to the jitter either way.
    #[default]
    Uniform,
    /// With the jitter as the standard deviation.
    Normal,
    /// With the jitter as the standard deviation, but skewed: mostly a little early and sometimes very late.
    Pareto,
    /// A quarter normal and three quarters Pareto.
    ParetoNormal,
}

/// A token bucket, which drops what exceeds a rate and queues nothing.
#[doc(alias = "token bucket", alias = "rate limit")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policer {
    /// How fast the bucket fills, on the wire.
    pub rate_bits_per_s: NonZeroU64,
    /// The bucket's capacity.
    pub burst_bytes: u64,
}

/// What a link does to the packets of one direction. The default is a perfect link.
///
/// Parse one from a name, from the words of `tc netem`, or from a name and then words:
///
/// | Name | Words |
/// |---|---|
/// | `clean` | `delay 50ms` |
/// | `typical` | `delay 50ms 5ms loss 1%` |
/// | `rough` | `delay 100ms 20ms distribution normal loss 0.3% 25% duplicate 1% corrupt 0.1% reorder 25% 50%` |
/// | `lossy` | `delay 100ms 20ms distribution normal loss 50%` |
/// | `wifi` | `delay 15ms slot 2ms 40ms loss 0.5%` |
/// | `mobile` | `delay 30ms rate 10mbit fade 95% slot 1ms 10ms` |
///
/// Every time, percentage, rate and size needs its unit. As in `tc`, `kbit` is 1,000 bits a second, `kbps` is 1,000
/// *bytes* a second and `kb` is 1,024 bytes. A link that is given to a connection applies to each direction by itself,
/// where `tc` shapes only what leaves one interface.
///
/// | Word | Does | Unlike in `tc` |
/// |---|---|---|
/// | `delay TIME [JITTER [CORRELATION]]` | Delays each packet. | Jitter reorders packets even with a `rate`. |
/// | `distribution uniform\|normal\|pareto\|paretonormal` | Shapes the jitter. | Its tails are not cut off. |
/// | `loss`, `duplicate`, `corrupt` or `reorder`, with `PERCENT [CORRELATION]` | See the fields. | A correlation is the chance of repeating the last outcome, and so leaves the share as it is. A corrupt packet is dropped on arrival. |
/// | `rate RATE` | Queues packets for a bottleneck. | The queue comes before the delay, and packets that are reordered wait in it too. |
/// | `limit PACKETS` | Drops packets beyond those queued or in flight. | |
/// | `slot MIN [MAX]` | Holds packets, and lets them go in batches. | Slots come before the delay, and a batch has no limit. |
/// | `police rate RATE burst SIZE` | Drops what exceeds a token bucket. | In `tc`, policing is a filter's action, and not part of netem. |
/// | `fade PERCENT` | Lets the rate wander, by up to that share below `rate`. | `tc` has no such word. |
/// | `tcp FLOWS` | Shares the bottleneck with endless TCP downloads. | `tc` has no such word. |
#[doc(alias = "netem", alias = "network conditions", alias = "packet loss", alias = "latency")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// The mean time in flight.
    pub delay: Duration,
    /// The spread of the delay. A delay is never below zero.
    pub jitter: Duration,
    /// The chance that a packet takes as long as the last.
    pub jitter_correlation: f64,
    /// The distribution of the jitter.
    pub distribution: Distribution,
    /// Packets that vanish.
    pub loss: Chance,
    /// Packets that arrive twice.
    pub duplicate: Chance,
    /// Packets that use the link but are dropped on arrival, as a transport's checks would.
    pub corrupt: Chance,
    /// Packets that skip the delay.
    pub reorder: Chance,
    /// The bottleneck, in bits a second on the wire. Packets queue for it before their delay.
    pub rate_bits_per_s: Option<NonZeroU64>,
    /// With this many packets queued or in flight, more are dropped.
    pub limit_packets: usize,
    /// The share of the rate that is lost at the worst of times, from 0 to below 1. The rate wanders from best to worst
    /// in some tens of seconds.
    pub fade: f64,
    /// The least and the most time from one batch of packets to the next, as with Wi-Fi's aggregation.
    pub slot: Option<[Duration; 2]>,
    /// A policer, which packets meet before the bottleneck.
    pub policer: Option<Policer>,
    /// TCP Reno flows that share the bottleneck and the policer, with a round trip of twice the delay.
    pub tcp_flows: u8,
}

impl Default for Link {
    fn default() -> Self {
        Self {
            delay: Duration::ZERO,
            jitter: Duration::ZERO,
            jitter_correlation: 0.0,
            distribution: Distribution::Uniform,
            loss: Chance::default(),
            duplicate: Chance::default(),
            corrupt: Chance::default(),
            reorder: Chance::default(),
            rate_bits_per_s: None,
            limit_packets: 1000,
            fade: 0.0,
            slot: None,
            policer: None,
            tcp_flows: 0,
        }
    }
}

impl Link {
    /// 50 ms each way, and nothing else.
    pub fn clean() -> Self {
        Self::preset("clean")
    }

    /// A little jitter and 1% loss.
    pub fn typical() -> Self {
        Self::preset("typical")
    }

    /// 100 ms each way, with heavy jitter and reordering.
    pub fn rough() -> Self {
        Self::preset("rough")
    }

    /// 100 ms each way, and half of all packets lost.
    pub fn lossy() -> Self {
        Self::preset("lossy")
    }

    /// A short delay, with packets held for up to 40 ms and let go in batches.
    pub fn wifi() -> Self {
        Self::preset("wifi")
    }

    /// A rate that wanders between 0.5 and 10 Mbit/s, behind a deep queue.
    pub fn mobile() -> Self {
        Self::preset("mobile")
    }

    /// Nothing gets through.
    #[doc(alias = "outage", alias = "partition")]
    pub fn cut() -> Self {
        Self { loss: Chance { rate: 1.0, correlation: 0.0 }, ..Self::default() }
    }

    fn preset(name: &str) -> Self {
        name.parse().expect("the named links are valid")
    }
}
