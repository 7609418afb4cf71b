//! Joining, events and bulk.

use super::*;

#[test]
fn a_datagram() {
    let (mut sim, guest, _) = joined(Protocol::new().server_event::<Text>());
    sim.cable(guest).record(Direction::Down);
    sim.server.send_event(To::All, &text(100_000)).unwrap();
    wait(&mut sim, 1.0);
    let longest = sim.cable(guest).take_recorded(Direction::Down).iter().map(Vec::len).max().unwrap();
    assert!((1000..=MAX_DATAGRAM_BYTES).contains(&longest));
    sim.cable(guest).inject(Direction::Down, &[0; MAX_DATAGRAM_BYTES + 1]);
    wait(&mut sim, 0.1);
    assert_eq!(sim[guest].status().to_string(), "the connection carried bad data: a datagram is too large");
}

#[test]
fn the_datagrams_of_one_send() {
    let (mut sim, guest, _) = joined(Protocol::new().server_event::<Text>().unreliable_client_event::<Text>());
    for _ in 0..60 {
        sim.server.send_event(To::All, &text(20_000)).and(sim[guest].send_event(&text(240))).unwrap();
    }
    sim.cable(guest).record(Direction::Down);
    sim.cable(guest).record(Direction::Up);
    let most = (0..20).fold([0, 0], |[down, up], _| {
        sim.step(&mut ());
        let count = |direction| sim.cable(guest).take_recorded(direction).len();
        [down.max(count(Direction::Down)), up.max(count(Direction::Up))]
    });
    assert_eq!(most, [128, MAX_DATAGRAMS_PER_SEND / 2]);
}

#[test]
fn a_login() {
    let mut sim = Sim::new(Protocol::new(), ServerConfig::default(), 1).unwrap();
    let mut join = |name_len, credentials_len| {
        let credentials = Credentials::new(move |_| vec![0xFF; credentials_len]);
        let config = ClientConfig { credentials, ..ClientConfig::named("x".repeat(name_len)) };
        let guest = sim.connect_as(Protocol::new(), config, Link::clean()).map_err(|error| error.to_string())?;
        sim.finish_joining(guest, &mut ()).map_err(|refusal| refusal.to_string())
    };
    assert!(join(MAX_PLAYER_NAME_BYTES, MAX_CREDENTIAL_BYTES).is_ok());
    assert!(join(MAX_PLAYER_NAME_BYTES + 1, 0).unwrap_err().starts_with("a player's name is 1 to 64 bytes"));
    assert!(join(1, MAX_CREDENTIAL_BYTES + 1).unwrap_err().contains("credentials"));
}

#[test]
fn connections_that_are_joining() {
    let mut sim = Sim::new(Protocol::new(), ServerConfig::default(), 1).unwrap();
    (0..MAX_JOINING).for_each(|_| _ = sim.connect(Link::cut()));
    assert_eq!(sim.join(Link::clean()), Err(Refusal::Full));
    sim.skip(Duration::from_secs(21));
    wait(&mut sim, 1.5);
    assert!(sim.join(Link::clean()).is_ok());
}

#[test]
fn the_reason_for_a_kick() {
    let (mut sim, guest, id) = joined(Protocol::new());
    sim.server.kick(id, "é".repeat(5000));
    wait(&mut sim, 0.5);
    assert_eq!(*sim[guest].status(), Status::Disconnected(Disconnect::Kicked("é".repeat(158) + "…")));
}

#[test]
fn the_ordered_backlog() {
    let (mut sim, _, id) = joined(Protocol::new().server_event::<Text>());
    let (count, error) = capacity(|_| sim.server.send_event(To::Client(id), &text(65_536)));
    // Each fragment counts with what it takes to keep.
    assert!(error == SendError::Backlog && (75..=100).contains(&(count * 65_536 * 100 / MAX_ORDERED_BACKLOG_BYTES)));
}

#[test]
fn unreliable_events() {
    let (mut sim, guest, id) = joined(Protocol::new().unreliable_server_event::<Text>());
    let (len, error) = capacity(|len| sim.server.send_event_among([], &text(len)));
    assert!(
        error == SendError::UnreliableTooLarge
            && (MAX_UNRELIABLE_EVENT_BYTES - 3..=MAX_UNRELIABLE_EVENT_BYTES).contains(&len)
    );
    (0..100).for_each(|_| sim.server.send_event(To::All, &text(len - 1)).unwrap());
    wait(&mut sim, 0.5);
    let arrived = notices(&mut sim[guest]).iter().filter(|notice| matches!(notice, ClientNotice::Event(_))).count();
    assert_eq!(arrived, MAX_UNRELIABLE_BACKLOG_BYTES / MAX_UNRELIABLE_EVENT_BYTES);
    assert_eq!(sim.server.player(id).unwrap().link().events_dropped as usize, 100 - arrived);
}

#[test]
fn bulk_payloads() {
    let (mut sim, _, id) = joined(Protocol::new());
    let outcome = capacity(|_| sim.server.send_bulk(id, BulkTag(0), [1], Priority(0)));
    assert_eq!(outcome, (MAX_BULK_PAYLOADS, SendError::BulkBacklog));
}

#[test]
fn notices_that_wait() {
    let (mut sim, guest, _) = joined(Protocol::new().server_event::<Text>());
    for _ in 0..60 {
        sim.server.send_event(To::All, &text(100_000)).unwrap();
        wait(&mut sim, 0.1);
    }
    let kept = notices(&mut sim[guest]).len();
    assert!((MAX_UNPOLLED_BYTES / 200_000..=MAX_UNPOLLED_BYTES / 100_000).contains(&kept), "{kept}");
    assert_eq!(sim[guest].notices_dropped() as usize, 61 - kept);
}

#[test]
fn bulk_that_waits() {
    let (mut sim, guest, id) = joined(Protocol::new());
    let payload: std::sync::Arc<[u8]> = vec![0; MAX_UNPOLLED_BULK_BYTES / 4].into();
    for number in 0..5 {
        let sent = sim.server.send_bulk(id, BulkTag(number), payload.clone(), Priority(0)).unwrap();
        while sim.server.bulk_progress(id, sent).is_some() {
            wait(&mut sim, 1.0);
        }
    }
    let tag = |notice| if let ClientNotice::Bulk { tag, .. } = notice { Some(tag.0) } else { None };
    assert_eq!(Vec::from_iter(notices(&mut sim[guest]).into_iter().filter_map(tag)), [1, 2, 3, 4]);
}

#[test]
fn an_in_memory_queue() {
    let (mut listener, connector) = MemoryTransport::listen();
    let mut client = connector.connect();
    let Some(TransportEvent::Connected { peer, .. }) = listener.poll() else { panic!("nobody connected") };
    (0..20_000).for_each(|_| client.send(peer, &[1]));
    assert_eq!(std::iter::from_fn(|| listener.poll().map(drop)).count(), 16_384);
}

#[test]
fn delivering_the_last_events() {
    for (link, limit) in
        [(Link::cut(), MAX_FLUSH_STALL), ("delay 5ms rate 200kbit limit 20".parse().unwrap(), MAX_FLUSH)]
    {
        let mut sim = Sim::new(Protocol::new().server_event::<Text>(), ServerConfig::default(), 1).unwrap();
        let guest = sim.join(Link::clean()).unwrap();
        let (id, start) = (sim.id(guest).unwrap(), sim.now());
        sim.cable(guest).set(link);
        (0..100).for_each(|_| sim.server.send_event(id, &text(30_000)).unwrap());
        sim.server.shutdown();
        while !sim.server.is_drained() {
            sim.step(&mut ());
        }
        let beyond = sim.now().since(start).as_secs_f64() - limit.as_secs_f64();
        assert!((0.0..1.1).contains(&beyond), "{beyond} s");
        let arrived = notices(&mut sim[guest]).iter().filter(|notice| matches!(notice, ClientNotice::Event(_))).count();
        let last = std::iter::from_fn(|| sim.server.poll()).last();
        assert!(
            matches!(last, Some(ServerNotice::Undelivered { messages, .. }) if messages == 100 - arrived),
            "{last:?}"
        );
    }
}
