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

/// Takes in what has arrived and sends one datagram. Returns how many have arrived whole so far.
type Turn = Box<dyn FnMut() -> u32>;

fn quic(server: SocketAddr) -> Result<Turn> {
    let (mut transport, mut server, mut heard) = (QuicTransport::connect(server, Trust::AnyKey)?, None::<PeerId>, 0);
    Ok(Box::new(move || {
        while let Some(event) = transport.poll() {
            match event {
                TransportEvent::Connected { peer, .. } => server = Some(peer),
                TransportEvent::Datagram { bytes, .. } => heard += u32::from(bytes == DOWN),
                TransportEvent::Closed { .. } => server = None,
            }
        }
        server.inspect(|&server| transport.send(server, &UP));
        transport.flush();
        heard
    }))
}

fn plain(server: SocketAddr) -> Result<Turn> {
    let shared = Arc::new((UdpSocket::bind(ANY_PORT)?, AtomicU32::new(0)));
    let for_thread = shared.clone();
    thread::Builder::new().spawn(move || {
        let ((socket, heard), mut room) = (&*for_thread, [0; 1500]);
        while let Ok(len) = socket.recv(&mut room) {
            heard.fetch_add((room[..len] == DOWN).into(), Ordering::Relaxed);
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
    let turns = (1..=count)
        .map(|number| connect((ANY_PORT.ip(), port).into()).with_context(|| format!("cannot start client {number}")));
    let mut turns = turns.collect::<Result<Vec<_>>>()?;
    let input = thread::spawn(|| std::io::stdin().read(&mut [0]));
    // Spread over the tick, as players are.
    let mut due = Instant::now();
    while !input.is_finished() {
        for turn in &mut turns {
            due += TICK / u32::from(count);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            turn();
        }
    }
    println!("{}", turns.iter_mut().map(|turn| turn()).min().unwrap_or(0));
    Ok(())
}
