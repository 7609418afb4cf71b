//! A recording of a real link's capacity.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

/// What a link can deliver at each of a trace's times.
const OPPORTUNITY_BYTES: u64 = 1500;
const MAX_MILLIS: u64 = 365 * 86_400_000;

/// When a link could deliver packets, in the format of the Mahimahi emulator.
///
/// Each line is a time in milliseconds, at which the link takes 1,500 bytes off its queue. A time may repeat, and capacity
/// that finds the queue empty is lost. After its last time, a trace starts again.
///
/// ```
/// use std::time::Duration;
///
/// let trace: tradelane_sim::Trace = "10\n10\n20\n".parse()?;
/// assert_eq!(trace.capacity_bytes(Duration::from_secs(1)), 225_000);
/// # Ok::<(), tradelane_sim::TraceError>(())
/// ```
#[doc(alias = "Mahimahi", alias = "bandwidth trace")]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    /// The times of the delivery opportunities, in order. The last is above zero.
    millis: Arc<[u64]>,
}

/// Why some text is not a [`Trace`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// A line is not a single time.
    #[error("line {line} should be a whole number of milliseconds, of up to a year, and is {found:?}")]
    NotATime {
        /// The line's number, from 1.
        line: usize,
        /// The start of the line.
        found: String,
    },
    /// A time is before the one above it.
    #[error("the time on line {0} is earlier than the one before it")]
    OutOfOrder(usize),
    /// The trace has no time above zero, so it would repeat endlessly at one moment.
    #[error("a trace needs at least one time above zero")]
    Empty,
}

impl FromStr for Trace {
    type Err = TraceError;

    fn from_str(text: &str) -> Result<Self, TraceError> {
        let (mut millis, lines) = (Vec::new(), text.trim_start_matches('\u{feff}').lines().map(str::trim));
        for (line, text) in (1..).zip(lines).filter(|(_, text)| !text.is_empty()) {
            let time = text.parse().ok().filter(|&time| time <= MAX_MILLIS);
            let time = time.ok_or_else(|| TraceError::NotATime { line, found: text.chars().take(40).collect() })?;
            if millis.last() > Some(&time) {
                return Err(TraceError::OutOfOrder(line));
            }
            millis.push(time);
        }
        if millis.last() > Some(&0) { Ok(Self { millis: millis.into() }) } else { Err(TraceError::Empty) }
    }
}

impl Trace {
    /// The time until the trace repeats.
    pub fn duration(&self) -> Duration {
        Duration::from_millis(self.period())
    }

    /// The bytes that the link can deliver from the start of the trace up to `until`, which is capped at a year.
    pub fn capacity_bytes(&self, until: Duration) -> u64 {
        self.count_before(until.as_millis().min(MAX_MILLIS.into()) as u64 + 1).saturating_mul(OPPORTUNITY_BYTES)
    }

    fn period(&self) -> u64 {
        self.millis[self.millis.len() - 1]
    }

    /// The opportunities to deliver that come before a time.
    fn count_before(&self, millis: u64) -> u64 {
        let Some(last) = millis.checked_sub(1) else { return 0 };
        let in_last_period = self.millis.partition_point(|&time| time <= last % self.period());
        last / self.period() * self.millis.len() as u64 + in_last_period as u64
    }

    /// The delivery time of a packet that is queued at `queued`. `spent_bytes` is the capacity used or lost so far.
    pub(crate) fn deliver(&self, spent_bytes: &mut u64, queued: Duration, wire_bytes: u64) -> Duration {
        let passed = self.count_before(queued.as_nanos().div_ceil(1_000_000) as u64);
        *spent_bytes = (*spent_bytes).max(passed * OPPORTUNITY_BYTES) + wire_bytes.max(1);
        let (opportunity, count) = ((*spent_bytes - 1) / OPPORTUNITY_BYTES, self.millis.len() as u64);
        Duration::from_millis(opportunity / count * self.period() + self.millis[(opportunity % count) as usize])
    }
}
