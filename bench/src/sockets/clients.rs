//! The clients' process. With either carrier each client has a socket and a thread that waits on it, since
//! on loopback the sender pays for waking that thread.

use std::io::Read;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use tradelane::{PeerId, Transport, TransportEvent};
use tradelane_quic::{QuicTransport, Trust};

use super::{ANY_PORT, Carrier, DOWN, UP};
use crate::scale::TICK;

/// One client's tick: receives, and sends one datagram. Returns how many datagrams have arrived intact so far.
type ClientTick = Box<dyn FnMut() -> u32>;

fn quic(server: SocketAddr) -> Result<ClientTick> {
    let (mut transport, mut server, mut received) = (QuicTransport::connect(server, Trust::AnyKey)?, None::<PeerId>, 0);
    Ok(Box::new(move || {
        while let Some(event) = transport.poll() {
            match event {
                TransportEvent::Connected { peer, .. } => server = Some(peer),
                TransportEvent::Datagram { bytes, .. } => received += u32::from(bytes == DOWN),
                TransportEvent::Closed { .. } => server = None,
            }
        }
        server.inspect(|&server| transport.send(server, &UP));
        transport.flush();
        received
    }))
}

fn plain(server: SocketAddr) -> Result<ClientTick> {
    let shared = Arc::new((UdpSocket::bind(ANY_PORT)?, AtomicU32::new(0)));
    let for_thread = shared.clone();
    thread::Builder::new().spawn(move || {
        let ((socket, received), mut buffer) = (&*for_thread, [0; 1500]);
        while let Ok(len) = socket.recv(&mut buffer) {
            received.fetch_add((buffer[..len] == DOWN).into(), Ordering::Relaxed);
        }
    })?;
    Ok(Box::new(move || {
        // The server's count shows what was lost.
        shared.0.send_to(&UP, server).ok();
        shared.1.load(Ordering::Relaxed)
    }))
}

/// Plays until standard input ends, and then prints the fewest datagrams that any client got.
pub fn play(carrier: Carrier, port: u16, count: u16) -> Result<()> {
    let connect = if carrier == Carrier::Quic { quic } else { plain };
    let client_ticks = (1..=count)
        .map(|number| connect((ANY_PORT.ip(), port).into()).with_context(|| format!("cannot start client {number}")));
    let mut client_ticks = client_ticks.collect::<Result<Vec<_>>>()?;
    let input = thread::spawn(|| std::io::stdin().read(&mut [0]));
    // The clients' sends are spread over the tick, as real players' are.
    let mut due = Instant::now();
    while !input.is_finished() {
        for tick in &mut client_ticks {
            due += TICK / u32::from(count);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            tick();
        }
    }
    println!("{}", client_ticks.iter_mut().map(|tick| tick()).min().unwrap_or(0));
    Ok(())
}
