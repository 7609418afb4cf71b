//! A queue that several links share, or that follows a trace.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tradelane::Time;

use crate::link::Link;
use crate::queue::{Admission, Queue};
use crate::trace::Trace;

/// One queue for the packets of any number of links, such as a household's line or a host's uplink. Clones share the
/// queue.
///
/// The bottleneck replaces the `rate`, `fade`, `police` and `tcp` of a packet's own link. That link's other faults
/// still apply.
///
/// A [`Sim`](crate::Sim)'s clients all send at the same instants, in the same order, so a full queue on their way up always drops
/// the same ones' packets. Give each its own frame length with [`set_frame`](crate::Sim::set_frame) to avoid that.
///
/// ```
/// use tradelane::{Protocol, ServerConfig};
/// use tradelane_sim::{Bottleneck, Direction, Link, Sim};
///
/// let mut sim = Sim::new(Protocol::new(), ServerConfig::default(), 7)?;
/// let uplink = Bottleneck::new("rate 2mbit limit 60".parse()?, 7);
/// for link in [Link::clean(), Link::wifi()] {
///     let guest = sim.connect(link);
///     sim.cable(guest).set_bottleneck(Direction::Down, &uplink);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "bandwidth limit", alias = "bufferbloat", alias = "throttle")]
#[derive(Clone)]
pub struct Bottleneck(Arc<Mutex<(Queue, Link)>>);

impl Bottleneck {
    /// A bottleneck with the `rate`, `fade`, `limit`, `police` and `tcp` of `link`. The link's `delay` and `loss` are
    /// those of the TCP flows.
    pub fn new(link: Link, seed: u64) -> Self {
        Self(Arc::new(Mutex::new((Queue::new(seed, None), link))))
    }

    /// A bottleneck that drains by a trace, starting with the first packet. The queue has no limit until
    /// [`set`](Self::set) gives one.
    pub fn from_trace(trace: Trace) -> Self {
        let unlimited = Link { limit_packets: usize::MAX, ..Link::default() };
        Self(Arc::new(Mutex::new((Queue::new(0, Some(trace)), unlimited))))
    }

    /// Changes the bottleneck for the packets that come from now on. A trace takes the place of any `rate`.
    pub fn set(&self, link: Link) {
        self.lock().1 = link;
    }

    pub(crate) fn push(&self, now: Time, wire_bytes: u64) -> Admission {
        let (queue, link) = &mut *self.lock();
        queue.push(now, wire_bytes, link)
    }

    pub(crate) fn tcp_bytes(&self) -> u64 {
        self.lock().0.tcp_bytes
    }

    fn lock(&self) -> MutexGuard<'_, (Queue, Link)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
