//! How fast a link may be driven, judged from queueing delay.
//!
//! The signal is the median time from sending a packet to its ack, over a short window. It is compared
//! with a low percentile of the earlier windows, never with a minimum, because on a link that reorders
//! a few packets take no time at all. How much more counts as a queue grows with the link's own noise.
//! Loss counts only when it is far above what is usual for the link. A delay that leaps is acted on at once.

use std::collections::VecDeque;
use std::time::Duration;

use crate::prefetch;
use crate::time::Time;

const FIRST_BYTES_PER_S: f64 = 32_000.0;
const MIN_BYTES_PER_S: f64 = 4_000.0;
/// A delay that leaps by this much means that the link is far slower than the rate, and cannot wait for a window.
const FLOOD_S: f64 = 0.3;
/// Until that queue has gone. At the minimum rate, it might last until the connection timed out.
const FLOODED_BYTES_PER_S: f64 = 1_000.0;
const WINDOW_S: [f64; 2] = [0.1, 0.25];
const MIN_WINDOW_ACKS: usize = 4;
const REMEMBERED_WINDOWS: usize = 256;
const QUEUE_S: f64 = 0.025;
const NOISE_ALLOWED: f64 = 4.0;
/// From one window to the next.
const OVERTAKING_KEPT: f64 = 0.96;
const MAX_OVERTAKING_S: f64 = 0.25;
const YOUNG_WINDOWS: usize = 24;
const QUIET_S: f64 = 0.005;
const DRAINED_S: f64 = 0.005;
/// A backoff aims to empty the queue in this time.
const DRAIN_S: f64 = 0.6;
const DELIVERY_SPAN: Duration = Duration::from_millis(400);
/// Growth per window. It starts small after a backoff and compounds, to find new room quickly.
const GENTLEST_GROWTH: f64 = 0.01;
const STEEPEST_GROWTH: f64 = 0.4;
const NEW_ROUTE_AFTER: Duration = Duration::from_secs(1);
const UNUSUAL_LOSS: f64 = 0.25;
/// Acks that come after a longer silence than this were held up at the peer or on the way back.
const ACK_STALL: Duration = Duration::from_millis(150);

#[derive(Clone, Copy)]
struct Past {
    delay_s: f64,
    change_s: f64,
    /// How far the delay turned back. A queue that builds or drains does not, and noise does.
    reversal_s: f64,
    loss: f64,
}

pub(super) struct RateControl {
    /// In wire bytes.
    pub bytes_per_s: f64,
    growth: f64,
    /// What was getting through when a queue was last seen.
    ceiling: f64,
    /// Whether the rate held anything back in this window.
    pub was_limiting: bool,
    window: Vec<f64>,
    window_start: Time,
    past: VecDeque<Past>,
    sorted: Vec<f64>,
    backed_off_at: Time,
    /// Whether this window has packets from before that, which say nothing of the present rate.
    predates_backoff: bool,
    is_draining: bool,
    /// When a queue that is still there was first seen at the minimum rate, and the delay then.
    at_minimum: Option<(Time, f64)>,
    /// The delay from before a flood, while it lasts.
    before_flood_s: Option<f64>,
    delivered: VecDeque<(Time, u32)>,
    /// The arrival of the latest acks, and of those before.
    acks_at: [Time; 2],
    /// When the newest packet acked was sent, with the latest acks and without them.
    newest_acked: [Time; 2],
    /// The most that a packet has lately been overtaken by, which a queue never does.
    overtaken_s: f64,
}

impl Default for RateControl {
    fn default() -> Self {
        let (window, past, sorted, delivered) = Default::default();
        let (window_start, backed_off_at, acks_at) = Default::default();
        Self {
            bytes_per_s: FIRST_BYTES_PER_S,
            growth: STEEPEST_GROWTH,
            ceiling: f64::INFINITY,
            was_limiting: false,
            predates_backoff: false,
            is_draining: false,
            at_minimum: None,
            before_flood_s: None,
            newest_acked: Default::default(),
            overtaken_s: 0.0,
            window,
            window_start,
            past,
            sorted,
            backed_off_at,
            delivered,
            acks_at,
        }
    }
}

fn percentile(values: &mut [f64], percent: usize) -> f64 {
    *values.select_nth_unstable_by(values.len() * percent / 100, f64::total_cmp).1
}

impl RateControl {
    pub fn prefetch(&self) {
        prefetch::ends(&self.delivered);
        prefetch::end(&self.window);
        prefetch::ends(&self.past);
    }

    /// `held` is how long the peer kept the newest packet that this ack is for.
    pub fn on_ack(&mut self, sent_at: Time, arrived: Time, held: Duration, wire_bytes: u32) {
        if arrived > self.acks_at[0] {
            self.acks_at = [arrived, self.acks_at[0]];
            self.newest_acked[1] = self.newest_acked[0];
        }
        self.newest_acked[0] = self.newest_acked[0].max(sent_at);
        self.overtaken_s =
            self.overtaken_s.max(self.newest_acked[1].since(sent_at).as_secs_f64().min(MAX_OVERTAKING_S));
        self.delivered.push_back((arrived, wire_bytes));
        while self.delivered.pop_front_if(|(then, _)| arrived.since(*then) > DELIVERY_SPAN).is_some() {}
        let is_first_after_stall = self.acks_at[0].since(self.acks_at[1]) > ACK_STALL
            && self.delivered.iter().rev().nth(1).is_some_and(|(then, _)| *then == arrived);
        if !is_first_after_stall {
            self.predates_backoff |= sent_at < self.backed_off_at;
            self.window.push(arrived.since(sent_at).saturating_sub(held).as_secs_f64());
        }
    }

    /// `loss` is the share of recent packets that were lost.
    pub fn update(&mut self, now: Time, loss: f64) {
        if self.attend_to_flood(now) {
            return;
        }
        // The rate changes at most once a round trip, or it would outrun the news of a queue.
        let window_s = self.past.back().map_or(0.0, |last| last.delay_s).clamp(WINDOW_S[0], WINDOW_S[1]);
        if now.since(self.window_start).as_secs_f64() < window_s || self.window.len() < MIN_WINDOW_ACKS {
            return;
        }
        let delay_s = percentile(&mut self.window, 50);
        self.overtaken_s *= OVERTAKING_KEPT;
        let change_s = self.past.back().map_or(0.0, |last| delay_s - last.delay_s);
        self.window.clear();
        self.window_start = now;
        self.past.drain(..usize::from(self.past.len() == REMEMBERED_WINDOWS));
        let reversal = self
            .past
            .back()
            .filter(|last| last.change_s * change_s < 0.0)
            .map(|last| last.change_s.abs().min(change_s.abs()));
        self.past.push_back(Past { delay_s, change_s, reversal_s: reversal.unwrap_or(0.0), loss });

        let delivered_per_s =
            self.delivered.iter().map(|&(_, bytes)| f64::from(bytes)).sum::<f64>() / DELIVERY_SPAN.as_secs_f64();
        let (was_limiting, is_stale) =
            (std::mem::take(&mut self.was_limiting), std::mem::take(&mut self.predates_backoff));
        if !was_limiting && delivered_per_s < MIN_BYTES_PER_S {
            return;
        }
        let is_young = self.is_young();
        let noise_s = self.past.iter().map(|past| past.reversal_s).sum::<f64>() / self.past.len() as f64;
        // Where packets overtake, a few windows are all quick ones, and make the usual delay look low.
        let tolerated_s = QUEUE_S + NOISE_ALLOWED * noise_s + self.overtaken_s;
        // A percentile is slow to find, and makes no difference where no window was much quicker than this one.
        let may_be_queued = self.is_draining || self.past.iter().any(|past| delay_s - past.delay_s > tolerated_s);
        let queue_s = if may_be_queued { delay_s - self.usual_delay_s() } else { 0.0 };
        // On a link that is or may be noisy, one slow window proves nothing.
        let lasting_queue_s = if noise_s > QUIET_S || is_young { queue_s.min(queue_s - change_s) } else { queue_s };
        self.at_minimum.take_if(|_| lasting_queue_s <= tolerated_s);
        if lasting_queue_s > tolerated_s {
            self.ceiling = delivered_per_s / (1.0 - self.usual_loss(loss)).max(0.1);
            let draining = self.ceiling * (1.0 - queue_s / DRAIN_S).clamp(0.5, 0.85);
            if is_stale {
                self.bytes_per_s = self.bytes_per_s.min(draining)
            } else {
                self.back_off(now, draining, delay_s)
            }
        } else if loss > UNUSUAL_LOSS // The next implies it, but takes a percentile.
            && loss > self.usual_loss(loss) + UNUSUAL_LOSS
            && delivered_per_s > MIN_BYTES_PER_S * 4.0
        {
            (self.bytes_per_s, self.growth) = (self.bytes_per_s * 0.95, GENTLEST_GROWTH);
        } else if self.is_draining {
            // A queue that is left standing would come to count as the link's usual delay.
            self.is_draining = is_stale || (queue_s > DRAINED_S && change_s < 0.0);
        } else if is_young && queue_s > tolerated_s {
            // The first growth is steep, and one more step of it would leave a long queue.
        } else if was_limiting && !is_stale {
            if self.overtaken_s > QUEUE_S {
                // Here a backoff is often a false alarm, and must not cost much.
                self.growth = self.growth.max(GENTLEST_GROWTH * 10.0);
            } else if (0.95..1.1).contains(&(self.bytes_per_s / self.ceiling)) {
                // Near the rate at which a queue last grew, one is likely to grow again.
                self.growth = self.growth.min(GENTLEST_GROWTH * 1.5);
            }
            self.bytes_per_s *= 1.0 + self.growth;
            self.growth = (self.growth * 1.25).min(STEEPEST_GROWTH);
        }
        self.bytes_per_s = self.bytes_per_s.clamp(MIN_BYTES_PER_S, 1e10);
    }

    /// Returns whether there is one. Its delays are not remembered, as they are not the link's own.
    fn attend_to_flood(&mut self, now: Time) -> bool {
        let Some(before_s) = self.before_flood_s else {
            let Some((&[earlier, newest], &first)) = self.window.last_chunk().zip(self.window.first()) else {
                return false;
            };
            let before_s = self.past.back().map_or(first, |last| last.delay_s);
            if earlier.min(newest) <= before_s + FLOOD_S + self.overtaken_s || newest <= earlier + QUEUE_S {
                return false;
            }
            (self.bytes_per_s, self.backed_off_at, self.before_flood_s) = (FLOODED_BYTES_PER_S, now, Some(before_s));
            self.window.clear();
            return true;
        };
        if std::mem::take(&mut self.predates_backoff) {
            self.window.clear();
        }
        if let [first, _, _, .., newest] = self.window[..] {
            // A delay that does not fall is a new route's.
            if newest < before_s + FLOOD_S / 2.0 || newest > first - QUEUE_S {
                (self.bytes_per_s, self.growth, self.before_flood_s) = (MIN_BYTES_PER_S, GENTLEST_GROWTH * 10.0, None);
                self.past.back_mut().into_iter().for_each(|last| last.delay_s = newest);
            }
            self.window.clear();
        }
        true
    }

    fn is_young(&self) -> bool {
        self.past.len() < YOUNG_WINDOWS
    }

    fn usual_delay_s(&mut self) -> f64 {
        // Of a few windows, a low percentile is the minimum, which may have been all packets that overtook.
        let percent = if self.is_young() && self.overtaken_s > QUEUE_S { 34 } else { 4 };
        self.usual(|past| past.delay_s, percent)
    }

    fn usual_loss(&mut self, latest: f64) -> f64 {
        if self.is_young() { latest } else { self.usual(|past| past.loss, 25) }
    }

    fn usual(&mut self, figure: fn(&Past) -> f64, percent: usize) -> f64 {
        self.sorted.clear();
        self.sorted.extend(self.past.iter().map(figure));
        percentile(&mut self.sorted, percent)
    }

    fn back_off(&mut self, now: Time, draining: f64, delay_s: f64) {
        // A delay that does not fall even at the lowest rate is the path's own, so it has a new route.
        let at_minimum = self.at_minimum.take().filter(|_| self.bytes_per_s <= MIN_BYTES_PER_S);
        let (since, from_s) = at_minimum.filter(|&(_, from_s)| delay_s > from_s - QUEUE_S).unwrap_or((now, delay_s));
        if now.since(since) > NEW_ROUTE_AFTER {
            self.past.clear();
            self.growth = STEEPEST_GROWTH;
            return;
        }
        self.at_minimum = (self.bytes_per_s <= MIN_BYTES_PER_S).then_some((since, from_s));
        self.bytes_per_s = draining.min(self.bytes_per_s * 0.95);
        (self.growth, self.backed_off_at, self.is_draining) = (GENTLEST_GROWTH * 2.0, now, true);
    }
}
