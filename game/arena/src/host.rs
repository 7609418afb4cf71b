//! A server and its bots on a thread of their own, so that a stalled window holds up nobody else.

use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tradelane::{Client, ClientConfig, MemoryConnector, MemoryTransport, Server};
use tradelane_quic::QuicTransport;

use crate::bot;
use crate::pilot::Pilot;
use crate::referee::Referee;
use crate::state::{protocol, server_config};

const FRAME: Duration = Duration::from_millis(4);

/// A running server.
pub struct Host {
    connector: MemoryConnector,
    /// Dropping this sender stops the thread.
    keep_going: Sender<()>,
    thread: JoinHandle<Result<()>>,
}

impl Host {
    /// Starts a server. Without a `listener`, only this process can join it.
    pub fn start(listener: Option<QuicTransport>, bot_count: usize) -> Result<Self> {
        let mut server = Server::new(protocol(), server_config())?;
        let (memory, connector) = MemoryTransport::listen();
        server.add_transport(memory);
        if let Some(listener) = listener {
            server.add_transport(listener);
        }
        let mut bots = Vec::new();
        for number in 1..=bot_count {
            let config = ClientConfig::named(format!("bot {number}"));
            bots.push((Client::new(protocol(), config, connector.connect())?, Pilot::default()));
        }
        let (keep_going, signal) = mpsc::channel();
        Ok(Self { connector, keep_going, thread: thread::spawn(move || serve(server, bots, signal)) })
    }

    /// A transport for the host's own player.
    pub fn connect(&self) -> MemoryTransport {
        self.connector.connect()
    }

    /// Tells the players that the game is over, and waits until they have heard. Fails if the server had failed.
    pub fn stop(self) -> Result<()> {
        drop(self.keep_going);
        self.thread.join().map_err(|_| anyhow!("the server panicked"))?
    }
}

fn serve(mut server: Server, mut bots: Vec<(Client, Pilot)>, signal: Receiver<()>) -> Result<()> {
    let (start, mut referee) = (Instant::now(), Referee::new(&mut server)?);
    while signal.try_recv() == Err(TryRecvError::Empty) {
        let now = start.elapsed();
        server.receive(now);
        referee.admit(&mut server)?;
        while server.next_tick().is_some() {
            referee.tick(&mut server)?;
        }
        server.send();
        for (number, (client, pilot)) in bots.iter_mut().enumerate() {
            let intent = bot::intent(client, number, now).unwrap_or_default();
            pilot.frame(client, now, intent)?;
        }
        thread::sleep(FRAME);
    }

    drop(bots);
    server.shutdown();
    while !server.is_drained() {
        server.receive(start.elapsed());
        server.send();
        thread::sleep(FRAME);
    }
    Ok(())
}
