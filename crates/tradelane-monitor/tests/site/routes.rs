//! What each route gives, and its limits.

use serde_json::json;

use super::*;

fn metric(text: &str, series: &str) -> f64 {
    let value = text.lines().find_map(|line| line.strip_prefix("tradelane_")?.strip_prefix(series)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("there is no {series} in\n{text}")).parse().unwrap()
}

#[test]
fn metrics_have_the_servers_figures_with_names_escaped_and_totals_that_outlast_players() {
    const STEPS: &str = r#"field_bytes_total{direction="out",role="component",type="Sheep",field="steps"}"#;
    let mut farm = Farm::new();
    let (200, text) = farm.get("/metrics") else { panic!("it failed") };
    assert_eq!(["players", "entities", "overlong_ticks_total"].map(|name| metric(&text, name)), [2.0, 3.0, 0.0]);
    let [quick, slow] = ["0.002", "0.004"].map(|most| metric(&text, &format!("tick_seconds_bucket{{le=\"{most}\"}}")));
    assert!(quick == 0.0 && slow > 590.0 && (metric(&text, "tick_seconds_sum") / slow - 0.003).abs() < 1e-4);
    assert!((0.095..0.11).contains(&metric(&text, r#"player_round_trip_seconds{id="1",name="Ada"}"#)));
    let labels = r#"{id="2",name="<img src=x onerror=\"document.title='run'\">\\"}"#;
    assert!((0.3..0.7).contains(&metric(&text, &format!("player_loss_in_ratio{labels}"))));

    farm.guests.into_iter().for_each(|guest| farm.sim[guest].disconnect());
    (0..200).for_each(|_| farm.frame());
    let (_, later) = farm.get("/metrics");
    assert!(metric(&later, "players") == 0.0 && metric(&later, STEPS) >= metric(&text, STEPS).max(100.0));
}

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
    // The game is not running.
    assert_eq!(request(address, "GET /metrics", ""), (503, "the game is too busy to answer\n".into()));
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
