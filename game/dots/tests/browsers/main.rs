//! The game in real browsers, beside a native client, on a real server. Each test runs in Chromium and in Firefox.

mod certificates;
#[cfg(unix)]
mod handover;
mod links;
mod playing;
mod refusals;

use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;
use tradelane_webdriver::{Browser, Running, build_site, program, wait_until};

static SITE: LazyLock<PathBuf> = LazyLock::new(|| build_site("tradelane-dots").0);

/// Makes two tests of each function that takes a browser.
macro_rules! in_each_browser {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            #[ignore = "it needs Chromium, chromedriver and Rust's wasm32 target"]
            fn chromium() {
                super::$test(&crate::Browser::chromium(&[]));
            }

            #[test]
            #[ignore = "it needs Firefox, geckodriver and Rust's wasm32 target"]
            fn firefox() {
                super::$test(&crate::Browser::firefox());
            }
        }
    )*};
}
use in_each_browser;

struct Served {
    process: Running,
    page: String,
    udp: String,
}

impl Served {
    fn start(flags: &str) -> Self {
        Self::start_in(Path::new(env!("CARGO_TARGET_TMPDIR")), ["127.0.0.1:0"; 2], flags)
    }

    fn start_in(folder: &Path, [udp, tcp]: [&str; 2], flags: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dots-server"));
        command
            .current_dir(folder)
            .args(["serve", "--for", "10m", "--listen", udp, "--web", tcp, "--web-root"])
            .arg(&*SITE);
        let process = Running::start(command.args(flags.split_whitespace()));
        let udp = process.word_after("Join with the address ").split('#').next().unwrap().into();
        Self { page: process.word_after("Play in a browser at "), udp, process }
    }
}

/// A port that takes UDP and never answers, as behind a firewall, and the flag that sends browsers there.
fn blocked_udp() -> (UdpSocket, String) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let flag = format!("--web-udp-address {}", socket.local_addr().unwrap());
    (socket, flag)
}

/// The same program as the page's, on the desktop.
struct Native {
    process: Running,
    _profile: tempfile::TempDir,
}

impl Native {
    fn join(address: &str) -> Self {
        let (_profile, mut command) =
            (tempfile::tempdir().unwrap(), Command::new(env!("CARGO_BIN_EXE_tradelane-dots")));
        Self { process: Running::start(command.current_dir(&_profile).args([address, "Native"])), _profile }
    }

    fn report(&self) -> Value {
        self.process.lines().pop().map_or(Value::Null, |line| serde_json::from_str(&line).unwrap())
    }
}

/// The page's last report. The page must show no error.
#[track_caller]
fn report(browser: &Browser) -> Value {
    let shown = browser.value("[texts('#error')[0], texts('#text')[0]]");
    assert_eq!(shown[0], Value::Null);
    shown[1].as_str().map_or(Value::Null, |line| serde_json::from_str(line).unwrap())
}

fn travelled(report: &Value, name: &str) -> f64 {
    report["travelled"][name].as_f64().unwrap_or(0.0)
}

/// Opens a page as Ada, and waits until her dot has moved.
#[track_caller]
fn play_at(browser: &Browser, page: &str) -> Value {
    browser.open(&format!("{page}/?name=Ada"));
    wait_until(|| report(browser), |report| travelled(report, "Ada") > 1.0)
}
