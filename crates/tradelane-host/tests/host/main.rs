//! A small game of its own on the host. The sandbox's tests run the real binary.

mod settings;
mod tokens;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tradelane::{Protocol, Server};
use tradelane_host::*;

#[derive(clap::Args, Serialize, Deserialize, Clone, Debug, PartialEq)]
struct Rules {
    /// How fast
    #[arg(long, default_value = "5")]
    top_speed: u8,
    /// Whether it hurts
    #[arg(long)]
    friendly_fire: bool,
    /// In turn
    #[arg(long, default_values = ["1.10", "b"])]
    maps: Vec<String>,
}

/// It counts its ticks.
struct Counter<const POLLS: bool = true>(Server, u64);

impl<const POLLS: bool> Game for Counter<POLLS> {
    const FORMAT: Format = Format { game: "counter", migrations: &[] };
    type Settings = Rules;

    fn start(start: Start<Rules>) -> Result<Self> {
        Ok(Self(Server::new(Protocol::new(), start.config)?, start.records.get("count", "")?.unwrap_or(0)))
    }

    fn server(&mut self) -> &mut Server {
        &mut self.0
    }

    fn tick(&mut self) -> Result<()> {
        while POLLS && self.0.poll().is_some() {}
        self.1 += 1;
        Ok(())
    }

    fn save(&mut self, snapshot: &mut Snapshot) {
        snapshot.put("count", "", self.1);
    }
}

#[test]
fn a_connection_pins_its_server_and_resumes_after_a_restart_which_has_saved() {
    let (folder, started) = (tempfile::tempdir().unwrap(), std::time::Instant::now());
    let (world, profile) = (folder.path().join("world"), Profile(folder.path().join("profile")));
    let open = || Host::<Counter>::open(&Settings::default(), Some(&world), None).unwrap();
    let mut host = open();
    let endpoint = host.listen("127.0.0.1:0".parse().ok()).unwrap();
    let address = endpoint.bound.to_string().parse().unwrap();
    let mut player =
        Connection::join(Protocol::new(), profile.login("Ada").unwrap(), profile.dialer(&address).unwrap()).unwrap();
    let mut play_until = |mut host: Option<&mut Host<Counter>>, words: &str| {
        while !player.to_string().contains(words) {
            assert!(started.elapsed() < Duration::from_secs(60), "{player}");
            host.as_mut().map_or_else(|| std::thread::sleep(Duration::from_millis(5)), |host| host.frame().unwrap());
            player.receive(started.elapsed());
            player.send();
            player.resume(started.elapsed());
        }
    };
    play_until(Some(&mut host), "in the game");
    assert_eq!(profile.known_servers().trust(&address).unwrap(), tradelane_quic::Trust::Key(endpoint.key));

    let ticks = host.game.1;
    host.close(true).unwrap();
    drop(host);
    play_until(None, "reconnecting, as the server shut down");
    let mut host = open();
    assert!(ticks > 0 && host.game.1 == ticks && host.game.handle().gate().roster().find("ada").is_ok());
    host.listen(Some(endpoint.bound)).unwrap();
    play_until(Some(&mut host), "in the game");
}

#[test]
fn a_game_that_never_polls_is_told_so() {
    let mut host = Host::<Counter<false>>::open(&Settings::default(), None, None).unwrap();
    let (listener, connector) = tradelane::MemoryTransport::listen();
    host.game.add_transport(listener);
    let login = tradelane_kit::PlayerKey::generate().unwrap().login_as("Ada");
    let mut client = tradelane::Client::new(Protocol::new(), login, connector.connect()).unwrap();
    let outcome = (0..5000).step_by(16).map(Duration::from_millis).try_for_each(|now| {
        client.receive(now);
        client.send();
        host.frame_at(now)
    });
    assert!(outcome.unwrap_err().to_string().contains("call `poll`"));
}

#[test]
fn an_identity_is_in_the_game_once_and_its_older_connection_leaves_before_the_newer_joins() {
    let mut settings = Settings::<Rules>::default();
    settings.host.max_players = 1;
    let (records, (listener, connector)) = (tradelane_store::Records::default(), tradelane::MemoryTransport::listen());
    let mut game =
        Runner::<Counter>::start(settings.setup(), &records, tradelane_store::Reader::of(records.clone()), None)
            .unwrap();
    game.add_transport(listener);
    let (key, mut clients) = (tradelane_kit::PlayerKey::generate().unwrap(), Vec::new());
    for frame in 0..200 {
        // Three come together while the first is in.
        let coming = if frame == 0 { 1 } else { usize::from(frame == 30) * 3 };
        clients.extend(
            (0..coming)
                .map(|_| tradelane::Client::new(Protocol::new(), key.login_as("Ada"), connector.connect()).unwrap()),
        );
        let now = Duration::from_millis(frame * 17);
        game.frame(now, Vec::new()).unwrap();
        for client in &mut clients {
            client.receive(now);
            client.send();
        }
    }
    let log = Vec::from_iter(game.take_log().iter().map(ToString::to_string));
    let replaced = ["Ada joined", "Ada: removed from the server: you have joined again from elsewhere"];
    assert_eq!(log, Vec::from_iter(replaced.into_iter().cycle().take(7)));
    assert_eq!(game.server().players().next().unwrap().account(), Some(key.identity().0.as_str()));
}
