//! The live page, as an operator uses it.

use std::net::TcpListener;

use serde_json::json;

use super::browser::Browser;
use super::*;

// The page's colours, as blue, green and red.
const PLAYER: &str = "57c8ff";
const SEEN: &str = "f3c95f";
const LAGGING: &str = "727bff";
const LATE: &str = "2a64a8";

const NAMES: &str = "texts('#players td:first-child')";

/// The map's pixels for a unit of the world, by its scale bar.
fn map_scale(browser: &Browser) -> f64 {
    let scale = "parseFloat(document.getElementById('scale').style.width) / texts('#scale')[0].replaceAll(',', '')";
    browser.value(scale).as_f64().unwrap()
}

/// Scrolls the map into view, and gives the place on the screen of a point within it.
fn map_point(browser: &Browser, x: f64, y: f64) -> [f64; 2] {
    browser.value("document.getElementById('map').scrollIntoView({ block: 'center' })");
    settle(browser);
    let corner = browser.value("document.getElementById('map').getBoundingClientRect().toJSON()");
    [corner["x"].as_f64().unwrap() + x, corner["y"].as_f64().unwrap() + y]
}

/// Waits until the page has handled the input so far, which Chromium delivers with its frames.
fn settle(browser: &Browser) {
    browser.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
}

/// Whether an element is wholly on the screen.
fn is_in_sight(browser: &Browser, query: &str) -> bool {
    let is_within = "box => box.height > 0 && box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth";
    browser.value(&format!("({is_within})(document.querySelector('{query}').getBoundingClientRect())")) == true
}

#[track_caller]
fn wait_until_chosen(browser: &Browser, name: &str) {
    browser.wait_for(&format!(
        "texts('#players .chosen td')[0] === '{name}' && texts('#traffic-note')[0] === 'of {name}'"
    ));
}

#[test]
#[ignore = "it needs Chromium and chromedriver"]
fn the_page_is_live_and_a_name_like_a_tag_stays_text() {
    let (browser, mut farm) = (Browser::start(), Farm::new());
    farm.while_running(|address| {
        browser.open(address);
        browser.wait_for("texts('#players td:nth-child(7)').filter(rate => parseInt(rate) > 0).length === 2");
        assert_eq!(browser.value("texts('#players td:first-child')"), json!([TAG, "Ada"]));
        assert_eq!(browser.value("texts('#players td:nth-child(9)')"), json!(["1", "2"]));
        assert!(browser.value("texts('#tick-note')[0]").as_str().unwrap().starts_with("3.0"));
        assert!(browser.pixels("map", PLAYER) > 20 && browser.pixels("map", SEEN) == 0);

        browser.click("#players tbody tr:nth-child(1) td");
        browser.wait_for("texts('#traffic-note')[0].includes('img')");
        assert_eq!(browser.value("texts('#map-note')"), json!([format!("with what {TAG} sees")]));
        assert_eq!(
            browser.value("texts('#out :is(.type, .field) td:first-child')"),
            json!(["Sheep (component)", "steps"])
        );
        assert!(browser.pixels("map", SEEN) > 10);

        assert_eq!(browser.value("[document.title, document.images.length]"), json!(["Tradelane server", 0]));
        let elsewhere = "performance.getEntriesByType('resource').filter(one => !one.name.startsWith(location.origin))";
        assert_eq!(
            (browser.value(elsewhere), browser.call("/se/log", json!({ "type": "browser" }))),
            (json!([]), json!([]))
        );
    });
    drop(farm);
    browser.wait_for("texts('#server-alert')[0].includes('cannot be reached')");
}

#[test]
#[ignore = "it needs Chromium and chromedriver"]
fn the_page_says_when_the_loop_or_the_whole_process_is_frozen() {
    let (browser, mut farm) = (Browser::start(), Farm::new());
    let address = farm.monitor.local_address();
    farm.while_running(|address| browser.open(address));
    browser.wait_for("texts('#server-alert')[0].includes('the game is frozen')");
    assert!(is_in_sight(&browser, "#server-alert"));
    farm.while_running(|_| browser.wait_for("texts('#server-alert')[0] === '' && !document.querySelector('.stale')"));

    // A stopped process's socket takes connections, and answers none.
    drop(farm);
    let _stopped = TcpListener::bind(address).unwrap();
    browser.wait_for(r"/does not answer, so it is frozen.* \d+ s old/.test(texts('#server-alert'))");
    assert_eq!(browser.value("document.body.className"), "stale");
}

#[test]
#[ignore = "it needs Chromium and chromedriver"]
fn the_page_shows_late_ticks_and_a_failing_save() {
    let (browser, mut farm) = (Browser::start(), Farm::new());
    browser.set_screen(390, 844);
    farm.while_holding(|address| browser.open(address));
    assert!(browser.pixels("ticks", LATE) == 0 && !is_in_sight(&browser, "#save-alert"));

    for _ in 0..3 {
        farm.pause_between_frames(15);
        farm.run(60);
    }
    farm.monitor.report_save(Err(TAG));
    farm.while_holding(|_| {
        browser.wait_for("texts('#tick-note')[0].includes(' 45 late and 0 too long')");
        assert_eq!(browser.value("texts('#tick-card.bad strong')"), json!(["45 of the last 600"]));
        assert!(browser.pixels("ticks", LATE) > 1000);
        let alert = browser.value("texts('#save-alert')[0]");
        assert!(alert.as_str().unwrap().ends_with(&format!(" s: {TAG}")), "{alert}");
        browser.screenshot("phone-failing.png");
        browser.value("scrollTo(0, document.body.scrollHeight)");
        assert!(is_in_sight(&browser, "#save-alert"));
    });
    farm.monitor.report_save(Ok(Duration::from_millis(40)));
    farm.while_holding(|_| {
        browser.wait_for("texts('#save-alert')[0] === '' && texts('#save-card span')[1] === 'took 40 ms'")
    });
}

#[test]
#[ignore = "it needs Chromium and chromedriver"]
fn a_selection_follows_its_player_across_a_restart_and_a_reconnect_and_never_moves_to_another() {
    let (browser, mut farm) = (Browser::start(), Farm::empty(ANY_PORT));
    let address = farm.monitor.local_address();
    _ = ["Ada", "Ben"].map(|name| farm.join(name));
    farm.while_running(|address| {
        browser.open(address);
        browser.click("#players tbody td");
        wait_until_chosen(&browser, "Ada");
    });
    // Notes everyone who is shown as chosen, however briefly.
    browser.value(
        "(window.everChosen = new Set()),
        new MutationObserver(() => texts('#players .chosen td:first-child').forEach(name => everChosen.add(name)))
            .observe(document.body, { subtree: true, attributes: true, childList: true })",
    );

    // After the restart, Ben has the id that was Ada's.
    drop(farm);
    let mut farm = Farm::empty(address);
    farm.join("Ben");
    for _ in 0..2 {
        farm.while_running(|_| browser.wait_for("texts('#selection-note')[0] === 'Ada is not connected'"));
        let ada = farm.join("Ada");
        farm.while_running(|_| wait_until_chosen(&browser, "Ada"));
        farm.leave(ada);
    }
    assert_eq!(browser.value("[...everChosen]"), json!(["Ada"]));

    // Once two have had the name at the same time, the one who stays is not taken for the one who left.
    farm.while_running(|_| browser.wait_for("texts('#selection-note')[0] !== ''"));
    let ada = farm.join("Ada");
    farm.while_running(|_| {
        wait_until_chosen(&browser, "Ada");
        browser.call("/refresh", json!({}));
        wait_until_chosen(&browser, "Ada");
    });
    farm.join("Ada");
    farm.while_running(|_| browser.wait_for(&format!("{NAMES}.length === 3")));
    farm.leave(ada);
    farm.while_running(|_| browser.wait_for(&format!("{NAMES}.length === 2")));
    assert_eq!(
        browser.value("[texts('.chosen'), texts('#traffic-note'), location.hash]"),
        json!([[], ["of everyone"], ""])
    );
}

#[test]
#[ignore = "it needs Chromium and chromedriver"]
fn one_lossy_player_of_twenty_is_marked_and_comes_first_and_columns_sort() {
    let (browser, mut farm) = (Browser::start(), Farm::crowded());
    farm.monitor.report_save(Ok(Duration::from_millis(38)));
    browser.set_screen(1280, 800);
    farm.while_running(|address| {
        browser.open(address);
        browser.wait_for("texts('#out .total td')[2] !== ''");
        assert_eq!(browser.value(&format!("[{NAMES}.length, {NAMES}[0]]")), json!([20, "Mia"]));
        assert_eq!(browser.value("texts('#players .lagging td:first-child')"), json!(["Mia"]));
        assert_eq!(browser.value("texts('#lag-card.bad strong, #cost-card strong')"), json!(["Mia", "Dog.position"]));
        assert!(browser.pixels("map", LAGGING) > 50);
        browser.screenshot("monitor.png");
    });
    farm.while_holding(|_| {
        browser.click("#players th:nth-child(1)");
        assert_eq!(browser.value(&format!("{NAMES}.slice(0, 2)")), json!(["Ada", "Ben"]));
        browser.click("#players th:nth-child(1)");
        assert_eq!(browser.value(&format!("{NAMES}.slice(0, 2)")), json!(["Tess", "Sam"]));
        browser.click("#players th:nth-child(3)");
        let round_trips: Vec<f64> =
            serde_json::from_value(browser.value("texts('#players td:nth-child(3)').map(Number)")).unwrap();
        assert!(round_trips.is_sorted_by(|a, b| a >= b) && round_trips[0] > round_trips[19], "{round_trips:?}");
    });

    browser.set_screen(390, 844);
    farm.while_running(|address| {
        browser.open(address);
        browser.wait_for("texts('#out .total td')[2] !== ''");
        for query in ["#lag-card", "#cost-card", "#players .lagging .bad"] {
            assert!(is_in_sight(&browser, query), "{query}");
        }
        assert_eq!(browser.value("document.documentElement.scrollWidth"), 390);
        browser.screenshot("phone.png");
        browser.click("#lag-card");
        wait_until_chosen(&browser, "Mia");
        browser.click("#cost-card");
        assert!(is_in_sight(&browser, "#out .field"));
        browser.screenshot("phone-payload.png");
    });
}

#[test]
#[ignore = "it needs Chromium and chromedriver"]
fn the_byte_rows_add_up_to_the_total_and_fields_to_their_types() {
    let (browser, mut farm) = (Browser::start(), Farm::crowded());
    let sum = |table: &str, rows: &str, column: usize| {
        let cells = format!("texts('#{table} :is({rows}) td:nth-child({column})')");
        format!("{cells}.reduce((sum, text) => sum + Number(text.replaceAll(',', '')), 0)")
    };
    let check = |table: &str, column: usize| {
        let sums = [".total", ".type, .untyped", ".type", ".field, .flags"].map(|rows| sum(table, rows, column));
        let sums = browser.value(&format!("[{}]", sums.join(", ")));
        assert!(sums[0].as_u64() > Some(0) && sums[0] == sums[1] && sums[2] == sums[3], "{table} {column}: {sums}");
    };
    farm.while_running(|address| {
        browser.open(address);
        browser.wait_for(&format!("{} > 0 && {} > 0", sum("out", ".total", 3), sum("in", ".total", 3)));
        for (table, column) in [("out", 3), ("out", 4), ("in", 3), ("in", 4)] {
            check(table, column);
        }
    });

    let sent = farm.sim.server.traffic().sent;
    farm.while_holding(|_| {
        browser.wait_for(&format!("{} === {}", sum("out", ".total", 4), sent.bytes));
        browser.click("#out th:nth-child(1)");
        let rows = ["Dog (component)", "ids, framing and resends", "packet headers and acks", "Sheep (component)"];
        assert_eq!(browser.value("texts('#out :is(.type, .untyped) td:first-child')"), json!(rows));
        let headers = browser.value("Number(texts('#out .untyped td:nth-child(4)')[1].replaceAll(',', ''))");
        assert!((headers.as_f64().unwrap() - sent.overhead().bytes()).abs() < 1.0);
    });
}

#[test]
#[ignore = "it needs Chromium and chromedriver"]
fn the_map_zooms_by_pinch_and_in_proportion_to_scrolling_and_a_click_on_nothing_keeps_the_view() {
    let (browser, mut farm) = (Browser::start(), Farm::new());
    let assert_zoomed = |before: f64, factor: f64| {
        settle(&browser);
        let zoom = map_scale(&browser) / before;
        assert!((zoom / factor - 1.0).abs() < 0.01, "it zoomed by {zoom}, not {factor}");
    };
    farm.while_holding(|address| {
        browser.open(address);
        browser.click("#players tbody tr:nth-child(2) td");
        wait_until_chosen(&browser, "Ada");
        let [x, y] = map_point(&browser, 20.0, 20.0);
        let mouse = |kind: &str, x: f64, delta: i32| {
            let button = if kind == "mouseWheel" { "none" } else { "left" };
            let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": 1, "deltaX": 0, "deltaY": delta });
            browser.devtools("Input.dispatchMouseEvent", event);
            settle(&browser);
        };

        // A trackpad's thirty small steps go as far as a wheel's one.
        let fitted = map_scale(&browser);
        (0..30).for_each(|_| mouse("mouseWheel", x, -4));
        assert_zoomed(fitted, 1.32);
        mouse("mouseWheel", x, 120);
        assert_zoomed(fitted, 1.0);

        mouse("mouseWheel", x, 120);
        let view = || browser.value("[document.getElementById('map').toDataURL(), location.hash]");
        let before = view();
        // The hand shakes a little.
        for (kind, x) in [("mousePressed", x), ("mouseMoved", x + 2.0), ("mouseReleased", x + 2.0)] {
            mouse(kind, x, 0);
        }
        assert!(view() == before, "a click on nothing changed the view");

        (0..20).for_each(|_| mouse("mouseWheel", x, -5000));
        assert_zoomed(200.0, 1.0);
        (0..30).for_each(|_| mouse("mouseWheel", x, 5000));
        assert!((0.05..0.2).contains(&map_scale(&browser)), "{}", map_scale(&browser));

        browser.set_screen(390, 844);
        browser.open(address);
        let ([x, y], fitted) = (map_point(&browser, 185.0, 100.0), map_scale(&browser));
        for (kind, reach) in [("touchStart", 40.0), ("touchMove", 80.0), ("touchMove", 120.0)] {
            let fingers = json!([{ "id": 0, "x": x - reach, "y": y }, { "id": 1, "x": x + reach, "y": y }]);
            browser.devtools("Input.dispatchTouchEvent", json!({ "type": kind, "touchPoints": fingers }));
        }
        browser.devtools("Input.dispatchTouchEvent", json!({ "type": "touchEnd", "touchPoints": [] }));
        assert_zoomed(fitted, 3.0);
    });
}
