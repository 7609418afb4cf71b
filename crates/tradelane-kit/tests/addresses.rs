//! Limits and bans by address.

use std::net::SocketAddr;
use std::time::Duration;

use tradelane::limits::MAX_JOINING_PER_ADDRESS;
use tradelane::{
    Client, ClientConfig, Login, MemoryTransport, PeerId, Protocol, Server, ServerConfig, ServerNotice, Status,
    Transport, TransportEvent,
};
use tradelane_kit::*;

/// A listener whose peers are all at one address.
struct At(MemoryTransport, SocketAddr);

impl Transport for At {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        self.0.poll().map(|event| match event {
            TransportEvent::Connected { peer, binding, .. } => {
                TransportEvent::Connected { peer, binding, address: Some(self.1) }
            }
            other => other,
        })
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.0.send(peer, datagram);
    }

    fn close(&mut self, peer: PeerId) {
        self.0.close(peer);
    }
}

struct Door {
    server: Server,
    gate: Gate,
    commands: CommandSet<Server>,
    clients: Vec<Client>,
    now: Duration,
}

impl Door {
    /// Each player's identity is its name.
    fn new(limits: AddressLimits) -> Self {
        let mut server = Server::new(Protocol::new(), ServerConfig { max_players: 100, ..Default::default() }).unwrap();
        let (gate, mut commands) = (Gate::new(Roster::default()), CommandSet::default());
        gate.guard(&mut server, |login: &Login| Ok(Identity(login.name.into())), limits);
        let host =
            Host::<Server> { gate: gate.clone(), server: |server| server, position: |_, _| None, overhear: |_, _| {} };
        host.add_moderation(&mut commands).unwrap();
        Self { server, gate, commands, clients: Vec::new(), now: Duration::ZERO }
    }

    fn dial(&mut self, address: &str) -> tradelane::MemoryConnector {
        let (listener, connector) = MemoryTransport::listen();
        self.server.add_transport(At(listener, SocketAddr::new(address.parse().unwrap(), 9)));
        connector
    }

    fn run(&mut self, frames: u32) {
        for _ in 0..frames {
            self.now += Duration::from_millis(20);
            self.server.receive(self.now);
            while let Some(notice) = self.server.poll() {
                if let ServerNotice::Left { client, .. } = notice {
                    self.gate.forget(client);
                }
            }
            while self.server.next_tick().is_some() {}
            self.server.send();
            for client in &mut self.clients {
                client.receive(self.now);
                client.send();
            }
        }
    }

    /// Has some players log in together, and returns the refusals.
    fn join(&mut self, address: &str, names: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
        let (connector, first) = (self.dial(address), self.clients.len());
        let client =
            |name: String| Client::new(Protocol::new(), ClientConfig::named(name), connector.connect()).unwrap();
        self.clients.extend(names.into_iter().map(|name| client(name.to_string())));
        self.run(10);
        let refused =
            self.clients[first..].iter().map(Client::status).filter(|status| !matches!(status, Status::Joined(_)));
        refused.map(ToString::to_string).collect()
    }

    fn all_leave(&mut self) {
        self.clients.iter_mut().for_each(Client::disconnect);
        self.run(5);
        self.clients.clear();
    }

    fn run_command(&mut self, line: &str) -> String {
        let reply = self.commands.run(&mut self.server, &Caller::console(), line);
        self.run(5);
        reply.unwrap_or_else(|error| error)
    }
}

#[track_caller]
fn assert_one_refusal(refusals: Vec<String>, words: &str) {
    assert!(matches!(&refusals[..], [only] if only.contains(words)), "{refusals:?}");
}

#[test]
fn a_lan_party_behind_one_address_joins_three_times_over_and_cannot_take_every_seat() {
    let mut door = Door::new(AddressLimits::default());
    for _ in 0..3 {
        door.all_leave();
        assert_eq!(door.join("203.0.113.7", 0..64), [""; 0]);
    }
    assert_one_refusal(door.join("::ffff:203.0.113.7", [64]), "at most 64 players from one address");
    assert_eq!([door.join("203.0.113.8", [65]), door.join("127.0.0.1", 100..135)].concat(), [""; 0]);
}

#[test]
fn an_ipv6_prefix_counts_as_one_address_and_so_do_its_held_seats() {
    let mut door = Door::new(AddressLimits { players: 2, ..Default::default() });
    assert_eq!([door.join("2001:db8:0:1::1", ["Ada"]), door.join("2001:db8:0:ff::2", ["Bea"])].concat(), [""; 0]);
    ["Ada", "Bea"].map(|name| Identity(name.into())).into_iter().for_each(|identity| door.gate.hold_seat(identity));
    door.all_leave();
    assert_one_refusal(door.join("2001:db8::3", ["Cy"]), "at most 2 players");
    assert_eq!([door.join("2001:db8:0:100::1", ["Cy"]), door.join("2001:db8::4", ["Ada"])].concat(), [""; 0]);

    assert_eq!(door.run_command("kick 2001:db8::9"), "Players removed: 2");
    assert_eq!((door.gate.take_dismissed().len(), door.join("2001:db8::3", ["Di"])), (2, Vec::new()));
}

#[test]
fn fresh_keys_from_one_address_are_slowed_down_and_lock_nobody_else_out() {
    let (mut door, mut admitted) = (Door::new(AddressLimits { players: 4, ..Default::default() }), 0);
    while door.now < Duration::from_secs(150) {
        admitted += 1 - door.join("203.0.113.7", [door.now.as_millis()]).len();
        door.all_leave();
    }
    assert_eq!((admitted, door.gate.roster().members().count()), (8 + 2, 10));
    assert_eq!(door.join("203.0.113.8", ["Ada"]), [""; 0]);
    door.run(500);
    assert_one_refusal(
        door.join("203.0.113.7", ["0", "Bea"]),
        "too many new players have come from your address: try again in",
    );
}

#[test]
fn a_ban_of_an_address_or_a_range_removes_and_keeps_out_all_but_operators() {
    let mut door = Door::new(AddressLimits::default());
    assert_eq!([door.join("203.0.113.7", ["Op", "Eve"]), door.join("203.0.114.1", ["Ada"])].concat(), [""; 0]);
    door.run_command("op Op");
    assert_eq!(door.run_command("whois eve"), "eve is at 203.0.113.7, and is known as Eve");
    assert_eq!(door.run_command("ban 203.0.113.9/24 spam"), "203.0.113.0/24 is banned. Players removed: 1");
    assert_eq!(Vec::from_iter(door.server.players().map(|player| player.name())), ["Op", "Ada"]);
    assert_one_refusal(door.join("203.0.113.200", ["Op", "Mallory"]), "your address is banned: spam");

    assert_eq!(door.run_command("ban"), "Banned:\n203.0.113.0/24: spam");
    assert!(door.run_command("ban 203.0.113").contains("is not a name, an address"));
    assert!(door.run_command("unban 203.0.113.7").contains("there is no ban of 203.0.113.7/32"));
    door.run_command("unban 203.0.113.0/24");
    assert_eq!(door.join("203.0.113.7", ["Eve"]), [""; 0]);
}

#[test]
fn an_address_that_never_logs_in_leaves_room_for_others_to() {
    let mut door = Door::new(AddressLimits::default());
    let connector = door.dial("203.0.113.7");
    let _silent = Vec::from_iter((0..MAX_JOINING_PER_ADDRESS).map(|_| connector.connect()));
    assert_one_refusal(door.join("203.0.113.7", ["Eve"]), "the server is full");
    assert_eq!(door.join("203.0.113.8", ["Ada"]), [""; 0]);
}
