//! The network thread, which moves packets between an endpoint and its sockets.

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use bytes::Bytes;
use mio::{Events, Interest, Poll, Token, Waker};

use crate::counts::SocketCounts;
use crate::endpoint::Endpoint;
use crate::queues::{Command, Commands, Shared};
use crate::socket::ReceiveBuffer;
use crate::sockets::Sockets;

/// Waking for a packet costs more than handling the packet. So with this many connections, the thread waits for
/// `BATCH_DELAY` after a read, and takes the next packets as a batch. Outgoing datagrams never wait.
const MIN_CONNECTIONS_TO_BATCH: usize = 16;
const BATCH_DELAY: Duration = Duration::from_millis(1);
/// A send has a thread for each this many datagrams, which is some milliseconds of work.
const DATAGRAMS_PER_THREAD: usize = 256;

pub(crate) struct Started {
    pub thread: JoinHandle<()>,
    pub shared: Arc<Shared>,
}

pub(crate) fn start(mut sockets: Sockets, endpoint: Endpoint, incoming: ReceiveBuffer) -> io::Result<Started> {
    let poll = Poll::new()?;
    for socket in &mut sockets.all {
        poll.registry().register(&mut socket.udp, Token(0), Interest::READABLE)?;
    }
    let shared = Arc::new(Shared::new(Waker::new(poll.registry(), Token(1))?));
    let for_thread = shared.clone();
    let thread = thread::Builder::new().name("tradelane-quic".into()).spawn(move || {
        let commands = Commands::default();
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Driver { endpoint, sockets, poll, shared: for_thread, incoming, commands, cores }.run();
    })?;
    Ok(Started { thread, shared })
}

struct Driver {
    endpoint: Endpoint,
    sockets: Sockets,
    poll: Poll,
    shared: Arc<Shared>,
    incoming: ReceiveBuffer,
    commands: Commands,
    cores: usize,
}

impl Driver {
    fn run(mut self) {
        let mut readiness = Events::with_capacity(self.sockets.all.len() + 1);
        loop {
            let packets_before = self.sockets.counts.packets_in;
            let is_socket_drained = self.sockets.read_into(&mut self.endpoint, &mut self.incoming);
            self.swap_queues();
            let keeps_running = self.run_commands();
            self.endpoint.on_timers(Instant::now(), &mut self.sockets);
            self.publish_events();
            if !keeps_running {
                return;
            }
            if !is_socket_drained {
                continue;
            }
            if self.sockets.counts.packets_in > packets_before
                && self.endpoint.connections() >= MIN_CONNECTIONS_TO_BATCH
            {
                self.shared.wait_for_commands(BATCH_DELAY);
                continue;
            }
            let wait = self.endpoint.deadline().map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if let Err(cause) = self.poll.poll(&mut readiness, wait)
                && cause.kind() != io::ErrorKind::Interrupted
            {
                return tracing::error!("the network thread has stopped: {cause}");
            }
        }
    }

    /// Takes the game's commands. Events are published first, as sending a tick's datagrams takes a while.
    fn swap_queues(&mut self) {
        self.publish_events();
        self.commands.clear();
        std::mem::swap(&mut self.commands, &mut self.shared.queues().commands);
    }

    /// Returns false after [`Command::Stop`].
    fn run_commands(&mut self) -> bool {
        let (Commands { list, bytes }, now, mut end) = (&self.commands, Instant::now(), 0);
        for run in list.chunk_by(|a, b| matches!((a, b), (Command::Send(..), Command::Send(..)))) {
            let datagrams = run.iter().filter_map(|&command| {
                let Command::Send(peer, len) = command else { return None };
                end += len;
                Some((peer, end - len..end))
            });
            match (run[0], (run.len() / DATAGRAMS_PER_THREAD).min(self.cores)) {
                (Command::Close(peer), _) => self.endpoint.close(now, peer, &mut self.sockets),
                (Command::Stop, _) => {
                    self.endpoint.close_all(now, &mut self.sockets);
                    return false;
                }
                (Command::Send(..), threads @ 2..) => {
                    self.sockets.share(threads, |sinks| self.endpoint.send_on_threads(now, (datagrams, bytes), sinks));
                }
                (Command::Send(..), _) => datagrams.for_each(|(peer, datagram)| {
                    self.endpoint.send(now, peer, Bytes::copy_from_slice(&bytes[datagram]), &mut self.sockets);
                }),
            }
            self.sockets.counts.datagrams_out += if let Command::Send(..) = run[0] { run.len() as u64 } else { 0 };
        }
        true
    }

    fn publish_events(&mut self) {
        let mut queues = self.shared.queues();
        queues.counts = SocketCounts { datagrams_in: queues.counts.datagrams_in, ..self.sockets.counts };
        self.endpoint.events.drain(..).for_each(|event| queues.add(event));
        self.endpoint.is_accepting = queues.has_room();
    }
}
