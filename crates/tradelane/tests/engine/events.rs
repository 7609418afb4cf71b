//! The ordered lane, as games meet it.

use tradelane::limits::MAX_CLIENT_MESSAGE_BYTES;
use tradelane::{Client, ClientNotice, Disconnect, SendError, ServerNotice, Status};
use tradelane_sim::{Direction, Link};

use crate::support::*;

fn heard(client: &mut Client) -> Vec<String> {
    let said =
        |notice| if let ClientNotice::Event(event) = notice { event.take().ok().map(|Say(text)| text) } else { None };
    notices(client).into_iter().filter_map(said).collect()
}

#[test]
fn events_of_any_size_arrive_once_and_in_order_both_ways() {
    for link in [Link::rough(), Link::lossy()] {
        let (mut sim, guest) = joined(link);
        let texts: Vec<_> = (0..200).map(|n| format!("{n}{}", "x".repeat([0, 10, 300, 20_000][n % 4]))).collect();
        let (mut down, mut up) = (Vec::new(), Vec::new());
        for frame in 0..60 * 60 {
            if let Some(text) = texts.get(frame) {
                sim.server.broadcast(&Say(text.clone())).unwrap();
                sim[guest].send_event(&Say(text.clone())).unwrap();
            }
            sim.step(&mut ());
            down.extend(heard(&mut sim[guest]));
            for notice in server_notices(&mut sim.server) {
                let ServerNotice::Event { event, .. } = notice else { continue };
                up.push(event.get::<Say>().unwrap().0.clone());
            }
        }
        assert!(down == texts && up == texts, "{} down and {} up", down.len(), up.len());
    }
}

#[test]
fn a_small_event_does_not_wait_for_its_loss_to_be_noticed() {
    let (mut sim, guest) = joined(Link::clean());
    sim.server.broadcast(&Say("go".into())).unwrap();
    step_over(&mut sim, guest, Direction::Down, Link::cut());
    (0..4).for_each(|_| sim.step(&mut ()));
    assert_eq!(heard(&mut sim[guest]), ["go"]);
}

#[test]
fn a_full_backlog_fails_a_direct_send_and_ends_a_client_that_cannot_take_a_broadcast() {
    let (mut sim, slow) = joined(Link::clean());
    let (other, id, big) = (sim.join(Link::clean()).unwrap(), sim.id(slow).unwrap(), Say("x".repeat(100_000)));
    let accepted = (0..100).take_while(|_| sim.server.send_event(id, &big).is_ok()).count();
    assert_eq!((accepted, sim.server.send_event(id, &big)), (67, Err(SendError::Backlog)));

    sim.server.broadcast(&big).unwrap();
    wait(&mut sim, 1.0);
    assert_eq!(*sim[slow].status(), Status::Disconnected(Disconnect::TooSlow));
    assert_eq!(heard(&mut sim[other]), [big.0]);
}

#[test]
fn a_send_that_cannot_work_says_why() {
    let (mut sim, guest) = joined(Link::clean());
    assert_eq!(sim[guest].send_event(&Say("x".repeat(MAX_CLIENT_MESSAGE_BYTES))), Err(SendError::TooLarge));
    let unregistered = sim.server.broadcast(&Count(1)).unwrap_err().to_string();
    assert_eq!(unregistered, "`Count` is not in the server's protocol: add `.server_event::<Count>()`");
    let newcomer = sim.connect(Link::clean());
    assert_eq!(sim[newcomer].send_event(&Say(String::new())), Err(SendError::NotJoined));
}

#[test]
fn notices_that_are_never_polled_are_dropped_and_counted() {
    let (mut sim, guest) = joined(Link::clean());
    for n in 0..60 {
        sim.server.broadcast(&Say(format!("{n:<100}").repeat(1000))).unwrap();
        wait(&mut sim, 0.2);
    }
    let kept = heard(&mut sim[guest]);
    assert!(kept[40].starts_with("59"));
    // The notice of joining went too.
    assert_eq!((kept.len(), sim[guest].notices_dropped()), (41, 20));
}
