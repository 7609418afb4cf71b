//! One run of a scale workload, from joining to the last check.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cpu_time::ThreadTime;
use serde::Serialize;
use tradelane_sim::{Direction, Link};

use super::datagrams::Datagrams;
use super::engine::{Engine, Guest, TIMED_CLIENTS};
use super::links::Links;
use super::process::{Order, ServerProcess};
use super::truth::GroundTruth;
use super::workload::Scale;

/// How long clients have to join, and to catch up once the world has stopped: 20 s.
const TIMEOUT_TICKS: usize = 600;
/// The ticks between attempts at the final check.
const FINAL_CHECK_INTERVAL_TICKS: usize = 5;
/// A thousand clients on one thread would take most of a run's time.
const CLIENTS_PER_THREAD: usize = 500;

/// What a scale workload reports. Means are over the measured ticks.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    /// The mean CPU time of the server app's whole update.
    pub server_ms: f64,
    /// The mean CPU time of one client app's whole update.
    pub client_ms: f64,
    /// All of the server's payload, per mover in a client's view, per tick. `None` when nothing moves.
    pub bytes_per_update: Option<f64>,
    /// All of the server's payload.
    pub bytes_per_tick: f64,
    /// The server's datagrams, to all clients.
    pub packets_per_tick: f64,
    /// The datagrams that reached the server.
    pub packets_in_per_tick: f64,
    /// Allocations within the server's update, reallocations included. `None` if the program does not count them.
    pub allocations_per_tick: Option<f64>,
    /// Records encoded. `None` if the engine does not report them.
    pub encodes_per_tick: Option<f64>,
    /// Entities, watchers and distances that the server dealt with. `None` if the engine does not report them.
    pub work_per_tick: Option<f64>,
    /// The peak memory of the server's process. `None` on systems other than Linux.
    pub peak_rss_mib: Option<f64>,
    /// Records sent, per mover in a client's view, per tick. Under 1, the link has held updates back, and the
    /// other figures look better than they are. `None` if the engine does not tell, or nothing moves.
    pub updates_sent: Option<f64>,
    /// The share of the movers' updates that clients showed. It is 1 on a link that keeps order.
    pub updates_shown: Option<f64>,
    /// The mean number of entities that a client holds at the end.
    pub entities_seen: f64,
    /// Clients' copies that were compared with the server's state.
    pub states_checked: u64,
}

impl Figures {
    /// An error if the server left updates out, so that its figures cannot be compared with others.
    pub fn check_every_tick_was_sent(&self) -> Result<()> {
        // An entity that comes into view is spawned and not changed, so the share shown is a little under 1.
        let share = self.updates_sent.or(self.updates_shown).unwrap_or(1.0);
        ensure!(share >= 0.98, "only {share:.3} of the updates were sent, so the figures look better than they are");
        Ok(())
    }
}

#[derive(Default)]
struct Totals {
    server_time: Duration,
    client_time: Duration,
    payload_bytes: usize,
    packets: usize,
    packets_in: usize,
    allocations: Option<u64>,
    encodes: Option<u64>,
    records: Option<u64>,
    work: Option<u64>,
    movers_seen: usize,
    bodies_changed: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Still,
    WarmUp,
    Measured,
}

/// An engine's server and clients, in the middle of a workload.
pub struct Run {
    scale: Scale,
    server: ServerProcess,
    links: Links,
    guests: Vec<Box<dyn Guest>>,
    truth: GroundTruth,
    /// Clients take turns at being checked.
    checks_made: usize,
    ticks_measured: usize,
    totals: Totals,
}

/// Measures an engine, and checks every client both while the world moves and once it has stopped. The
/// program must answer the arguments `serve NAME` with [`serve`](super::serve).
///
/// With `record`, writes that file for [`replay`](super::replay).
pub fn run(engine: &dyn Engine, scale: Scale, link: Link, record: Option<&Path>) -> Result<Figures> {
    let mut run = Run::warm_up(engine, scale, link, record)?;
    run.measure(scale.ticks.measured)?;
    run.finish()
}

impl Run {
    /// The first part of [`run`]. Several runs can then take turns at [`measure`](Self::measure), so that
    /// a noisy machine slows them alike.
    pub fn warm_up(engine: &dyn Engine, scale: Scale, link: Link, record: Option<&Path>) -> Result<Self> {
        scale.check()?;
        let mut run = Self {
            scale,
            server: ServerProcess::start(engine.name(), &scale, record)?,
            links: Links::new(&scale, link),
            guests: (0..scale.clients).map(|number| engine.guest(number)).collect::<Result<_>>()?,
            truth: GroundTruth::new(&scale),
            checks_made: 0,
            ticks_measured: 0,
            totals: Totals::default(),
        };
        run.join()?;
        run.frames(scale.ticks.still, Phase::Still)?;
        run.frames(scale.ticks.warm_up, Phase::WarmUp)?;
        run.frames(if scale.is_idle { scale.ticks.warm_up } else { 0 }, Phase::Still)?;
        run.totals = Totals::default();
        Ok(run)
    }

    /// Goes on until this many ticks have been measured in all.
    pub fn measure(&mut self, until: usize) -> Result<()> {
        let more = until.saturating_sub(self.ticks_measured);
        self.ticks_measured += more;
        self.frames(more, Phase::Measured)
    }

    /// Measures any ticks that are left, and makes the last checks.
    pub fn finish(mut self) -> Result<Figures> {
        self.measure(self.scale.ticks.measured)?;
        let (scale, totals) = (self.scale, std::mem::take(&mut self.totals));
        let entities_seen = self.run_until_converged()?;

        let per_tick = |total: f64| total / self.ticks_measured as f64;
        let per_update = |total: usize| (!scale.is_idle).then(|| total as f64 / totals.movers_seen as f64);
        Ok(Figures {
            server_ms: per_tick(totals.server_time.as_secs_f64() * 1000.0),
            client_ms: per_tick(totals.client_time.as_secs_f64() * 1000.0) / scale.clients.min(TIMED_CLIENTS) as f64,
            bytes_per_update: per_update(totals.payload_bytes),
            bytes_per_tick: per_tick(totals.payload_bytes as f64),
            packets_per_tick: per_tick(totals.packets as f64),
            packets_in_per_tick: per_tick(totals.packets_in as f64),
            allocations_per_tick: totals.allocations.map(|count| per_tick(count as f64)),
            encodes_per_tick: totals.encodes.map(|count| per_tick(count as f64)),
            work_per_tick: totals.work.map(|count| per_tick(count as f64)),
            updates_sent: totals.records.and_then(|count| per_update(count as usize)),
            updates_shown: per_update(totals.bodies_changed),
            entities_seen: entities_seen as f64 / scale.clients as f64,
            states_checked: self.truth.states_checked(),
            peak_rss_mib: self.server.finish()?,
        })
    }

    fn join(&mut self) -> Result<()> {
        let mut ticks = 0;
        while !self.have_all_joined()? {
            ensure!(ticks < TIMEOUT_TICKS, "some clients have not joined after {ticks} ticks");
            self.frames(1, Phase::Still)?;
            ticks += 1;
        }
        Ok(())
    }

    fn have_all_joined(&self) -> Result<bool> {
        self.guests.iter().try_fold(true, |all, guest| Ok(guest.has_joined()? && all))
    }

    /// Keeps the world still until each client holds exactly what it should. Returns the entities held, summed over
    /// clients.
    fn run_until_converged(&mut self) -> Result<usize> {
        let (mut client, mut ticks, mut entities_seen) = (0, 0, 0);
        while let Some(guest) = self.guests.get_mut(client) {
            let sightings = guest.sightings()?;
            match self.truth.check_converged(client, &sightings) {
                Ok(()) => (client, entities_seen) = (client + 1, entities_seen + sightings.len()),
                Err(cause) if ticks >= TIMEOUT_TICKS => {
                    return Err(cause.context(format!("client {client} is wrong {ticks} ticks after the last change")));
                }
                Err(_) => {
                    self.frames(FINAL_CHECK_INTERVAL_TICKS, Phase::Still)?;
                    ticks += FINAL_CHECK_INTERVAL_TICKS;
                }
            }
        }
        Ok(entities_seen)
    }

    fn frames(&mut self, count: usize, phase: Phase) -> Result<()> {
        // Enough for every client to have its turn within the measured ticks.
        let checks = if phase == Phase::Measured { self.scale.clients.div_ceil(self.scale.ticks.measured) } else { 1 };
        for _ in 0..count {
            self.links.advance();
            self.server_frame(phase)?;
            self.client_frames();
            self.have_all_joined()?;
            (0..checks).try_for_each(|_| self.check_next_client())?;
        }
        Ok(())
    }

    fn server_frame(&mut self, phase: Phase) -> Result<()> {
        let is_measured = phase == Phase::Measured;
        let is_moving = phase == Phase::WarmUp || (is_measured && !self.scale.is_idle);
        let order = Order { is_moving, is_measured, arrivals: self.links.arrivals_at_server() };
        let answer = self.server.frame(&order)?;
        self.truth.add_frame(is_moving, answer.tick);
        self.links.send(Direction::Down, &answer.sent);

        let totals = &mut self.totals;
        totals.server_time += answer.time;
        totals.payload_bytes += answer.sent.payload_bytes();
        totals.packets += answer.sent.len();
        totals.packets_in += order.arrivals.len();
        totals.allocations = answer.allocations.map(|count| count + totals.allocations.unwrap_or(0));
        totals.encodes = answer.effort.map(|effort| effort.encodes + totals.encodes.unwrap_or(0));
        totals.records = answer.effort.map(|effort| effort.records + totals.records.unwrap_or(0));
        totals.work = answer.effort.map(|effort| effort.work + totals.work.unwrap_or(0));
        totals.movers_seen += answer.movers_seen;
        Ok(())
    }

    fn client_frames(&mut self) {
        let mut untimed = Vec::new();
        for (number, guest) in self.guests.iter_mut().enumerate() {
            self.links.for_each_arrival_at(number, |datagram| guest.deliver(datagram));
            if number >= TIMED_CLIENTS && guest.as_send().is_some() {
                untimed.extend(guest.as_send());
                continue;
            }
            let started = (number < TIMED_CLIENTS).then(ThreadTime::now);
            guest.update();
            self.totals.client_time += started.map_or(Duration::ZERO, |started| started.elapsed());
        }
        std::thread::scope(|scope| {
            let update = |guests: &mut [&mut (dyn Guest + Send)]| guests.iter_mut().for_each(|guest| guest.update());
            let mut batches = untimed.chunks_mut(CLIENTS_PER_THREAD);
            let own = batches.next().unwrap_or_default();
            batches.for_each(|batch| _ = scope.spawn(move || update(batch)));
            update(own);
        });

        let mut sent = Datagrams::default();
        for guest in &mut self.guests {
            guest.collect(&mut sent);
            self.totals.bodies_changed += guest.bodies_changed();
        }
        self.links.send(Direction::Up, &sent);
    }

    fn check_next_client(&mut self) -> Result<()> {
        let client = self.checks_made % self.guests.len();
        self.checks_made += 1;
        let sightings = self.guests[client].sightings();
        sightings
            .and_then(|sightings| self.truth.check(&sightings))
            .with_context(|| format!("client {client} is wrong"))
    }
}
