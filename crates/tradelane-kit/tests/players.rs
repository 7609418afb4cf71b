//! Logins, and commands that run on a client.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tradelane::{ClientConfig, Credentials, Login, Protocol, Refusal, ServerConfig, ServerNotice};
use tradelane_kit::*;
use tradelane_sim::{Link, Sim};

fn sim_with(authenticator: impl Authenticator) -> (Sim, Gate) {
    let mut sim = Sim::new(Typed::declare(Protocol::new()), ServerConfig::default(), 1).unwrap();
    let gate = Gate::install(&mut sim.server, Roster::default(), authenticator);
    (sim, gate)
}

fn log_in((sim, gate): &mut (Sim, Gate), config: ClientConfig) -> Result<Identity, Refusal> {
    let guest = sim.connect_as(Typed::declare(Protocol::new()), config, Link::clean()).unwrap();
    sim.finish_joining(guest, &mut ()).map(|player| gate.identity(player).unwrap())
}

#[test]
fn a_signature_is_good_only_for_its_own_connection_and_name() {
    let (key, overheard) = (PlayerKey::generate().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let seen = overheard.clone();
    let mut server = sim_with(move |login: &Login| {
        *seen.lock().unwrap() = login.credentials.to_vec();
        KeyLogin.identify(login)
    });
    assert_eq!(log_in(&mut server, key.login_as("Ada")), Ok(key.identity()));
    let replay = overheard.lock().unwrap().clone();
    let replayed =
        ClientConfig { credentials: Credentials::new(move |_| replay.clone()), ..ClientConfig::named("Ada") };
    for config in [replayed, ClientConfig { name: "Eve".into(), ..key.login_as("Ada") }, ClientConfig::named("Ada")] {
        assert!(log_in(&mut server, config).unwrap_err().to_string().contains("did not sign this connection"));
    }
    assert_eq!(PlayerKey::from_bytes(&key.to_bytes()).unwrap().identity(), key.identity());
}

#[test]
fn a_game_plugs_in_its_own_login() {
    let mut server =
        sim_with(
            |login: &Login| {
                if login.credentials == b"ticket" { Ok(Identity("7".into())) } else { Err("no ticket".into()) }
            },
        );
    let ticket = ClientConfig { credentials: Credentials::new(|_| b"ticket".into()), ..ClientConfig::named("Ada") };
    assert_eq!(log_in(&mut server, ticket), Ok(Identity("7".into())));
    assert_eq!(log_in(&mut server, ClientConfig::named("Bea")), Err(Refusal::Login("no ticket".into())));
}

/// Sets how loud the music is
#[derive(clap::Parser)]
#[command(name = "volume")]
struct Volume {
    percent: u8,
}

#[test]
fn a_clients_own_command_runs_there_and_any_other_line_goes_to_the_server() {
    let mut sim = Sim::new(Typed::declare(Protocol::new()), ServerConfig::default(), 1).unwrap();
    let (guest, mut line, mut volume) = (sim.join(Link::clean()).unwrap(), CommandLine::<u8>::default(), 0);
    let set = |volume: &mut u8, _: &Caller, Volume { percent }| Ok(String::new()).inspect(|_| *volume = percent);
    assert_eq!([(); 2].map(|()| line.local.add(Permission::ANYONE, set)), [Ok(()), Err(NameTaken("volume".into()))]);
    let long = "a".repeat(513);
    let replies =
        ["/volume 30", "/help", "/weather", "hello", &long].map(|text| line.submit(&mut sim[guest], &mut volume, text));
    let expected =
        [None, Some("/volume PERCENT: Sets how loud the music is"), None, None, Some("a line is at most 512 bytes")];
    assert_eq!((replies.each_ref().map(|reply| reply.as_ref().map(|reply| &*reply.text)), volume), (expected, 30));

    struct Listener(Vec<Typed>);
    impl tradelane_sim::Game for Listener {
        fn server_frame(&mut self, server: &mut tradelane::Server) {
            let typed =
                |notice| if let ServerNotice::Event { event, .. } = notice { event.take::<Typed>().ok() } else { None };
            self.0.extend(std::iter::from_fn(|| server.poll()).filter_map(typed));
        }
    }
    let mut listener = Listener(Vec::new());
    sim.run(Duration::from_secs(1), &mut listener);
    assert_eq!(listener.0, ["/weather", "hello"].map(|text| Typed(text.into())));
}

#[test]
fn a_roster_has_a_limit_on_names_and_none_on_members_and_a_line_on_its_length() {
    let (mut roster, ada) = (Roster::default(), Identity("ada".into()));
    let outcomes = [1, 0].map(|beyond| roster.admit(&ada, &"x".repeat(Roster::MAX_NAME_BYTES + beyond)));
    assert_eq!(outcomes, [Err(RosterError::BadName), Ok(())]);
    assert!((0..110_000).all(|n| roster.admit(&Identity(n.to_string()), &format!("Bea{n}")).is_ok()));

    let (mut sim, _) = sim_with(|_: &Login| Ok(Identity("ada".into())));
    let guest = sim.connect_as(Typed::declare(Protocol::new()), ClientConfig::named("Ada"), Link::clean()).unwrap();
    sim.finish_joining(guest, &mut ()).unwrap();
    let is_sent = [0, 1].map(|beyond| sim[guest].send_event(&Typed("x".repeat(Typed::MAX_BYTES + beyond))).is_ok());
    assert_eq!(is_sent, [true, false]);
}
