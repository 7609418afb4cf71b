//! The page in headless Chromium, driven over WebDriver.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::*;

struct Browser {
    driver: Child,
    address: SocketAddr,
    session: String,
}

impl Browser {
    fn start(profile: &std::path::Path) -> Self {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = driver.expect("this test needs chromedriver and Chromium on the PATH");
        let port_in = |line: String| line.split_once("successfully on port ")?.1.trim_end_matches('.').parse().ok();
        let port = BufReader::new(driver.stdout.as_mut().unwrap()).lines().find_map(|line| port_in(line.unwrap()));
        let mut browser = Self { driver, address: ([127, 0, 0, 1], port.unwrap()).into(), session: String::new() };

        let flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync \
                     disable-component-update window-size=1400,900";
        let mut args: Vec<_> = flags.split_whitespace().map(|flag| format!("--{flag}")).collect();
        args.push(format!("--user-data-dir={}", profile.display()));
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
        // It does not start as root otherwise.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&profile.metadata().unwrap()) == 0 {
            args.push("--no-sandbox".into());
        }
        let wanted = json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "WARNING" } });
        let started = browser.call("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session = format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    fn call(&self, command: &str, body: Value) -> Value {
        let (status, text) =
            request(self.address, &format!("POST /session{}{command}", self.session), &body.to_string());
        assert_eq!(status, 200, "{text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    fn value(&self, expression: &str) -> Value {
        let texts = "const texts = query => [...document.querySelectorAll(query)].map(one => one.textContent)";
        self.call("/execute/sync", json!({ "script": format!("{texts}; return {expression}"), "args": [] }))
    }

    fn wait_for(&self, expression: &str) {
        let is_so = (0..300).any(|_| {
            std::thread::sleep(Duration::from_millis(100));
            self.value(expression) == true
        });
        assert!(is_so, "it never happened that {expression}");
    }

    fn click(&self, query: &str) {
        let found = self.call("/element", json!({ "using": "css selector", "value": query }));
        let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.call(&format!("/element/{element}/click"), json!({}));
    }

    /// The pixels of the map that have a colour of the page's.
    fn pixels(&self, colour: &str) -> u64 {
        // From a copy, as Chromium warns of a canvas that is read twice.
        let count = format!(
            "(map => {{
                const copy = new OffscreenCanvas(map.width, map.height).getContext('2d');
                copy.drawImage(map, 0, 0);
                return new Uint32Array(copy.getImageData(0, 0, map.width, map.height).data.buffer)
                    .filter(pixel => pixel === 0xff{colour}).length;
            }})(document.getElementById('map'))"
        );
        self.value(&count).as_u64().unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        request(self.address, &format!("DELETE /session{}", self.session), "");
        _ = (self.driver.kill(), self.driver.wait());
    }
}

#[test]
#[ignore = "it needs Chromium and chromedriver"]
fn the_page_is_live_and_a_name_like_a_tag_stays_text() {
    // As blue, green and red.
    const PLAYER: &str = "57c8ff";
    const SEEN: &str = "f3c95f";
    let (profile, mut farm) = (tempfile::tempdir().unwrap(), Farm::new());
    let browser = Browser::start(profile.path());
    farm.while_running(|address| {
        browser.call("/url", json!({ "url": format!("http://{address}/") }));
        browser.wait_for("texts('#players td:nth-child(6)').filter(rate => parseInt(rate) > 0).length === 2");
        assert_eq!(browser.value("texts('#players td:first-child')"), json!(["Ada", TAG]));
        assert_eq!(browser.value("texts('#players td:nth-child(8)')"), json!(["2", "1"]));
        assert!(browser.value("texts('#tick-note')[0]").as_str().unwrap().starts_with("3.0"));
        assert!(browser.pixels(PLAYER) > 50 && browser.pixels(SEEN) == 0);

        browser.click("#players tbody tr:nth-child(2)");
        browser.wait_for("texts('#traffic-note')[0].includes('img')");
        assert_eq!(browser.value("texts('#map-note')"), json!([format!("with what {TAG} sees")]));
        let rows = json!(["latest lane", "ordered lane", "bulk lane", "headers", "Sheep (component)", "steps"]);
        assert_eq!(browser.value("texts('#out td:first-child')"), rows);
        assert!(browser.pixels(SEEN) > 10);

        assert_eq!(browser.value("[document.title, document.images.length]"), json!(["Tradelane server", 0]));
        let elsewhere = "performance.getEntriesByType('resource').filter(one => !one.name.startsWith(location.origin))";
        assert_eq!(
            (browser.value(elsewhere), browser.call("/se/log", json!({ "type": "browser" }))),
            (json!([]), json!([]))
        );
    });
    drop(farm);
    browser.wait_for("texts('#status')[0].startsWith('No news')");
}
