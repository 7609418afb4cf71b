//! A server and its clients, with their main loops run in step.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use tradelane::{
    Client, ClientConfig, ClientId, Protocol, Refusal, Server, ServerConfig, SetupError, Status, Tick, Time,
};

use crate::link::Link;
use crate::network::{Cable, Network};

/// A game's part of the main loops. `()` is a game that does nothing.
pub trait Game {
    /// Runs once a frame after the server has received: poll its notices here.
    fn server_frame(&mut self, _server: &mut Server) {}

    /// Runs for each of the server's ticks.
    fn server_tick(&mut self, _server: &mut Server, _tick: Tick) {}

    /// Runs once a frame after a client has received: poll its notices here.
    fn client_frame(&mut self, _guest: Guest, _client: &mut Client) {}

    /// Runs for each of a client's ticks. If the client [tracks](Client::track) anything, also runs for each replayed
    /// tick.
    fn client_tick(&mut self, _guest: Guest, _client: &mut Client, _tick: Tick) {}

    /// Runs at the end of a client's frame, with the virtual time.
    fn client_draw(&mut self, _guest: Guest, _client: &mut Client, _now: Time) {}
}

impl Game for () {}

/// One of a [`Sim`]'s clients. Index the simulation with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guest(usize);

impl Guest {
    /// How many clients connected before this one.
    pub fn number(self) -> usize {
        self.0
    }
}

/// A client with its own link, clock and frame rate.
struct Machine {
    client: Client,
    cable: Cable,
    /// A reading of the machine's clock, and the virtual time of that reading. Real machines' clocks share no origin.
    clock: (Time, Time),
    clock_speed: f64,
    /// The frame length and the time of the next frame, or `None` if the client runs on the server's frames.
    frames: Option<(Duration, Time)>,
    is_paused: bool,
}

impl Machine {
    fn clock_at(&self, now: Time) -> Time {
        let elapsed = now.since(self.clock.1);
        self.clock.0 + if self.clock_speed == 1.0 { elapsed } else { elapsed.mul_f64(self.clock_speed) }
    }

    fn run_frame(&mut self, guest: Guest, now: Time, game: &mut impl Game) {
        if self.is_paused {
            return;
        }
        let (clock, client) = (self.clock_at(now), &mut self.client);
        client.receive(clock);
        game.client_frame(guest, client);
        while let Some(tick) = client.next_replay().or_else(|| client.next_tick()) {
            game.client_tick(guest, client, tick);
        }
        client.send();
        game.client_draw(guest, client, now);
    }
}

/// A server and any number of clients in virtual time.
///
/// # Panics
/// Methods that take a [`Guest`] panic if it was removed.
#[doc(alias = "network simulator", alias = "deterministic simulation", alias = "test harness")]
pub struct Sim {
    /// The server, which may be changed between frames.
    pub server: Server,
    /// The virtual time that one frame takes. It starts as the length of a tick.
    pub frame: Duration,
    protocol: Protocol,
    network: Network,
    machines: BTreeMap<Guest, Machine>,
    connected: usize,
}

impl std::fmt::Debug for Sim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sim")
            .field("server", &self.server)
            .field("guests", &self.machines.len())
            .finish_non_exhaustive()
    }
}

impl Sim {
    /// A server with no clients. All faults follow from `seed`.
    pub fn new(protocol: Protocol, config: ServerConfig, seed: u64) -> Result<Self, SetupError> {
        let (network, frame) = (Network::new(seed), config.tick_rate.interval());
        let mut server = Server::new(protocol.clone(), config)?;
        server.add_transport(network.listen());
        Ok(Self { server, frame, protocol, network, machines: BTreeMap::new(), connected: 0 })
    }

    /// The virtual time, which is also the server's clock.
    pub fn now(&self) -> Time {
        self.network.now()
    }

    /// Moves the time on without running anything, as when every machine is suspended.
    pub fn skip(&mut self, time: Duration) {
        self.network.advance(time);
    }

    /// Adds a client that has the server's protocol and starts to join.
    pub fn connect(&mut self, link: Link) -> Guest {
        let config = ClientConfig::named(format!("guest {}", self.connected));
        self.connect_as(self.protocol.clone(), config, link).expect("the server took this protocol")
    }

    /// Adds a client with a protocol and settings of its own.
    pub fn connect_as(&mut self, protocol: Protocol, config: ClientConfig, link: Link) -> Result<Guest, SetupError> {
        let (transport, cable) = self.network.connect(link);
        let client = Client::new(protocol, config, transport)?;
        let guest = Guest(self.connected);
        self.connected += 1;
        let clock_ahead = Duration::from_micros(86_400_123_457 * (1 + guest.0 as u64 % 100));
        let clock = (self.now() + clock_ahead, self.now());
        self.machines.insert(guest, Machine { client, cable, clock, clock_speed: 1.0, frames: None, is_paused: false });
        Ok(guest)
    }

    /// Adds a client, and runs frames with no game until it has joined or been refused.
    pub fn join(&mut self, link: Link) -> Result<Guest, Refusal> {
        let guest = self.connect(link);
        self.finish_joining(guest, &mut ()).map(|_| guest)
    }

    /// Runs frames until a client has joined or been refused.
    pub fn finish_joining(&mut self, guest: Guest, game: &mut impl Game) -> Result<ClientId, Refusal> {
        self.set_paused(guest, false);
        loop {
            match self[guest].status() {
                Status::Joining => self.step(game),
                Status::Joined(id) => return Ok(*id),
                Status::Refused(refusal) => return Err(refusal.clone()),
                Status::Disconnected(reason) => return Err(Refusal::Interrupted(reason.clone())),
            }
        }
    }

    /// Takes a client away without a word to the server, as a crash would.
    pub fn remove(&mut self, guest: Guest) {
        self.machines.remove(&guest);
    }

    /// Runs a frame of the server that comes `time` late, while clients with [frames of their own](Self::set_frame) run on.
    #[doc(alias = "hitch", alias = "lag spike")]
    pub fn stall_server(&mut self, time: Duration, game: &mut impl Game) {
        let frame = self.frame;
        self.frame += time;
        self.step(game);
        self.frame = frame;
    }

    /// Stops or resumes a client's main loop. Datagrams to a paused client are queued.
    pub fn set_paused(&mut self, guest: Guest, is_paused: bool) {
        self.machine_mut(guest).is_paused = is_paused;
    }

    /// Gives a client frames of its own length, in place of the server's.
    ///
    /// # Panics
    /// If `frame` is zero.
    pub fn set_frame(&mut self, guest: Guest, frame: Duration) {
        assert!(!frame.is_zero(), "a frame must be above zero for time to pass");
        self.machine_mut(guest).frames = Some((frame, self.now() + frame));
    }

    /// Makes a client's clock run this many times as fast as the server's.
    ///
    /// # Panics
    /// If `speed` is negative or not finite.
    #[doc(alias = "clock drift", alias = "clock skew")]
    pub fn set_clock_speed(&mut self, guest: Guest, speed: f64) {
        assert!((0.0..f64::INFINITY).contains(&speed), "a clock's speed is finite and not negative");
        let (now, machine) = (self.now(), self.machine_mut(guest));
        (machine.clock, machine.clock_speed) = ((machine.clock_at(now), now), speed);
    }

    /// Every client that has not been removed.
    pub fn guests(&self) -> impl Iterator<Item = Guest> + use<> {
        self.machines.keys().copied().collect::<Vec<_>>().into_iter()
    }

    /// The id that a client has, while it is in the game.
    pub fn id(&self, guest: Guest) -> Option<ClientId> {
        match self[guest].status() {
            Status::Joined(id) => Some(*id),
            _ => None,
        }
    }

    /// A client's link.
    pub fn cable(&self, guest: Guest) -> &Cable {
        &self.machine(guest).cable
    }

    /// Runs one frame on the server and then on each client. Clients with [frames of their own](Self::set_frame)
    /// instead run all their frames that are due before the server's.
    pub fn step(&mut self, game: &mut impl Game) {
        let now = self.now() + self.frame;
        let next_own = |(&guest, machine): (&Guest, &Machine)| machine.frames.map(|(_, due)| (due, guest));
        while let Some((due, guest)) = self.machines.iter().filter_map(next_own).min().filter(|&(due, _)| due < now) {
            self.network.advance(due.since(self.now()));
            let (at, machine) = (self.now(), self.machine_mut(guest));
            machine.frames = machine.frames.map(|(frame, _)| (frame, at + frame));
            machine.run_frame(guest, at, game);
        }
        self.network.advance(now.since(self.now()));
        self.server.receive(now);
        game.server_frame(&mut self.server);
        while let Some(tick) = self.server.next_tick() {
            game.server_tick(&mut self.server, tick);
        }
        self.server.send();
        for (&guest, machine) in self.machines.iter_mut().filter(|(_, machine)| machine.frames.is_none()) {
            machine.run_frame(guest, now, game);
        }
    }

    /// Runs frames until `time` has passed.
    ///
    /// # Panics
    /// If [`frame`](Self::frame) is zero.
    pub fn run(&mut self, time: Duration, game: &mut impl Game) {
        assert!(!self.frame.is_zero(), "`Sim::frame` must be above zero for time to pass");
        let end = self.now() + time;
        while self.now() < end {
            self.step(game);
        }
    }

    fn machine(&self, guest: Guest) -> &Machine {
        self.machines.get(&guest).expect("the guest was removed")
    }

    fn machine_mut(&mut self, guest: Guest) -> &mut Machine {
        self.machines.get_mut(&guest).expect("the guest was removed")
    }
}

impl Index<Guest> for Sim {
    type Output = Client;

    fn index(&self, guest: Guest) -> &Client {
        &self.machine(guest).client
    }
}

impl IndexMut<Guest> for Sim {
    fn index_mut(&mut self, guest: Guest) -> &mut Client {
        &mut self.machine_mut(guest).client
    }
}
