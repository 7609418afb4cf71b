//! The games that draw with Bevy, in Chromium. Their builds are slow, so `.ci/outside` runs these, and `.ci/run` does not.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use tradelane_webdriver::{Browser, Running, build_site, program, wait_until};

const ENTER: char = '\u{e007}';
const ARROW_DOWN: char = '\u{e015}';
const MOMENT: Duration = Duration::from_millis(400);

/// Starts a dedicated server in a folder, and gives its page's address.
fn serve(mut server: Command, folder: &Path, site: &Path) -> (Running, String) {
    let words = "serve --world world --for 10m --listen 127.0.0.1:0 --web 127.0.0.1:0 --web-root".split(' ');
    let running = Running::start(server.current_dir(folder).args(words).arg(site));
    let page = running.word_after("Play in a browser at ");
    (running, page)
}

fn open(page: &str) -> Browser {
    let browser = Browser::chromium(&["window-size=800,600"]);
    browser.open(page);
    browser.wait_for("!!document.querySelector('canvas')");
    browser
}

/// The player joined once and has not left, and the page shows no error.
#[track_caller]
fn assert_still_playing(server: &Running, browser: &Browser, name: &str) {
    let count = |words: &str| server.lines().iter().filter(|line| line.contains(words)).count();
    assert_eq!([count(" joined from "), count(&format!(" {name}: "))], [1, 0], "{:?}", server.lines());
    assert_eq!(browser.value("texts('#error').join()"), "");
}

#[test]
#[ignore = "it needs Chromium, chromedriver and Rust's wasm32 target"]
fn with_a_renderer_the_sandbox_joins_walks_digs_and_chats() {
    let ((site, download_bytes), folder) = (build_site("tradelane-play"), tempfile::tempdir().unwrap());
    println!("the download is {download_bytes:?} B, with Brotli and with gzip");
    assert!(download_bytes.iter().all(|&bytes| bytes <= 12e6));
    let sandbox = |words: &str| {
        let output = program("tradelane-sandbox").current_dir(&folder).args(words.split(' ')).output().unwrap();
        assert!(output.status.success(), "{words}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let world_now = || {
        sandbox("backup world copy");
        let checked: Value = serde_json::from_str(sandbox("check copy --json").lines().last().unwrap()).unwrap();
        std::fs::remove_dir_all(folder.path().join("copy")).map(|()| checked).unwrap()
    };
    let place =
        |world: &Value| serde_json::from_value::<Option<[f64; 3]>>(world["saved"][0]["position"].clone()).unwrap();
    let (server, page) = serve(program("tradelane-sandbox"), folder.path(), &site);
    let browser = open(&page);

    // The menu's first button, and then the name that it offers.
    let [width, height]: [u32; 2] = serde_json::from_value(browser.value("[innerWidth, innerHeight]")).unwrap();
    let join = || {
        browser.screenshot("menu.png");
        browser.hold_button([160, height / 2 + 8], MOMENT);
        std::thread::sleep(MOMENT);
        browser.hold_key(ENTER, MOMENT);
        std::thread::sleep(MOMENT * 5);
        server.lines().iter().find_map(|line| Some(line.split_once(" joined from ")?.0.rsplit(' ').next()?.to_owned()))
    };
    let name = wait_until(join, Option::is_some).unwrap();

    let start = wait_until(|| place(&world_now()), Option::is_some).unwrap();
    let walk = || {
        browser.hold_key('w', MOMENT);
        place(&world_now()).map_or(0.0, |[x, _, z]| (x - start[0]).hypot(z - start[2]))
    };
    wait_until(walk, |&metres| metres > 3.0);
    browser.screenshot("walked.png");

    // A whole view of new land comes at once, and the page must go on answering meanwhile.
    browser.value("void new PerformanceObserver(list => list.getEntries().forEach(task => (window.tasks ??= []).push(task.duration))).observe({ type: 'longtask' })");
    sandbox(&format!("console world teleport {name} 915 -20 -500"));
    std::thread::sleep(Duration::from_secs(15));
    let longest_ms = browser.value("Math.max(0, ...window.tasks ?? [])").as_f64().unwrap();
    println!("while land came, the page's longest task over 50 ms took {longest_ms} ms");
    assert!(longest_ms < 500.0);
    browser.screenshot("new-land.png");

    let before = world_now();
    browser.hold_key(ARROW_DOWN, MOMENT * 2);
    let dig = || {
        browser.hold_button([width / 2, height / 2], MOMENT);
        world_now()
    };
    wait_until(dig, |world| {
        ["changed_chunks", "items_created"].iter().all(|key| world[key].as_u64() > before[key].as_u64())
    });
    assert_eq!(browser.value("!!document.pointerLockElement"), true);

    "thello from a page".chars().chain([ENTER]).for_each(|key| browser.hold_key(key, MOMENT / 2));
    server.word_after("> hello from a page");
    std::thread::sleep(MOMENT * 3);
    browser.screenshot("dug-and-chatted.png");
    assert_still_playing(&server, &browser, &name);
}

#[test]
#[ignore = "it needs Chromium, and the guide's game as .ci/outside builds it"]
fn with_a_renderer_the_bevy_guides_game_joins_and_outlasts_a_hidden_tab() {
    let [site, server] =
        ["GUIDE_SITE", "GUIDE_SERVER"].map(|name| std::env::var_os(name).expect(".ci/outside sets these"));
    let folder = tempfile::tempdir().unwrap();
    let (server, page) = serve(Command::new(server), folder.path(), site.as_ref());
    let browser = open(&format!("{page}/?name=Bea"));
    server.word_after("Bea joined from ");
    std::thread::sleep(MOMENT * 10);
    browser.hold_key('d', MOMENT * 2);
    browser.screenshot("cubes.png");
    browser.hide_page(Duration::from_secs(45));
    assert_still_playing(&server, &browser, "Bea");
}
