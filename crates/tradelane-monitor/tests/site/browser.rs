//! Headless Chromium, driven over WebDriver.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::json;

use super::*;

/// One browser runs at a time, so that a small machine is not swamped.
static TURN: Mutex<()> = Mutex::new(());

pub struct Browser {
    driver: Child,
    address: SocketAddr,
    session: String,
    profile: tempfile::TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Browser {
    pub fn start() -> Self {
        let (_turn, profile) = (TURN.lock().unwrap_or_else(PoisonError::into_inner), tempfile::tempdir().unwrap());
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = driver.expect("this test needs chromedriver and Chromium on the PATH");
        let port_in = |line: String| line.split_once("successfully on port ")?.1.trim_end_matches('.').parse().ok();
        let port = BufReader::new(driver.stdout.as_mut().unwrap()).lines().find_map(|line| port_in(line.unwrap()));
        let mut browser =
            Self { driver, address: ([127, 0, 0, 1], port.unwrap()).into(), session: String::new(), profile, _turn };
        let profile = browser.profile.path();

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

    pub fn call(&self, command: &str, body: Value) -> Value {
        let (status, text) =
            request(self.address, &format!("POST /session{}{command}", self.session), &body.to_string());
        assert_eq!(status, 200, "{text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    pub fn value(&self, expression: &str) -> Value {
        let texts = "const texts = query => [...document.querySelectorAll(query)].map(one => one.textContent)";
        self.call("/execute/sync", json!({ "script": format!("{texts}; return {expression}"), "args": [] }))
    }

    /// Opens the page, and waits until it has drawn a state.
    pub fn open(&self, address: SocketAddr) {
        self.call("/url", json!({ "url": format!("http://{address}/") }));
        self.wait_for("texts('#status')[0].startsWith('Tick')");
    }

    /// Sends a command of the Chrome DevTools Protocol.
    pub fn devtools(&self, command: &str, params: Value) -> Value {
        self.call("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
    }

    /// Gives the page a screen of this size, which is a touch screen if it is narrow.
    pub fn set_screen(&self, width: u32, height: u32) {
        let is_phone = width < 600;
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_phone });
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
        self.devtools("Emulation.setTouchEmulationEnabled", json!({ "enabled": is_phone }));
    }

    /// Saves a picture of the screen, if `MONITOR_SCREENSHOTS` names a folder for it.
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = std::env::var_os("MONITOR_SCREENSHOTS") else { return };
        let base64 = self.devtools("Page.captureScreenshot", json!({}))["data"].take();
        let bytes = self.value(&format!("Array.from(atob({base64}), letter => letter.charCodeAt(0))"));
        let bytes: Vec<u8> = serde_json::from_value(bytes).unwrap();
        std::fs::write(std::path::Path::new(&folder).join(name), bytes).unwrap();
    }

    #[track_caller]
    pub fn wait_for(&self, expression: &str) {
        let is_so = (0..300).any(|_| {
            std::thread::sleep(Duration::from_millis(100));
            self.value(expression) == true
        });
        assert!(is_so, "it never happened that {expression}");
    }

    pub fn click(&self, query: &str) {
        let found = self.call("/element", json!({ "using": "css selector", "value": query }));
        let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.call(&format!("/element/{element}/click"), json!({}));
    }

    /// The pixels of a canvas that have a colour, given in hexadecimal as blue, green and red.
    pub fn pixels(&self, canvas: &str, colour: &str) -> u64 {
        // From a copy, as Chromium warns of a canvas that is read twice.
        let count = format!(
            "(map => {{
                const copy = new OffscreenCanvas(map.width, map.height).getContext('2d');
                copy.drawImage(map, 0, 0);
                return new Uint32Array(copy.getImageData(0, 0, map.width, map.height).data.buffer)
                    .filter(pixel => pixel === 0xff{colour}).length;
            }})(document.getElementById('{canvas}'))"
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
