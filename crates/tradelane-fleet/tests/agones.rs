//! The Agones client, against a mock of its sidecar.

use std::time::{Duration, Instant};

use tradelane_fleet::Agones;
use tradelane_mocks::{GameServer, Sidecar};

/// Runs frames with some players until Agones has been told something.
#[track_caller]
fn play_until(agones: &Agones, players: u32, sidecar: &Sidecar, is_told: impl Fn(&GameServer) -> bool) {
    let started = Instant::now();
    while !sidecar.with(|game_server| is_told(game_server)) {
        assert!(started.elapsed().as_secs() < 60, "{:?}", sidecar.with(|game_server| game_server.clone()));
        agones.on_frame(players);
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_server_is_ready_when_it_runs_allocated_while_it_has_players_and_healthy_only_while_frames_come() {
    let sidecar = Sidecar::start(GameServer { capacity: Some(10), is_down: true, ..Default::default() });
    let agones = std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(600));
            sidecar.with(|game_server| game_server.is_down = false);
        });
        Agones::connect(sidecar.port()).unwrap()
    });
    assert_eq!(agones.address(), Sidecar::ADDRESS);
    std::thread::sleep(Duration::from_millis(1500));
    assert_eq!(sidecar.with(|told| (told.pings, told.states.len())), (0, 0), "no frame has run");

    play_until(&agones, 0, &sidecar, |told| told.pings >= 3);
    play_until(&agones, 3, &sidecar, |told| told.players == 3);
    assert_eq!(sidecar.with(|told| told.states.clone()), ["Ready", "Allocated"]);
    let pings = sidecar.with(|told| told.pings);
    std::thread::sleep(Duration::from_secs(4));
    assert!(sidecar.with(|told| told.pings) <= pings + 1, "the game is frozen");

    sidecar.with(|game_server| game_server.is_down = true);
    agones.on_frame(0);
    std::thread::sleep(Duration::from_millis(1500));
    sidecar.with(|game_server| game_server.is_down = false);
    play_until(&agones, 0, &sidecar, |told| told.players == 0);
    drop(agones);
    assert_eq!(
        sidecar.with(|told| (told.states.clone(), told.unknown.len())),
        (vec!["Ready", "Allocated", "Ready", "Shutdown"], 0)
    );
}

#[test]
fn a_game_server_with_no_counter_is_still_healthy_and_allocated() {
    let sidecar = Sidecar::start(GameServer::default());
    let agones = Agones::connect(sidecar.port()).unwrap();
    play_until(&agones, 1, &sidecar, |told| told.pings >= 3 && told.states == ["Ready", "Allocated"]);
}
