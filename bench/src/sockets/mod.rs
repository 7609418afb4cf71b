//! What real sockets cost a server: QUIC beside plain UDP, on loopback and on the real clock.
//!
//! The clients are in a process of their own, so that this process's CPU time is the server's.

mod clients;
mod plain;

use std::collections::BTreeSet;
use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
pub use clients::play;
use cpu_time::{ProcessTime, ThreadTime};
use plain::PlainServer;
use serde::Serialize;
use tradelane::{PeerId, Transport, TransportEvent};
use tradelane_quic::{QuicTransport, ServerKey, SocketCounts};

use crate::scale::TICK;

const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
/// About what a player of `crowd` is sent, and what it sends.
const DOWN: [u8; 350] = [0xD0; 350];
const UP: [u8; 25] = [0x0F; 25];
const JOIN_TIMEOUT_TICKS: u32 = 600;
const WARM_UP_TICKS: u32 = 30;
const MEASURED_TICKS: u32 = 180;
/// The share of datagrams that must arrive. A busy machine drops or delays a few.
const MIN_DELIVERED_SHARE: f64 = 0.95;

/// What carries the datagrams.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Carrier {
    /// [`QuicTransport`].
    Quic,
    /// `send_to` and `recv_from` on the game's thread, with no connections and no encryption.
    Plain,
}

/// An exchange is one datagram from a client and one to it. Times are CPU time, the kernel's included.
#[derive(Serialize)]
pub struct Figures {
    quic_us_per_exchange: f64,
    /// The part of `quic_us_per_exchange` that is on the game's thread.
    quic_game_thread_us_per_exchange: f64,
    plain_us_per_exchange: f64,
    /// The part of `plain_us_per_exchange` that is in `send_to`.
    plain_us_per_send: f64,
    quic_over_plain: f64,
    /// Both directions together. Above 1, acks go in packets of their own.
    packets_per_datagram: f64,
    socket_calls_per_exchange: f64,
}

#[derive(Default)]
struct Totals {
    process: Duration,
    game_thread: Duration,
    sending: Duration,
    received: usize,
}

struct ServerLoop<T> {
    transport: T,
    peers: BTreeSet<PeerId>,
    next_tick_at: Instant,
}

impl<T: Transport> ServerLoop<T> {
    fn run(&mut self, ticks: u32) -> Result<Totals> {
        let (process, thread, mut totals) = (ProcessTime::now(), ThreadTime::now(), Totals::default());
        for _ in 0..ticks {
            self.next_tick_at += TICK;
            std::thread::sleep(self.next_tick_at.saturating_duration_since(Instant::now()));
            while let Some(event) = self.transport.poll() {
                if let TransportEvent::Datagram { peer, bytes, .. } = event {
                    ensure!(bytes == UP, "a client's datagram came changed");
                    self.peers.insert(peer);
                    totals.received += 1;
                }
            }
            let started = ThreadTime::now();
            self.peers.iter().for_each(|&peer| self.transport.send(peer, &DOWN));
            self.transport.flush();
            totals.sending += started.elapsed();
        }
        Ok(Totals { process: process.elapsed(), game_thread: thread.elapsed(), ..totals })
    }
}

fn measure(
    (carrier, transport, address): (Carrier, impl Transport, SocketAddr),
    clients: u16,
    mut on_start_and_end: impl FnMut(),
) -> Result<Totals> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["socket-clients", &format!("{carrier:?}").to_lowercase(), &address.port().to_string()]);
    command.arg(clients.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().context("cannot start the clients' process")?;

    let mut server = ServerLoop { transport, peers: BTreeSet::new(), next_tick_at: Instant::now() };
    for waited in 0.. {
        ensure!(child.try_wait()?.is_none(), "the clients' process stopped");
        ensure!(waited < JOIN_TIMEOUT_TICKS, "only {} of {clients} clients have joined", server.peers.len());
        server.run(1)?;
        if server.peers.len() == usize::from(clients) {
            break;
        }
    }
    server.run(WARM_UP_TICKS)?;
    on_start_and_end();
    let totals = server.run(MEASURED_TICKS)?;
    on_start_and_end();

    drop(child.stdin.take());
    let mut answer = String::new();
    child.stdout.take().expect("it is piped").read_to_string(&mut answer)?;
    ensure!(child.wait()?.success(), "the clients' process failed");
    let min_received: f64 = answer.trim().parse().context("the clients' process gave no count")?;
    let shares =
        [min_received / f64::from(WARM_UP_TICKS + MEASURED_TICKS), totals.received as f64 / exchanges(clients)];
    ensure!(
        shares.iter().all(|&share| share >= MIN_DELIVERED_SHARE),
        "only {shares:.2?} of the datagrams down and up arrived: the machine is too busy for {clients} clients"
    );
    Ok(totals)
}

fn exchanges(clients: u16) -> f64 {
    f64::from(clients) * f64::from(MEASURED_TICKS)
}

/// The program must answer the arguments `socket-clients CARRIER PORT COUNT` with [`play`].
pub fn run(clients: u16) -> Result<Figures> {
    let transport = QuicTransport::listen(ANY_PORT, &ServerKey::generate()?)?;
    let (address, meter, mut counts) = (transport.local_address(), transport.meter(), Vec::new());
    let quic = measure((Carrier::Quic, transport, address), clients, || counts.push(meter.read()))?;
    let counted = |count: fn(&SocketCounts) -> u64| (count(&counts[1]) - count(&counts[0])) as f64;

    let transport = PlainServer::bind(ANY_PORT)?;
    let address = transport.local_address()?;
    let plain = measure((Carrier::Plain, transport, address), clients, || {})?;

    let each = |time: Duration| time.as_secs_f64() * 1e6 / exchanges(clients);
    Ok(Figures {
        quic_us_per_exchange: each(quic.process),
        quic_game_thread_us_per_exchange: each(quic.game_thread),
        plain_us_per_exchange: each(plain.process),
        plain_us_per_send: each(plain.sending),
        quic_over_plain: quic.process.div_duration_f64(plain.process),
        packets_per_datagram: counted(|counts| counts.packets_in + counts.packets_out)
            / counted(|counts| counts.datagrams_in + counts.datagrams_out),
        socket_calls_per_exchange: counted(|counts| counts.calls) / exchanges(clients),
    })
}
