//! One run of a scale workload, from joining to the last check.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cpu_time::ThreadTime;
use tradelane_sim::{Direction, Link};

use super::datagrams::Datagrams;
use super::engine::{Engine, Guest, TIMED_CLIENTS};
use super::figures::{Figures, Totals, add};
use super::links::Links;
use super::played::Experience;
use super::process::{Order, ServerProcess};
use super::server::CountAllocations;
use super::truth::GroundTruth;
use super::workload::Scale;

/// How long clients have to join, and to catch up once the world has stopped: 20 s.
const TIMEOUT_TICKS: usize = 600;
/// The ticks between attempts at the final check.
const FINAL_CHECK_INTERVAL_TICKS: usize = 5;
/// A thousand clients on one thread would take most of a run's time.
const CLIENTS_PER_THREAD: usize = 500;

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
    frames_run: usize,
    ticks_measured: usize,
    count_allocations: CountAllocations,
    totals: Totals,
}

/// Measures an engine, and checks every client both while the world moves and once it has stopped. The
/// program must answer the arguments `serve NAME` with [`serve`](super::serve).
///
/// With `record`, writes that file for [`replay`](super::replay).
pub fn run(
    engine: &dyn Engine,
    scale: Scale,
    link: Link,
    record: Option<&Path>,
    count_allocations: CountAllocations,
) -> Result<Figures> {
    let mut run = Run::warm_up(engine, scale, link, record, count_allocations)?;
    run.measure(scale.ticks.measured)?;
    run.finish()
}

impl Run {
    /// The first part of [`run`]. Several runs can then take turns at [`measure`](Self::measure), so that
    /// a noisy machine slows them alike.
    pub fn warm_up(
        engine: &dyn Engine,
        scale: Scale,
        link: Link,
        record: Option<&Path>,
        count_allocations: CountAllocations,
    ) -> Result<Self> {
        scale.check()?;
        let mut run = Self {
            scale,
            server: ServerProcess::start(engine.name(), &scale, record)?,
            links: Links::new(&scale, link),
            guests: (0..scale.clients).map(|number| engine.guest(&scale, number)).collect::<Result<_>>()?,
            truth: GroundTruth::new(&scale),
            checks_made: 0,
            frames_run: 0,
            ticks_measured: 0,
            count_allocations,
            totals: Totals::default(),
        };
        run.join()?;
        run.frames(scale.ticks.still, Phase::Still)?;
        run.frames(scale.ticks.warm_up, Phase::WarmUp)?;
        run.frames(if scale.is_idle { scale.ticks.warm_up } else { 0 }, Phase::Still)?;
        run.totals = Totals::default();
        run.totals.experience_before = run.experience();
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
        let figures = self.totals.figures(&self.scale, &self.experience());
        Ok(Figures {
            entities_seen: self.run_until_converged()? as f64 / self.scale.clients as f64,
            states_checked: self.truth.states_checked(),
            peak_rss_mib: self.server.finish()?,
            ..figures
        })
    }

    fn experience(&self) -> Vec<Experience> {
        self.guests.iter().map(|guest| guest.experience()).collect()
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
        // Players walk on until their last inputs have run.
        while ticks < TIMEOUT_TICKS && self.truth.plain().is_any_player_moving() {
            self.frames(1, Phase::Still)?;
            ticks += 1;
        }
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
            let is_moving = phase == Phase::WarmUp || (phase == Phase::Measured && !self.scale.is_idle);
            self.links.advance();
            self.server_frame(is_moving, phase == Phase::Measured)?;
            self.client_frames(is_moving);
            self.frames_run += 1;
            self.have_all_joined()?;
            (0..checks).try_for_each(|_| self.check_next_client())?;
        }
        Ok(())
    }

    fn server_frame(&mut self, is_moving: bool, is_measured: bool) -> Result<()> {
        let order = Order { is_moving, is_measured, arrivals: self.links.arrivals_at_server() };
        let answer = self.server.frame(&order)?;
        self.truth.add_frame(is_moving, answer.tick, &answer.players);
        self.links.send(Direction::Down, &answer.sent);
        self.totals.add_server_frame(&order, &answer);
        Ok(())
    }

    fn client_frames(&mut self, is_moving: bool) {
        let (mut untimed, totals) = (Vec::new(), &mut self.totals);
        for (number, guest) in self.guests.iter_mut().enumerate() {
            totals.fresh_bytes += self.links.for_each_arrival_at(number, |datagram| guest.deliver(datagram));
            if self.scale.is_played {
                guest.play(self.truth.plain().turn(number, self.frames_run, is_moving));
            }
            if number < TIMED_CLIENTS {
                let allocations = (self.count_allocations)(&mut || totals.client_time += timed_update(&mut **guest));
                add(&mut totals.client_allocations, allocations);
            } else if guest.as_send().is_some() {
                untimed.extend(guest.as_send());
            } else {
                guest.update();
            }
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

/// A function of its own, so that a profiler can leave the rest out.
#[inline(never)]
fn timed_update(guest: &mut dyn Guest) -> Duration {
    let started = ThreadTime::now();
    guest.update();
    started.elapsed()
}
