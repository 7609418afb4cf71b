//! Sending a player to another server, and a client that follows.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tradelane::{
    Client, ClientConfig, ClientId, Disconnect, MemoryConnector, MemoryTransport, PeerId, Protocol, Referral, Refusal,
    Rejoin, Server, ServerConfig, ServerNotice, Status, Transport, TransportEvent,
};
use tradelane_sim::{Link, Sim};

fn referral(server: usize) -> Referral {
    Referral { world: format!("world {server}"), address: server.to_string(), url: String::new() }
}

#[test]
fn a_player_leaves_at_once_and_its_client_is_told_where_to_go_only_if_the_handover_is_committed() {
    let long = Referral { world: "é".repeat(500), address: "a".repeat(500), url: "u".repeat(500) };
    let cut =
        Referral { world: "é".repeat(118) + "…", address: "a".repeat(237) + "…", url: "u".repeat(237) + "…" };
    for (answer, told) in
        [(Some(true), Disconnect::HandedOver(cut)), (Some(false), Disconnect::Lost), (None, Disconnect::Lost)]
    {
        let mut sim = Sim::new(Protocol::new(), ServerConfig::default(), 1).unwrap();
        let guest = sim.join(Link::rough()).unwrap();
        let player = sim.server.players().next().unwrap().id();
        while sim.server.poll().is_some() {}
        assert!(sim.server.begin_handover(player, long.clone()) && !sim.server.begin_handover(player, long.clone()));
        assert!(matches!(sim.server.poll(), Some(ServerNotice::Left { reason: Disconnect::HandedOver(_), .. })));
        sim.run(Duration::from_secs(3), &mut ());
        assert!(matches!(sim[guest].status(), Status::Joined(_)));

        answer.inspect(|&is_committed| sim.server.end_handover(player, is_committed));
        sim.run(answer.map_or(ServerConfig::default().timeout, |_| Duration::from_secs(2)), &mut ());
        assert_eq!((sim[guest].status(), sim.server.connection_count()), (&Status::Disconnected(told), 0));
    }
}

struct Dialled(MemoryTransport, Option<Vec<MemoryConnector>>);

impl Transport for Dialled {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        self.0.poll()
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.0.send(peer, datagram);
    }

    fn close(&mut self, peer: PeerId) {
        self.0.close(peer);
    }

    fn redirect(&mut self, address: &str, _: &str) -> bool {
        self.1.as_ref().map(|all| self.0 = all[address.parse::<usize>().unwrap()].connect()).is_some()
    }
}

/// The last server has other tables than the first two.
fn protocol(server: usize) -> Protocol {
    let common = crate::support::protocol();
    if server == 2 { common.module("more", "1") } else { common }
}

/// Three servers, and a client that starts at the first.
struct Fleet {
    servers: [Server; 3],
    /// What each server refuses logins with.
    refusals: Arc<Mutex<[Option<Refusal>; 3]>>,
    frozen: Option<usize>,
    client: Client,
    rejoin: Rejoin,
    clients_made: usize,
    now: Duration,
}

impl Fleet {
    fn new(can_redirect: bool, refusals: [Option<Refusal>; 3]) -> Self {
        let (refusals, mut connectors) = (Arc::new(Mutex::new(refusals)), Vec::new());
        let servers = [0, 1, 2].map(|index| {
            let (mut server, refusals) =
                (Server::new(protocol(index), ServerConfig::default()).unwrap(), refusals.clone());
            let (listener, connector) = MemoryTransport::listen();
            server.add_transport(listener);
            connectors.push(connector);
            server.on_login(move |login| {
                refusals.lock().unwrap()[index]
                    .clone()
                    .into_iter()
                    .for_each(|refusal| login.defer().refuse_as(refusal));
                Ok(())
            });
            server
        });
        let connect = move || {
            let transport = Dialled(connectors[0].connect(), can_redirect.then(|| connectors.clone()));
            Client::new(protocol(2), ClientConfig::named("Ada"), transport).ok()
        };
        let (client, rejoin) = (connect().unwrap(), Rejoin::new(connect));
        Self { servers, refusals, frozen: None, client, rejoin, clients_made: 1, now: Duration::ZERO }
    }

    /// Returns the server that has the player then.
    fn run(&mut self, seconds: u32) -> Option<(usize, ClientId)> {
        for _ in 0..seconds * 50 {
            self.now += Duration::from_millis(20);
            for (_, server) in self.servers.iter_mut().enumerate().filter(|&(index, _)| self.frozen != Some(index)) {
                server.receive(self.now);
                while server.next_tick().is_some() {}
                server.send();
            }
            self.client.receive(self.now);
            self.client.send();
            if let Some(next) = self.rejoin.follow(&self.client, self.now) {
                (self.client, self.clients_made) = (next, self.clients_made + 1);
            }
        }
        let running = self.servers.iter().enumerate().filter(|&(index, _)| self.frozen != Some(index));
        running.filter_map(|(index, server)| Some((index, server.players().next()?.id()))).next()
    }

    fn hand_over(&mut self, to: usize) {
        let (from, player) = self.run(1).unwrap();
        self.servers[from].begin_handover(player, referral(to));
        self.servers[from].end_handover(player, true);
    }
}

#[test]
fn a_client_follows_referrals_and_goes_back_from_a_server_that_refuses_it_or_is_silent() {
    let mut fleet = Fleet::new(true, [Some(Refusal::Elsewhere(referral(1))), None, None]);
    for refusal in [Refusal::Full, Refusal::Login("no".into()), Refusal::Later("soon".into())] {
        fleet.refusals.lock().unwrap()[2] = Some(refusal);
        fleet.hand_over(2);
        assert_eq!(fleet.run(1).unwrap().0, 1);
    }
    (fleet.frozen, fleet.refusals.lock().unwrap()[2]) = (Some(2), None);
    fleet.hand_over(2);
    assert_eq!((fleet.run(4), fleet.rejoin.destination()), (None, Some("world 2")));
    assert_eq!(fleet.run(2).unwrap().0, 1);

    fleet.frozen = None;
    fleet.hand_over(2);
    assert_eq!(fleet.run(1).unwrap().0, 2);
    // The server never comes back, and another says where the character is now.
    fleet.frozen = Some(2);
    assert_eq!(fleet.run(45).unwrap().0, 1);
}

#[test]
fn a_first_join_ends_with_the_refusal_of_the_server_that_it_was_sent_to() {
    let mut fleet = Fleet::new(true, [Some(Refusal::Elsewhere(referral(1))), Some(Refusal::Full), None]);
    fleet.run(5);
    assert_eq!((fleet.client.status(), fleet.rejoin.is_trying()), (&Status::Refused(Refusal::Full), false));

    let mut fleet = Fleet::new(false, [Some(Refusal::Elsewhere(referral(1))), None, None]);
    fleet.run(5);
    assert!(fleet.client.status().to_string().contains("cannot be redirected") && !fleet.rejoin.is_trying());
}

#[test]
fn servers_that_name_each_other_are_tried_once_a_second_and_then_no_more() {
    let mut fleet = Fleet::new(true, [1, 2, 1].map(|to| Some(Refusal::Elsewhere(referral(to)))));
    fleet.run(100);
    assert!((70..82).contains(&fleet.clients_made) && !fleet.rejoin.is_trying(), "{}", fleet.clients_made);
}

#[test]
fn a_client_is_sent_the_tables_again_only_if_the_next_server_has_others() {
    let mut fleet = Fleet::new(true, [None, None, None]);
    let bytes = [1, 2, 0].map(|to| {
        fleet.hand_over(to);
        assert_eq!(fleet.run(1).unwrap().0, to);
        fleet.client.link().bytes_in
    });
    assert!(bytes[0] + 200 < bytes[2] && bytes[2] < bytes[1] + 50, "{bytes:?}");
}
