//! Things to do later, by any of the shared clocks.

use std::collections::BTreeMap;
use std::time::Duration;

use super::clocks::{ClockKind, Clocks};

/// Names a timer, to cancel it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimerId(u64);

#[derive(Clone, Debug)]
struct Timer<T> {
    value: T,
    period: Option<Duration>,
}

/// A game's timers, each of which gives back a `T` when it is due. They work on a server or a client.
///
/// ```
/// use std::time::Duration;
/// use tradelane::{ClockKind, Protocol, Server, ServerConfig, Timers};
///
/// let mut server = Server::new(Protocol::new(), ServerConfig::default())?;
/// let (mut timers, mut rung) = (Timers::default(), Vec::new());
/// timers.after(server.clocks(), ClockKind::Game, Duration::from_millis(250), "respawn");
/// timers.every(server.clocks(), ClockKind::Real, Duration::from_millis(200), "save");
/// for now in (0..=500).step_by(10).map(Duration::from_millis) {
///     server.receive(now);
///     while server.next_tick().is_some() {}
///     while let Some(what) = timers.next_due(server.clocks()) {
///         rung.push(what);
///     }
/// }
/// assert_eq!(rung, ["save", "respawn", "save"]);
/// # Ok::<(), tradelane::SetupError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Timers<T> {
    /// Indexed by `ClockKind`, and sorted by due time.
    waiting: [BTreeMap<(Duration, TimerId), Timer<T>>; 3],
    due_times: BTreeMap<TimerId, (ClockKind, Duration)>,
    last_id: u64,
}

impl<T> Default for Timers<T> {
    fn default() -> Self {
        Self { waiting: Default::default(), due_times: BTreeMap::new(), last_id: 0 }
    }
}

impl<T: Clone> Timers<T> {
    /// Adds a timer that is due once, when `clock` reads `time` or more.
    pub fn at(&mut self, clock: ClockKind, time: Duration, value: T) -> TimerId {
        self.add(clock, time, Timer { value, period: None })
    }

    /// Adds a timer that is due once, when `clock` has run for `delay`.
    pub fn after(&mut self, now: Clocks, clock: ClockKind, delay: Duration, value: T) -> TimerId {
        self.at(clock, now.read(clock).saturating_add(delay), value)
    }

    /// Adds a timer that is due after each `period`, without drifting. If the clock skips several periods, the timer is
    /// due once for all of them.
    pub fn every(&mut self, now: Clocks, clock: ClockKind, period: Duration, value: T) -> TimerId {
        let period = period.max(Duration::from_nanos(1));
        self.add(clock, now.read(clock).saturating_add(period), Timer { value, period: Some(period) })
    }

    /// Ends a timer, and gives back its value unless it has ended already.
    pub fn cancel(&mut self, timer: TimerId) -> Option<T> {
        let (clock, due) = self.due_times.remove(&timer)?;
        self.waiting[clock as usize].remove(&(due, timer)).map(|timer| timer.value)
    }

    /// The value of a timer that is due. On one clock, the earliest comes first.
    pub fn next_due(&mut self, now: Clocks) -> Option<T> {
        let (clock, ((due, id), timer)) =
            [ClockKind::Real, ClockKind::Game, ClockKind::World].into_iter().find_map(|clock| {
                let first = self.waiting[clock as usize].first_entry().filter(|first| first.key().0 <= now.read(clock));
                Some((clock, first?.remove_entry()))
            })?;
        self.due_times.remove(&id);
        let next = timer.period.and_then(|period| {
            let into_period = Duration::from_nanos_u128((now.read(clock) - due).as_nanos() % period.as_nanos());
            now.read(clock).checked_add(period - into_period)
        });
        next.inspect(|&next| self.schedule(id, clock, next, timer.clone()));
        Some(timer.value)
    }

    fn add(&mut self, clock: ClockKind, due: Duration, timer: Timer<T>) -> TimerId {
        self.last_id += 1;
        self.schedule(TimerId(self.last_id), clock, due, timer);
        TimerId(self.last_id)
    }

    fn schedule(&mut self, id: TimerId, clock: ClockKind, due: Duration, timer: Timer<T>) {
        self.due_times.insert(id, (clock, due));
        self.waiting[clock as usize].insert((due, id), timer);
    }
}
