//! A description of a link's faults.

use std::num::NonZeroU64;
use std::time::Duration;

/// How often a fault strikes a packet.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Chance {
    /// The share of packets, from 0 to 1.
    pub rate: f64,
    /// The chance of repeating the last outcome instead of drawing afresh. It makes bursts, and
    /// leaves `rate` the real rate.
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
    /// Likewise, but mostly a little early and sometimes very late.
    Pareto,
    /// A quarter normal and three quarters Pareto.
    ParetoNormal,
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
///
/// The words are `delay TIME [JITTER [CORRELATION]]`, `distribution uniform|normal|pareto|paretonormal`,
/// `loss`, `duplicate`, `corrupt` and `reorder`, each with `PERCENT [CORRELATION]`, `rate RATE` and
/// `limit PACKETS`. Every time, percentage and rate needs its unit. As in `tc`, `kbit` is 1,000 bits
/// a second and `kbps` is 1,000 *bytes* a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// The mean time in flight.
    pub delay: Duration,
    /// Its spread. A delay is never below zero.
    pub jitter: Duration,
    /// The chance that a packet takes as long as the last.
    pub jitter_correlation: f64,
    /// The form of the spread.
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
        }
    }
}

impl Link {
    /// 50 ms each way, and nothing else.
    pub fn clean() -> Self {
        Self::named("clean")
    }

    /// A little jitter and 1% loss.
    pub fn typical() -> Self {
        Self::named("typical")
    }

    /// 100 ms each way, with heavy jitter and reordering.
    pub fn rough() -> Self {
        Self::named("rough")
    }

    /// 100 ms each way, and half of all packets lost.
    pub fn lossy() -> Self {
        Self::named("lossy")
    }

    /// Nothing gets through.
    pub fn cut() -> Self {
        Self { loss: Chance { rate: 1.0, correlation: 0.0 }, ..Self::default() }
    }

    fn named(name: &str) -> Self {
        name.parse().expect("the named links are valid")
    }
}
