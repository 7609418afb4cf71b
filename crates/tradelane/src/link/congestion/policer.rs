//! Finding out whether loss comes from sending too fast, as behind a policer or a shallow queue, which add no delay.
//!
//! Like BBR's long-term bandwidth estimate, the detector takes the throughput during heavy loss for the link's rate. It
//! then tests that by limiting the sender to a little less. If the loss stays, it is random, and from then on only loss
//! beyond it counts. The test holds beside a server's other flows too, since the server interleaves their packets fairly.

use super::tail_drop::TailDropDetector;
use crate::base::Time;

/// Loss is unusual if it takes this share of the packets that random loss leaves.
const UNUSUAL_SHARE: f64 = 0.08;
/// Unusual loss must also be this many standard deviations beyond chance.
const SIGNIFICANCE: f64 = 4.0;
/// Unusual loss must also last this long, which one burst does not.
const LEAST_SPAN_S: f64 = 0.25;
/// A run of losses that lasts this long is an outage, since a policer lets some of every round through.
const OUTAGE_S: f64 = 0.2;
const OUTAGE_PACKETS: f64 = 8.0;
/// The share of the measured throughput that is sent during a test.
const TEST_SHARE: f64 = 0.9;
/// The lowest limit. At a lower rate, a test would take many seconds.
const LEAST_LIMIT: f64 = 8_000.0;
/// If a link loses packets even while lightly used, its first this many packets only measure its random loss.
const FIRST_PACKETS: f64 = 24.0;
const TEST_PACKETS: f64 = 56.0;
/// The limit grows by this share a second at first, and that doubles every second.
const FIRST_GROWTH: f64 = 0.08;
const LIMIT_LIFETIME_S: f64 = 8.0;
/// The number of packets that the loss estimates average over.
const MEMORY_PACKETS: f64 = 128.0;
/// The estimate of random loss fades over this long, so that it is tested again in case a policer now causes the loss.
const MEMORY_S: f64 = 120.0;
/// Random loss below `RARE_LOSS` is negligible. TCP flows keep the loss of a queue that they fill below `HEAVY_LOSS`.
const RARE_LOSS: f64 = 0.03;
const HEAVY_LOSS: f64 = 0.12;
const MOST_RANDOM_LOSS: f64 = 0.9;

/// The state of the link when a packet is found to be delivered or lost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    /// Too little is being sent to cause any loss.
    Light,
    /// There is a long queue, whose overflow explains any loss. Or the sender is probing one, so that its throughput says
    /// nothing of the link's rate.
    Queueing,
    Other,
}

/// Statistics of a run of consecutive packets.
#[derive(Clone, Copy, Default)]
struct PacketStats {
    packets: f64,
    lost: f64,
    delivered_bytes: f64,
    /// When the first and the last were sent.
    sent: [Time; 2],
    last_loss_sent: Time,
}

impl PacketStats {
    fn extend(&mut self, later: Self) {
        if later.packets > 0.0 {
            self.sent = [if self.packets > 0.0 { self.sent[0] } else { later.sent[0] }, later.sent[1]];
            (self.packets, self.lost) = (self.packets + later.packets, self.lost + later.lost);
            self.delivered_bytes += later.delivered_bytes;
            self.last_loss_sent = self.last_loss_sent.max(later.last_loss_sent);
        }
    }

    fn span_s(&self) -> f64 {
        self.sent[1].since(self.sent[0]).as_secs_f64()
    }

    fn loss(&self) -> f64 {
        self.lost / self.packets
    }

    fn is_beyond_chance(&self, loss: f64) -> bool {
        self.lost - self.packets * loss > SIGNIFICANCE * (self.packets * loss * (1.0 - loss) + 1.0).sqrt()
    }
}

#[derive(Clone, Copy)]
struct Limit {
    rate: f64,
    set_at: Time,
    /// The loss that caused this limit. `None` once the limit has been tested.
    untested_loss: Option<f64>,
}

#[derive(Default)]
pub(super) struct PolicerDetector {
    random_loss: f64,
    recent_loss: f64,
    judged: f64,
    /// The losses since the last packet that arrived.
    run: PacketStats,
    /// During a test, the test's packets. Otherwise, the packets since loss was last usual, which makes a CUSUM test
    /// (Page, 1954).
    stats: PacketStats,
    limit: Option<Limit>,
    tail_drop: TailDropDetector,
}

impl PolicerDetector {
    pub fn limit(&self) -> f64 {
        self.limit.map_or(f64::INFINITY, |limit| limit.rate)
    }

    pub fn random_loss(&self) -> f64 {
        self.random_loss
    }

    /// Whether a single loss is likely to be from a queue that TCP fills.
    pub fn is_loss_telling(&self) -> bool {
        self.random_loss < RARE_LOSS && self.recent_loss < HEAVY_LOSS
    }

    /// Call this for each packet, in the order sent.
    pub fn add(&mut self, sent_at: Time, wire_bytes: u32, is_lost: bool, context: Context) {
        let (packet, lost) =
            (PacketStats { packets: 1.0, sent: [sent_at; 2], ..PacketStats::default() }, f64::from(is_lost));
        self.judged = (self.judged + 1.0).min(MEMORY_PACKETS);
        self.recent_loss += (lost - self.recent_loss) / self.judged;
        if let Some(most_random_loss) = self.tail_drop.add(sent_at, is_lost) {
            self.random_loss = self.random_loss.min(most_random_loss);
        }
        if context == Context::Queueing {
            (self.run, self.stats) = Default::default();
            self.limit.take_if(|limit| limit.untested_loss.is_some());
        } else if (context == Context::Light || (self.judged < FIRST_PACKETS && self.random_loss > 0.0))
            && !self.is_testing()
        {
            self.random_loss = (self.random_loss + (lost - self.random_loss) / self.judged).min(MOST_RANDOM_LOSS);
            (self.run, self.stats) = Default::default();
        } else if self.limit.is_some_and(|limit| sent_at < limit.set_at) {
            // The packet was sent before the present limit, so it says nothing about that limit.
        } else if is_lost {
            self.run.extend(PacketStats { lost, last_loss_sent: sent_at, ..packet });
        } else {
            let run = std::mem::take(&mut self.run);
            let is_outage = run.span_s() > OUTAGE_S && run.packets >= OUTAGE_PACKETS;
            if is_outage {
                self.stats = PacketStats::default()
            } else {
                self.stats.extend(run)
            }
            self.stats.extend(PacketStats { delivered_bytes: wire_bytes.into(), ..packet });
            if !self.is_testing() && self.stats.loss() < self.unusual_loss() {
                self.stats = PacketStats::default();
            }
        }
    }

    /// Call this in each round. `duty` is the share of its rounds that the sender is managing to run.
    pub fn update(&mut self, now: Time, elapsed_s: f64, duty: f64) {
        let stats = self.stats;
        self.random_loss = (self.random_loss * (1.0 - elapsed_s / MEMORY_S).max(0.0)).min(self.recent_loss + 0.1);
        match &mut self.limit {
            Some(Limit { untested_loss: untested @ Some(_), .. }) => {
                let loss_before = untested.unwrap_or_default();
                let is_clear = stats.packets >= TEST_PACKETS || stats.is_beyond_chance(self.random_loss);
                if is_clear && stats.span_s() >= LEAST_SPAN_S {
                    *untested = None;
                    self.end_test(loss_before);
                }
                return;
            }
            Some(limit) => {
                let age_s = now.since(limit.set_at).as_secs_f64().min(LIMIT_LIFETIME_S);
                limit.rate += limit.rate * FIRST_GROWTH * (age_s - 1.0).exp2() * elapsed_s;
                self.limit.take_if(|_| age_s == LIMIT_LIFETIME_S);
            }
            None => {}
        }
        let is_lasting = stats.last_loss_sent.since(stats.sent[0]).as_secs_f64() >= LEAST_SPAN_S;
        if is_lasting && stats.is_beyond_chance(self.random_loss) {
            let throughput =
                stats.delivered_bytes / (stats.span_s() + elapsed_s) / (1.0 - self.random_loss) / duty.max(0.25);
            let rate = (throughput * TEST_SHARE).max(LEAST_LIMIT);
            self.limit = Some(Limit { rate, set_at: now, untested_loss: Some(stats.loss()) });
            (self.run, self.stats) = Default::default();
        }
    }

    fn is_testing(&self) -> bool {
        self.limit.is_some_and(|limit| limit.untested_loss.is_some())
    }

    fn unusual_loss(&self) -> f64 {
        self.random_loss + UNUSUAL_SHARE * (1.0 - self.random_loss)
    }

    fn end_test(&mut self, loss_before: f64) {
        let test = std::mem::take(&mut self.stats);
        let has_stayed = test.loss() > self.random_loss + ((loss_before - self.random_loss) / 4.0).min(UNUSUAL_SHARE);
        self.limit.take_if(|_| has_stayed);
        let likely = if has_stayed { test.loss() } else { self.random_loss };
        let uncertainty = 2.0 * (likely * (1.0 - likely) / test.packets).sqrt();
        self.random_loss = match has_stayed {
            true => test.loss().midpoint(loss_before.min(test.loss() + uncertainty)).min(MOST_RANDOM_LOSS),
            false => self.random_loss.min(test.loss() + uncertainty),
        };
        self.recent_loss = self.recent_loss.max(self.random_loss);
    }
}
