//! Headless Chromium and Firefox, driven over WebDriver, for the project's tests. Every failure is a panic.

mod process;
mod site;

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use base64::Engine;
pub use process::{Running, wait_until};
use serde_json::{Value, json};
pub use site::{build_site, program};

/// One browser runs at a time, so that a small machine is not swamped.
static TURN: Mutex<()> = Mutex::new(());

/// A browser that reaches nothing but loopback. Dropping it closes it.
pub struct Browser {
    _driver: Running,
    /// The driver's, and then with the session's id.
    url: String,
    profile: tempfile::TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Browser {
    /// Starts a driver, which prints its port after `before_port`.
    fn start(program: &str, before_port: &str, capabilities: impl FnOnce(&Path) -> Value) -> Self {
        let (_turn, profile) = (TURN.lock().unwrap_or_else(PoisonError::into_inner), tempfile::tempdir().unwrap());
        let _driver = Running::start(Command::new(program).arg("--port=0").stderr(Stdio::null()));
        let url = format!("http://127.0.0.1:{}/session", _driver.word_after(before_port).trim_end_matches('.'));
        let mut browser = Self { _driver, url, profile, _turn };
        let started =
            browser.call("", json!({ "capabilities": { "alwaysMatch": capabilities(browser.profile.path()) } }));
        browser.url += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    /// Chromium, with some flags more. It has WebGL2 in software, and slows hidden tabs as it does for people.
    pub fn chromium(more_flags: &[&str]) -> Self {
        Self::start("chromedriver", "successfully on port ", |profile| {
            let flags = "headless no-first-run disable-background-networking disable-sync disable-component-update enable-unsafe-swiftshader";
            let mut args =
                Vec::from_iter(flags.split(' ').chain(more_flags.iter().copied()).map(|flag| format!("--{flag}")));
            args.push(format!("--user-data-dir={}", profile.display()));
            args.push(
                "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
                    .into(),
            );
            // It does not start as root otherwise.
            #[cfg(unix)]
            if std::os::unix::fs::MetadataExt::uid(&profile.metadata().unwrap()) == 0 {
                args.push("--no-sandbox".into());
            }
            let left_out = [
                "disable-background-timer-throttling",
                "disable-backgrounding-occluded-windows",
                "disable-renderer-backgrounding",
            ];
            json!({ "goog:chromeOptions": { "args": args, "excludeSwitches": left_out }, "goog:loggingPrefs": { "browser": "WARNING" } })
        })
    }

    /// Firefox, which has no WebGL when it is headless.
    pub fn firefox() -> Self {
        Self::start("geckodriver", "Listening on 127.0.0.1:", |profile| {
            let args = json!(["-headless", "-profile", profile]);
            // Every name leads to this machine, so that its own services look nothing up.
            let prefs =
                json!({ "network.dns.forceResolve": "127.0.0.1", "network.trr.mode": 5, "network.proxy.type": 0 });
            json!({ "moz:firefoxOptions": { "args": args, "prefs": prefs } })
        })
    }

    fn agent() -> ureq::Agent {
        ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(300)))
            .build()
            .into()
    }

    /// Posts a WebDriver command, such as `/url`.
    pub fn call(&self, command: &str, body: Value) -> Value {
        let mut response = Self::agent()
            .post(format!("{}{command}", self.url))
            .content_type("application/json")
            .send(body.to_string())
            .unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        assert_eq!(response.status(), 200, "{text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    /// Opens a page, and waits until it has loaded.
    pub fn open(&self, url: &str) {
        self.call("/url", json!({ "url": url }));
    }

    /// The value of some JavaScript, once any promise has settled. It may call `texts(query)`.
    pub fn value(&self, expression: &str) -> Value {
        let texts = "const texts = query => [...document.querySelectorAll(query)].map(one => one.textContent)";
        self.call("/execute/sync", json!({ "script": format!("{texts}; return {expression}"), "args": [] }))
    }

    /// Waits up to a minute for some JavaScript to be true.
    #[track_caller]
    pub fn wait_for(&self, expression: &str) {
        let started = Instant::now();
        while self.value(expression) != true {
            assert!(
                started.elapsed().as_secs() < 60,
                "it never happened that {expression}, on a page with: {}",
                self.value("document.body.innerText")
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Clicks the first element that a selector finds.
    pub fn click(&self, query: &str) {
        let found = self.call("/element", json!({ "using": "css selector", "value": query }));
        let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.call(&format!("/element/{element}/click"), json!({}));
    }

    /// Holds a key for a time. It is a character, or WebDriver's code for a key such as Enter.
    pub fn hold_key(&self, key: char, time: Duration) {
        let actions = json!([{ "type": "keyDown", "value": key }, pause(time), { "type": "keyUp", "value": key }]);
        self.call("/actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": actions }] }));
    }

    /// Moves the mouse to a place in the page, and holds its left button for a time.
    pub fn hold_button(&self, [x, y]: [u32; 2], time: Duration) {
        let [down, up] = ["pointerDown", "pointerUp"].map(|kind| json!({ "type": kind, "button": 0 }));
        let actions = json!([{ "type": "pointerMove", "x": x, "y": y }, pause(time), down, pause(time), up]);
        self.call("/actions", json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] }));
    }

    /// Puts a new tab in front of the page for a time.
    pub fn hide_page(&self, time: Duration) {
        let handle =
            Self::agent().get(format!("{}/window", self.url)).call().unwrap().body_mut().read_to_string().unwrap();
        let (page, other) = (
            serde_json::from_str::<Value>(&handle).unwrap()["value"].take(),
            self.call("/window/new", json!({ "type": "tab" })),
        );
        self.call("/window", json!({ "handle": other["handle"] }));
        std::thread::sleep(time);
        self.call("/window", json!({ "handle": page }));
    }

    /// Sends Chromium a command of the DevTools Protocol.
    pub fn devtools(&self, command: &str, params: Value) -> Value {
        self.call("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
    }

    /// Saves a picture of Chromium's screen, if `SCREENSHOTS` names a folder for it.
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = std::env::var_os("SCREENSHOTS") else { return };
        let picture = self.devtools("Page.captureScreenshot", json!({}));
        let bytes = base64::engine::general_purpose::STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
        std::fs::write(Path::new(&folder).join(name), bytes).unwrap();
    }
}

fn pause(time: Duration) -> Value {
    json!({ "type": "pause", "duration": time.as_millis() })
}

impl Drop for Browser {
    fn drop(&mut self) {
        Self::agent().delete(&self.url).call().ok();
    }
}
