//! A transport of the game's own: a relay that passes messages between accounts, as Steam's or a console's service would.
//! Here channels stand in for the service.
//!
//! It relies on the service to say truly which account a message is from, and to keep messages private and unaltered. Over
//! a network that does not, such as plain UDP, use `tradelane-quic` instead.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tradelane::{
    ChannelBinding, Client, ClientConfig, CloseCause, PeerId, Protocol, Replicate, Server, ServerConfig, Transport,
    TransportEvent,
};

/// A transport must bound what it queues.
const MAILBOX_SIZE: usize = 1024;

/// A user of the service.
type Account = u64;

/// A random number that is used for one connection only.
type Nonce = [u8; 32];

enum Message {
    Open(Nonce),
    Accept(Nonce),
    Data(Vec<u8>),
    Close,
}

/// With who it is from.
type Letter = (Account, Message);

#[derive(Clone, Default)]
struct Relay(Arc<Mutex<BTreeMap<Account, SyncSender<Letter>>>>);

impl Relay {
    fn host(&self, me: Account) -> RelayTransport {
        self.sign_in(me, Role::Host)
    }

    fn join(&self, me: Account, host: Account) -> RelayTransport {
        let nonce = fresh_nonce();
        let transport = self.sign_in(me, Role::Joining { host, nonce });
        self.pass(me, host, Message::Open(nonce));
        transport
    }

    fn sign_in(&self, me: Account, role: Role) -> RelayTransport {
        let (sender, mailbox) = sync_channel(MAILBOX_SIZE);
        self.0.lock().unwrap().insert(me, sender);
        let (relay, mailbox) = (self.clone(), Mutex::new(mailbox));
        RelayTransport {
            relay,
            me,
            role,
            mailbox,
            peers: BTreeMap::new(),
            accounts: BTreeMap::new(),
            opened: 0,
            polled: Vec::new(),
        }
    }

    /// It never blocks. The engine makes up for a datagram that is dropped, and times a connection out.
    fn pass(&self, from: Account, to: Account, message: Message) {
        self.0.lock().unwrap().get(&to).map(|mailbox| mailbox.try_send((from, message)));
    }
}

fn fresh_nonce() -> Nonce {
    let mut nonce = [0; 32];
    getrandom::fill(&mut nonce).expect("the system has no randomness");
    nonce
}

/// Logins are signed with the binding. The nonces keep a recorded login from being good a second time, and the accounts keep
/// a hostile host from passing its guest's login on to another host.
fn binding([host, guest]: [(Account, Nonce); 2]) -> ChannelBinding {
    let mut hash = Sha256::new_with_prefix("my-game relay binding");
    for (account, nonce) in [host, guest] {
        hash.update(account.to_le_bytes());
        hash.update(nonce);
    }
    ChannelBinding(hash.finalize().into())
}

#[derive(Clone, Copy)]
enum Role {
    Host,
    Joining { host: Account, nonce: Nonce },
    Guest,
}

struct RelayTransport {
    relay: Relay,
    me: Account,
    role: Role,
    mailbox: Mutex<Receiver<Letter>>,
    /// An account that connects again is a new peer to the engine.
    peers: BTreeMap<Account, PeerId>,
    accounts: BTreeMap<PeerId, Account>,
    opened: u64,
    /// The last datagram, which the engine borrows.
    polled: Vec<u8>,
}

impl RelayTransport {
    fn open(&mut self, account: Account, binding: ChannelBinding) -> TransportEvent<'static> {
        self.opened += 1;
        let peer = PeerId(self.opened);
        self.accounts.insert(peer, account);
        // An earlier connection of the account hears nothing more, and times out.
        self.peers.insert(account, peer).inspect(|earlier| _ = self.accounts.remove(earlier));
        TransportEvent::Connected { peer, binding, address: None }
    }

    fn forget(&mut self, peer: PeerId) -> Option<Account> {
        self.accounts.remove(&peer).inspect(|account| _ = self.peers.remove(account))
    }
}

impl Transport for RelayTransport {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        loop {
            let (from, message) = self.mailbox.get_mut().unwrap().try_recv().ok()?;
            return Some(match (message, self.role, self.peers.get(&from).copied()) {
                (Message::Open(guests), Role::Host, _) => {
                    let nonce = fresh_nonce();
                    self.relay.pass(self.me, from, Message::Accept(nonce));
                    self.open(from, binding([(self.me, nonce), (from, guests)]))
                }
                (Message::Accept(hosts), Role::Joining { host, nonce }, _) if from == host => {
                    self.role = Role::Guest;
                    self.open(host, binding([(host, hosts), (self.me, nonce)]))
                }
                (Message::Data(bytes), _, Some(peer)) => {
                    self.polled = bytes;
                    TransportEvent::Datagram { peer, bytes: &self.polled, waited: Duration::ZERO }
                }
                (Message::Close, _, Some(peer)) => {
                    self.forget(peer);
                    TransportEvent::Closed { peer, cause: CloseCause::Gone }
                }
                // Any account can send anything.
                _ => continue,
            });
        }
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        if let Some(&account) = self.accounts.get(&peer) {
            self.relay.pass(self.me, account, Message::Data(datagram.into()));
        }
    }

    fn close(&mut self, peer: PeerId) {
        if let Some(account) = self.forget(peer) {
            self.relay.pass(self.me, account, Message::Close);
        }
    }

    /// What the service adds to each message, so that the budget counts it.
    fn overhead_bytes(&self) -> Option<usize> {
        Some(48)
    }
}

#[derive(Replicate, Default)]
struct Sign(String);

const HOST: Account = 31_337;
const ADA: Account = 76_561;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (protocol, relay) = (Protocol::new().component::<Sign>(), Relay::default());
    let mut server = Server::new(protocol.clone(), ServerConfig::default())?;
    server.add_transport(relay.host(HOST));
    let mut client = Client::new(protocol, ClientConfig::named("Ada"), relay.join(ADA, HOST))?;
    let sign = server.spawn()?;
    server.set(sign, &Sign("Welcome".into()))?;

    for now in (0..1000).step_by(10).map(Duration::from_millis) {
        server.receive(now);
        while server.next_tick().is_some() {}
        server.send();
        client.receive(now);
        client.send();
    }
    let Sign(text) = client.get(sign).ok_or("the sign has not arrived")?;
    println!("Ada is {}, and the sign says: {text}", client.status());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connected(transport: &mut RelayTransport) -> (PeerId, ChannelBinding) {
        match transport.poll() {
            Some(TransportEvent::Connected { peer, binding, .. }) => (peer, binding),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_binding_is_shared_by_both_ends_and_never_comes_again() {
        let (mut peers, mut bindings) = (Vec::new(), std::collections::HashSet::new());
        for _restart in 0..2 {
            let relay = Relay::default();
            let mut host = relay.host(HOST);
            for _reconnection in 0..2 {
                let mut guest = relay.join(ADA, HOST);
                let (peer, binding) = connected(&mut host);
                assert!(connected(&mut guest).1 == binding && bindings.insert(binding));
                peers.push(peer);
            }
            // Nor can a guest bring one about by repeating its own part.
            for _replay in 0..2 {
                relay.pass(ADA, HOST, Message::Open([0; 32]));
                assert!(bindings.insert(connected(&mut host).1));
            }
        }
        assert_ne!(peers[0], peers[1]);
    }

    #[test]
    fn a_host_that_passes_a_handshake_on_to_another_gets_a_login_that_is_no_good_there() {
        let (relay, hostile) = (Relay::default(), 666);
        let (mut victim, between) = (relay.host(HOST), relay.host(hostile));
        let mut guest = relay.join(ADA, hostile);
        let pass_on = |to| relay.pass(hostile, to, between.mailbox.lock().unwrap().try_recv().unwrap().1);
        pass_on(HOST);
        let (_, expected) = connected(&mut victim);
        pass_on(ADA);
        assert_ne!(connected(&mut guest).1, expected);
    }
}
