//! What each route gives, and its limits.

use serde_json::json;

use super::*;

#[test]
fn the_state_has_what_each_player_sees_and_its_own_bytes() {
    let mut farm = Farm::new();
    let [all, ada, gone] = ["", "?player=1", "?player=99"].map(|query| farm.state(query));
    let of_players = |key| [0, 1].map(|row| all["players"][row][key].clone());
    assert_eq!((of_players("name"), of_players("sees")), ([json!("Ada"), json!(TAG)], [json!(2), json!(1)]));
    assert_eq!(of_players("places")[1], json!([[500.0, 0.0, 0.0]]));
    assert!((8990..=9000).contains(&of_players("budget_bytes_per_s")[0].as_u64().unwrap()));
    let seen_as = Vec::from_iter(ada["dots"].as_array().unwrap().iter().map(|dot| &dot["seen_as"]));
    assert_eq!(json!(seen_as), json!([["Sheep"], ["Sheep"], null]));

    let sent = |state: &Value| -> f64 {
        state["out"]["lanes"].as_array().unwrap().iter().map(|lane| lane["bytes"].as_f64().unwrap()).sum()
    };
    assert_eq!(sent(&ada), ada["players"][0]["bytes_out"].as_f64().unwrap());
    assert!(sent(&all) > sent(&ada) * 1.5 && (&ada["chosen"], &gone["chosen"]) == (&json!(1), &Value::Null));
}

#[test]
fn the_map_of_a_large_world_has_5000_dots_and_among_them_all_that_the_player_sees() {
    let mut farm = Farm::new();
    for x in (0..6000).rev() {
        let (server, range) = (&mut farm.sim.server, Visibility::Within { range: 0.5 });
        let stone = server.spawn().unwrap();
        server.set_visibility(stone, range).and(server.place(stone, [-x, 0])).unwrap();
    }
    (0..10).for_each(|_| farm.frame());
    let dots = farm.state("?player=1")["dots"].as_array().unwrap().clone();
    assert_eq!((dots.len(), dots.iter().filter(|dot| !dot["seen_as"].is_null()).count()), (5000, 3));
}

#[test]
fn bad_requests_are_refused_with_a_reason() {
    let farm = Farm::new();
    let address = farm.monitor.local_address();
    let with_host = |host: &str| exchange(address, &format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n")).0;
    assert_eq!(["localhost:80", "[::1]:80", "127.0.0.1", "example.com"].map(with_host), [200, 200, 200, 403]);
    assert_eq!(request(address, "POST /state", ""), (405, "everything here is read-only\n".into()));
    assert_eq!(request(address, "GET /state?player=Ada", ""), (400, "a player's id is a number\n".into()));
    assert_eq!((request(address, "GET /../Cargo.toml", "").0, exchange(address, "\x01\r\n\r\n").0), (404, 400));
    assert_eq!(exchange(address, &format!("GET / HTTP/1.1\r\nCookie: {}", "x".repeat(16_400))).0, 431);
    let (status, reason) = request(address, "GET /metrics", "");
    assert!(status == 503 && reason.starts_with("the game is frozen: it has run no frame for "), "{reason}");
    drop(farm);
    assert!(std::net::TcpListener::bind(address).is_ok());
}

#[test]
fn connections_that_say_nothing_are_closed_and_only_delay_others() {
    Farm::new().while_running(|address| {
        let mut silent: Vec<_> = (0..32).map(|_| TcpStream::connect(address).unwrap()).collect();
        assert_eq!(request(address, "GET /health", ""), (200, "ok\n".into()));
        // The answer came only once the first of them had made room.
        silent[0].set_nonblocking(true).unwrap();
        assert_eq!(silent[0].read(&mut [0]).unwrap(), 0);
    });
}

#[test]
fn it_starts_and_stops_within_a_games_own_runtime() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let monitor = Monitor::listen("127.0.0.1:0".parse().unwrap()).unwrap();
        let (mut stream, mut answer) = (TcpStream::connect(monitor.local_address()).unwrap(), String::new());
        stream.write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 503"), "{answer}");
    });
}
