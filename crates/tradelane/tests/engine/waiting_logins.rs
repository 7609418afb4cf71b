//! Logins that wait for a backend.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tradelane::{
    ClientConfig, Disconnect, PendingLogin, Protocol, Refusal, Rejoin, Replicate, SendError, ServerConfig,
    ServerNotice, Status, To,
};
use tradelane_sim::{Link, Sim};

#[derive(Replicate)]
struct Hello;

#[derive(Replicate)]
struct Welcome;

const A_WHILE: Duration = Duration::from_secs(3);

fn protocol() -> Protocol {
    Protocol::new().server_event::<Welcome>().client_event::<Hello>()
}

/// A server with one seat and one entity, and the logins that its backend is asked about.
fn with_backend() -> (Sim, Receiver<PendingLogin>) {
    let mut sim = Sim::new(protocol(), ServerConfig { max_players: 1, ..Default::default() }, 1).unwrap();
    let (ask, asked) = channel();
    sim.server.on_login(move |login| ask.send(login.defer()).map_err(|_| "the backend is down".into()));
    sim.server.spawn().unwrap();
    (sim, asked)
}

#[test]
fn a_waiting_login_has_nothing_until_another_thread_admits_it_under_the_servers_name() {
    let (mut sim, asked) = with_backend();
    let (seen, later_hook) = channel();
    sim.server.on_login(move |login| {
        seen.send(format!("{} {:?}", login.name, login.account)).map_err(|cause| cause.to_string())
    });
    let [first, second] = ["Admin", "Bea"].map(|name| {
        let guest = sim.connect_as(protocol(), ClientConfig::named(name), Link::rough()).unwrap();
        sim.run(A_WHILE, &mut ());
        (guest, asked.try_recv().unwrap())
    });
    sim.server.send_event(To::All, &Welcome).unwrap();
    sim.run(A_WHILE, &mut ());
    assert_eq!((sim[first.0].status(), sim[first.0].entities().count()), (&Status::Joining, 0));
    assert!(matches!(sim[first.0].send_event(&Hello), Err(SendError::NotJoined)));
    assert!(sim.server.players().len() == 0 && later_hook.try_recv().is_err());

    std::thread::spawn(move || first.1.admit("account-7", "Ada")).join().unwrap();
    let id = sim.finish_joining(first.0, &mut ()).unwrap();
    let player = sim.server.player(id).unwrap();
    assert_eq!((player.name(), player.account()), ("Ada", Some("account-7")));
    assert_eq!(later_hook.try_recv().unwrap(), r#"Ada Some("account-7")"#);

    second.1.proceed();
    assert_eq!(sim.finish_joining(second.0, &mut ()), Err(Refusal::Full));
}

#[test]
fn a_waiting_login_is_refused_by_an_answer_a_dropped_handle_a_bad_name_or_the_timeout() {
    type Answer = fn(PendingLogin) -> Option<PendingLogin>;
    let cases: [(Answer, &str); 4] = [
        (
            |login| {
                login.refuse("no such account");
                None
            },
            "no such account",
        ),
        (|_| None, "cannot check logins just now"),
        (
            |login| {
                login.admit("7", "a\nb");
                None
            },
            "control characters",
        ),
        (Some, "timed out"),
    ];
    for (answer, words) in cases {
        let (mut sim, asked) = with_backend();
        let guest = sim.connect(Link::clean());
        sim.run(A_WHILE, &mut ());
        let kept = answer(asked.try_recv().unwrap());
        assert!(kept.as_ref().is_none_or(PendingLogin::is_awaited));
        let refusal = sim.finish_joining(guest, &mut ()).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
        sim.run(A_WHILE, &mut ());
        assert!(sim.server.is_drained() && !kept.is_some_and(|login| login.is_awaited()));
    }
}

#[test]
fn a_watcher_sees_each_notice_that_is_polled() {
    let (mut sim, (seen, watched)) = (Sim::new(protocol(), ServerConfig::default(), 1).unwrap(), channel());
    sim.server.watch_notices(move |_, notice| _ = seen.send(matches!(notice, ServerNotice::Joined(_))));
    sim.join(Link::clean()).unwrap();
    while sim.server.poll().is_some() {}
    assert_eq!(Vec::from_iter(watched.try_iter()), [true]);
}

#[test]
fn a_client_waits_for_a_server_that_restarts_and_not_for_one_that_shuts_down() {
    for is_restart in [false, true] {
        let mut sim = Sim::new(protocol(), ServerConfig::default(), 1).unwrap();
        let (guest, mut rejoin) = (sim.join(Link::clean()).unwrap(), Rejoin::new(|| None));
        if is_restart {
            sim.server.shutdown_for_restart()
        } else {
            sim.server.shutdown()
        }
        sim.run(A_WHILE, &mut ());
        rejoin.follow(&sim[guest], A_WHILE);
        let reason = if is_restart { Disconnect::Restarting } else { Disconnect::Shutdown };
        assert_eq!((sim[guest].status(), rejoin.is_trying()), (&Status::Disconnected(reason), is_restart));
    }
}

#[test]
fn a_client_that_is_reconnecting_tries_again_when_the_backend_is_down() {
    let (mut stopped, mut rejoin) = (Sim::new(protocol(), ServerConfig::default(), 1).unwrap(), Rejoin::new(|| None));
    let guest = stopped.join(Link::clean()).unwrap();
    stopped.server.shutdown_for_restart();
    stopped.run(A_WHILE, &mut ());
    rejoin.follow(&stopped[guest], A_WHILE);

    let mut sim = Sim::new(protocol(), ServerConfig::default(), 1).unwrap();
    sim.server.on_login(|login| {
        drop(login.defer());
        Ok(())
    });
    let guest = sim.connect(Link::clean());
    assert_eq!(sim.finish_joining(guest, &mut ()), Err(Refusal::Unavailable));
    rejoin.follow(&sim[guest], A_WHILE * 2);
    assert!(rejoin.is_trying());
}
