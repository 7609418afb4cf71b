//! What `/metrics` counts, and what `/health` makes of saves.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use super::*;

struct Scrape(String);

impl Scrape {
    fn of(farm: &mut Farm) -> Self {
        let (status, text) = farm.get("/metrics");
        assert_eq!(status, 200, "{text}");
        Self(text)
    }

    fn samples(&self) -> impl Iterator<Item = (&str, f64)> {
        let lines = self.0.lines().filter(|line| !line.starts_with('#'));
        lines.map(|line| line.rsplit_once(' ').unwrap()).map(|(series, value)| (series, value.parse().unwrap()))
    }

    fn series(&self) -> BTreeSet<&str> {
        self.samples().map(|(series, _)| series).collect()
    }

    fn get(&self, wanted: &str) -> f64 {
        let found = self.samples().find(|(series, _)| series.strip_prefix("tradelane_") == Some(wanted));
        found.unwrap_or_else(|| panic!("there is no {wanted} in\n{}", self.0)).1
    }
}

fn late_ticks(farm: &mut Farm) -> f64 {
    Scrape::of(farm).get("late_ticks_total")
}

#[test]
fn metrics_have_the_servers_figures_and_the_spread_of_its_links() {
    let scrape = Scrape::of(&mut Farm::new());
    let names = ["players", "entities", "overlong_ticks_total", "late_ticks_total", "lagging_players"];
    assert_eq!(names.map(|name| scrape.get(name)), [2.0, 3.0, 0.0, 0.0, 1.0]);
    let at_most = |family: &str, bound: &str| scrape.get(&format!("{family}_bucket{{le=\"{bound}\"}}"));
    let [quick, slow] = ["0.002", "0.004"].map(|bound| at_most("tick_seconds", bound));
    assert!(quick == 0.0 && slow > 590.0 && (scrape.get("tick_seconds_sum") / slow - 0.003).abs() < 1e-4);

    // Ten seconds of two players, of whom one has a clean link of 100 ms.
    assert_eq!(["0.075", "0.15", "+Inf"].map(|bound| at_most("player_round_trip_seconds", bound)), [0.0, 10.0, 20.0]);
    for family in ["player_loss_in_ratio", "player_loss_out_ratio"] {
        assert!((10.0..=12.0).contains(&at_most(family, "0.1")), "{}", scrape.0);
    }
    assert!((0.3..0.7).contains(&scrape.get("player_max_loss_ratio")));
    assert!((0.15..0.3).contains(&scrape.get("player_max_round_trip_seconds")));
    assert!(scrape.get("player_min_budget_bytes_per_second") <= 9000.0);
}

#[test]
fn players_who_come_and_go_add_no_series_and_lower_no_counter() {
    /// Joins, and whistles at a sheep that it has just lost, which the server ignores.
    fn join_and_be_ignored(farm: &mut Farm, name: &str) -> Guest {
        let (guest, sheep) = (farm.join(name), farm.flock[0]);
        farm.sim.server.set_owner(sheep, farm.sim.id(guest)).unwrap();
        farm.run(30);
        farm.sim.server.set_owner(sheep, None).unwrap();
        farm.sim[guest].send_event_at(sheep, &Whistle { pitch: 440 }).unwrap();
        farm.run(10);
        guest
    }

    let mut farm = Farm::new();
    join_and_be_ignored(&mut farm, "first");
    let mut before = Scrape::of(&mut farm);
    for round in 0..5 {
        // One of them has come and gone between two scrapes.
        let unseen = join_and_be_ignored(&mut farm, &format!("unseen {round}"));
        farm.leave(unseen);
        join_and_be_ignored(&mut farm, &format!("visitor {round}"));
        farm.leave(farm.guests[round]);

        let after = Scrape::of(&mut farm);
        assert_eq!(after.series(), before.series());
        for ((series, earlier), (_, later)) in before.samples().zip(after.samples()) {
            let is_counter = ["_total", "_bucket", "_sum", "_count"].iter().any(|suffix| series.contains(suffix));
            assert!(!is_counter || later >= earlier, "{series} fell from {earlier} to {later}");
        }
        before = after;
    }
    assert_eq!(before.get("player_ignored_total"), 11.0);
    assert!(!before.0.contains("visitor"));
}

#[test]
fn failing_saves_show_in_health_and_metrics_until_one_succeeds_and_the_server_stays_alive() {
    const NAMES: [&str; 3] = ["saves_total", "failed_saves_total", "last_save_seconds"];
    const GAP: Duration = Duration::from_millis(200);
    let (mut farm, ok) = (Farm::new(), (200, String::from("ok\n")));
    farm.monitor.report_save(Ok(Duration::from_millis(250)));
    assert_eq!(farm.get("/health"), ok);

    farm.monitor.report_save(Err("no permission"));
    std::thread::sleep(GAP);
    farm.monitor.report_save(Err("the disk is full"));
    let (status, text) = farm.get("/health");
    assert!(text.starts_with("saves have been failing for ") && text.ends_with(" s: the disk is full\n"), "{text}");
    assert_eq!((status, farm.get("/alive")), (503, ok.clone()));
    let failing = Scrape::of(&mut farm);
    assert_eq!(NAMES.map(|name| failing.get(name)), [1.0, 2.0, 0.25]);
    assert!((GAP.as_secs_f64()..=failing.get("last_save_age_seconds")).contains(&failing.get("save_failing_seconds")));

    let recovered_at = Instant::now();
    farm.monitor.report_save(Ok(Duration::from_millis(500)));
    let recovered = Scrape::of(&mut farm);
    assert!(recovered.get("last_save_age_seconds") <= recovered_at.elapsed().as_secs_f64());
    assert_eq!(NAMES.map(|name| recovered.get(name)), [2.0, 2.0, 0.5]);
    assert_eq!((farm.get("/health"), recovered.get("save_failing_seconds")), (ok, 0.0));
}

#[test]
fn ticks_are_late_after_a_pause_between_frames_and_in_a_long_frame() {
    let mut farm = Farm::new();
    (0..3).for_each(|_| farm.pause_between_frames(15));
    let scrape = Scrape::of(&mut farm);
    assert_eq!(["late_ticks_total", "overlong_ticks_total"].map(|name| scrape.get(name)), [45.0, 0.0]);

    farm.sim.step(&mut ());
    farm.monitor.observe(&farm.sim.server, Duration::from_millis(20));
    assert_eq!(late_ticks(&mut farm), 46.0);

    // A short frame that starts 15 ms into a tick of 16.7 ms.
    farm.sim.skip(Duration::from_millis(15));
    farm.frame();
    assert_eq!(late_ticks(&mut farm), 47.0);

    farm.sim.server.set_paused(true);
    farm.run(10);
    assert_eq!(late_ticks(&mut farm), 47.0);
}

#[test]
fn a_game_with_two_ticks_a_frame_has_no_late_ticks_once_it_has_said_so() {
    let mut farm = Farm::new();
    farm.sim.frame *= 2;
    farm.run(10);
    assert_eq!(late_ticks(&mut farm), 10.0);

    farm.monitor.set_frame_interval(farm.sim.frame);
    farm.run(10);
    assert_eq!(late_ticks(&mut farm), 10.0);

    // Six ticks run, and the last three of them are within their allowance.
    farm.pause_between_frames(2);
    assert_eq!(late_ticks(&mut farm), 13.0);
}

#[test]
fn a_games_own_metrics_follow_the_exposition_format() {
    let mut farm = Farm::empty(ANY_PORT);
    for shorn in [1.0, 2.5] {
        farm.monitor.set_counter("farm_shorn_total", "In C:\\barn,\n\"so far\".", shorn);
    }
    for (name, value) in [("farm_high", f64::INFINITY), ("farm_low", f64::NEG_INFINITY), ("farm_odd", f64::NAN)] {
        farm.monitor.set_gauge(name, "Help.", value);
    }
    let expected = r#"
# HELP farm_high Help.
# TYPE farm_high gauge
farm_high +Inf
# HELP farm_low Help.
# TYPE farm_low gauge
farm_low -Inf
# HELP farm_odd Help.
# TYPE farm_odd gauge
farm_odd NaN
# HELP farm_shorn_total In C:\\barn,\n"so far".
# TYPE farm_shorn_total counter
farm_shorn_total 2.5
"#;
    let Scrape(text) = Scrape::of(&mut farm);
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn a_metric_name_that_is_invalid_or_taken_panics_with_what_to_write() {
    let mut farm = Farm::new();
    let scrape = Scrape::of(&mut farm);
    farm.monitor.set_counter("farm_shorn_total", "", 1.0);
    farm.monitor.set_gauge("tradelane_players_count", "It only looks like a histogram's.", 1.0);
    let mut refusal = |name: &'static str| {
        let outcome = catch_unwind(AssertUnwindSafe(|| farm.monitor.set_gauge(name, "", 1.0)));
        *outcome.expect_err(name).downcast::<String>().unwrap()
    };
    for name in ["", "9lives", "open chests", "open-chests", "größe", "chests{kind=\"oak\"}"] {
        assert!(refusal(name).contains("is not a valid metric name: use ASCII letters"));
    }
    assert!(refusal("farm_shorn_total").ends_with("is a counter: give the gauge another name"));
    let built_in =
        BTreeSet::from_iter(scrape.0.leak().split([' ', '{', '\n']).filter(|word| word.starts_with("tradelane_")));
    assert!(built_in.contains("tradelane_tick_seconds") && built_in.contains("tradelane_tick_seconds_sum"));
    for name in built_in {
        assert!(refusal(name).contains("is built in: start yours with your game's name"));
    }
}
