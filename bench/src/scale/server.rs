//! The server's process: one engine's host, fed by the harness or by a recording.

use std::fs::File;
use std::io::{BufReader, stdin, stdout};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cpu_time::ProcessTime;
use serde::Serialize;

use super::engine::{Effort, Engine, Host};
use super::process::{Answer, Order, UpdateTime, read_message, write_message};
use super::workload::{Resize, Scale};
use super::world::Plain;

/// Runs the work once, and returns how many allocations it made if the program counts them.
pub type CountAllocations = fn(&mut dyn FnMut()) -> Option<u64>;

struct Server {
    scale: Scale,
    plain: Plain,
    host: Box<dyn Host>,
    count_allocations: CountAllocations,
}

impl Server {
    fn new(engine: &dyn Engine, scale: &Scale, count_allocations: CountAllocations) -> Result<Self> {
        let plain = Plain::new(scale);
        Ok(Self { scale: *scale, host: engine.host(scale, &plain)?, plain, count_allocations })
    }

    fn frame(&mut self, order: &Order) -> Answer {
        if order.is_moving {
            self.plain.step();
            self.host.write(&self.plain);
        }
        self.host.deliver(&order.arrivals);
        let (mut answer, before) = (Answer::default(), self.host.effort());
        answer.allocations = (self.count_allocations)(&mut || {
            if order.is_measured {
                answer.time = measured_update(&mut *self.host, self.scale.threads)
            } else {
                self.host.update()
            }
        });
        answer.shots_time = self.host.take_shots_time();
        let apart = |time: Duration| time.saturating_sub(answer.shots_time.unwrap_or_default());
        answer.time = UpdateTime { cpu: apart(answer.time.cpu), waited: apart(answer.time.waited) };
        answer.players.extend((0..self.scale.players()).map_while(|number| self.host.body(number)));
        self.host.collect(&mut answer.sent);
        let effort = self.host.effort().zip(before).map(|(after, before)| Effort {
            encodes: after.encodes - before.encodes,
            records: after.records - before.records,
            work: after.work - before.work,
        });
        Answer { tick: self.host.tick(), effort, ..answer }
    }
}

/// A function of its own, so that a profiler can leave the rest out.
#[inline(never)]
fn measured_update(host: &mut dyn Host, threads: usize) -> UpdateTime {
    let (cpu, clock) = (ProcessTime::now(), Instant::now());
    host.update();
    let (passed, cpu) = (clock.elapsed(), cpu.elapsed());
    UpdateTime { cpu, waited: if threads > 1 { passed } else { cpu } }
}

/// Serves [`run`](super::run) over standard input and output. A program must call this function when its arguments are
/// `serve NAME`.
pub fn serve(engines: &[&dyn Engine], name: &str, count_allocations: CountAllocations) -> Result<()> {
    let engine =
        engines.iter().find(|engine| engine.name() == name).with_context(|| format!("no engine is called {name:?}"))?;
    let (mut input, mut output) = (stdin().lock(), stdout().lock());
    let scale = read_message(&mut input)?.context("the harness sent no workload")?;
    let mut server = Server::new(*engine, &scale, count_allocations)?;
    while let Some(order) = read_message::<Order>(&mut input)? {
        let answer = server.frame(&order);
        let movers_seen = if order.is_measured { server.host.movers_seen() } else { 0 };
        write_message(&mut output, &Answer { movers_seen, ..answer })?;
    }
    // A harness that has failed is no longer listening, and gives its own error.
    write_message(&mut output, &peak_rss_mib()).ok();
    Ok(())
}

/// What [`replay`] reports, over the ticks that the recorded run measured.
#[derive(Serialize)]
pub struct Replayed {
    server_ms: f64,
    allocations_per_tick: Option<f64>,
}

/// Feeds a server what [`run`](super::run) recorded. The server must send the same datagrams as in the recorded run, or
/// the recorded acks would be about other packets. `threads` takes the place of the recorded run's.
pub fn replay(
    engine: &dyn Engine,
    path: &Path,
    threads: Option<usize>,
    count_allocations: CountAllocations,
) -> Result<Replayed> {
    let not_a_recording = || format!("{} is not what --record writes", path.display());
    let mut input = BufReader::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?);
    let scale = read_message::<Scale>(&mut input).with_context(not_a_recording)?.with_context(not_a_recording)?;
    scale.check().with_context(not_a_recording)?;
    let scale = Resize { threads, ..Resize::default() }.apply(scale)?;
    let mut server = Server::new(engine, &scale, count_allocations)?;
    let (mut ticks, mut time, mut allocations) = (0, Duration::ZERO, Some(0));
    while ticks < scale.ticks.measured {
        let frame = read_message::<(Order, u64)>(&mut input).with_context(not_a_recording)?;
        let (order, digest) = frame.with_context(|| format!("{} ends before its run did", path.display()))?;
        let answer = server.frame(&order);
        ensure!(answer.digest() == digest, "this build sends other datagrams than the recorded one, so record again");
        if order.is_measured {
            ticks += 1;
            time += answer.time.waited;
            allocations = allocations.zip(answer.allocations).map(|(sum, more)| sum + more);
        }
    }
    Ok(Replayed {
        server_ms: time.as_secs_f64() * 1000.0 / ticks as f64,
        allocations_per_tick: allocations.map(|count| count as f64 / ticks as f64),
    })
}

fn peak_rss_mib() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim_end_matches("kB");
    Some(kib.trim().parse::<f64>().ok()? / 1024.0)
}
