//! The programs that a test runs beside its browser.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// A program that is killed when this is dropped, and the lines that it has printed.
pub struct Running(Child, Arc<Mutex<Vec<String>>>);

impl Running {
    /// Starts a program with no standard input.
    pub fn start(command: &mut Command) -> Self {
        let started = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        let mut child =
            started.unwrap_or_else(|cause| panic!("this test needs {}: {cause}", command.get_program().display()));
        let (output, lines) = (BufReader::new(child.stdout.take().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let running = Self(child, lines.clone());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).for_each(|line| lines.lock().unwrap().push(line))
        });
        running
    }

    /// Every line so far.
    pub fn lines(&self) -> Vec<String> {
        self.1.lock().unwrap().clone()
    }

    /// Waits for a line that has some words, and gives the word after them.
    #[track_caller]
    pub fn word_after(&self, words: &str) -> String {
        let find = |lines: &Vec<String>| {
            lines.iter().find_map(|line| Some(line.split_once(words)?.1.split(' ').next()?.to_owned()))
        };
        find(&wait_until(|| self.lines(), |lines| find(lines).is_some())).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

/// Looks again and again for up to a minute, and returns what was seen at last.
#[track_caller]
pub fn wait_until<T: std::fmt::Debug>(mut look: impl FnMut() -> T, is_done: impl Fn(&T) -> bool) -> T {
    let started = Instant::now();
    loop {
        let seen = look();
        if is_done(&seen) {
            return seen;
        }
        assert!(started.elapsed().as_secs() < 60, "gave up waiting, at {seen:?}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
