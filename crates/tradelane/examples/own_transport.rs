//! A transport of the game's own: a relay that passes messages between peers by their numbers, as Steam's or a
//! console's service would. Here channels stand in for the service.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tradelane::{ChannelBinding, CloseCause, PeerId, Transport, TransportEvent};
use tradelane::{Client, ClientConfig, Protocol, Replicate, Server, ServerConfig};

const HOST: PeerId = PeerId(0);
/// A transport must bound what it queues.
const MAILBOX_SIZE: usize = 1024;

enum Message {
    Opened,
    Data(Vec<u8>),
    Closed,
}

/// With who it is from.
type Letter = (PeerId, Message);

#[derive(Clone, Default)]
struct Relay(Arc<Mutex<BTreeMap<PeerId, SyncSender<Letter>>>>);

impl Relay {
    fn sign_in(&self, me: PeerId) -> RelayTransport {
        let (sender, mailbox) = sync_channel(MAILBOX_SIZE);
        self.0.lock().unwrap().insert(me, sender);
        if me != HOST {
            self.pass(me, HOST, Message::Opened);
            self.pass(HOST, me, Message::Opened);
        }
        RelayTransport { relay: self.clone(), me, mailbox: Mutex::new(mailbox), polled: Vec::new() }
    }

    /// It never blocks. The engine makes up for a datagram that is dropped.
    fn pass(&self, from: PeerId, to: PeerId, message: Message) {
        self.0.lock().unwrap().get(&to).map(|mailbox| mailbox.try_send((from, message)));
    }
}

struct RelayTransport {
    relay: Relay,
    me: PeerId,
    mailbox: Mutex<Receiver<Letter>>,
    /// The last datagram, which the engine borrows.
    polled: Vec<u8>,
}

impl Transport for RelayTransport {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let (peer, message) = self.mailbox.get_mut().unwrap().try_recv().ok()?;
        Some(match message {
            // Over a real service, derive the binding from its session's secret, as logins are signed with it.
            Message::Opened => TransportEvent::Connected {
                peer,
                binding: ChannelBinding::from_serial(peer.0 + self.me.0),
                address: None,
            },
            Message::Data(bytes) => {
                self.polled = bytes;
                TransportEvent::Datagram { peer, bytes: &self.polled, waited: Duration::ZERO }
            }
            Message::Closed => TransportEvent::Closed { peer, cause: CloseCause::Gone },
        })
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.relay.pass(self.me, peer, Message::Data(datagram.into()));
    }

    fn close(&mut self, peer: PeerId) {
        self.relay.pass(self.me, peer, Message::Closed);
    }

    /// What the service adds to each message, so that the budget counts it.
    fn overhead_bytes(&self) -> Option<usize> {
        Some(48)
    }
}

#[derive(Replicate, Default)]
struct Sign(String);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (protocol, relay) = (Protocol::new().component::<Sign>(), Relay::default());
    let mut server = Server::new(protocol.clone(), ServerConfig::default())?;
    server.add_transport(relay.sign_in(HOST));
    let mut client = Client::new(protocol, ClientConfig::named("Ada"), relay.sign_in(PeerId(76_561)))?;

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
