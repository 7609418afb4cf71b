//! A screen, a keyboard and a mouse for the program.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::until;

pub const SIZE: [u32; 2] = [640, 360];
/// Small text is read better when it is enlarged.
const ENLARGED: u32 = 3;

/// A child that ends with the test.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> (Self, Lines<BufReader<ChildStdout>>) {
        let started = command.stdout(Stdio::piped()).spawn();
        let mut child =
            started.unwrap_or_else(|cause| panic!("cannot run {:?}, see docs/play.md: {cause}", command.get_program()));
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        (Self(child), lines)
    }

    /// Returns whether it then exits with success.
    pub fn terminate(&mut self) -> bool {
        assert!(Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status().unwrap().success());
        until("the program exits", || self.0.try_wait().unwrap()).success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub struct Desk {
    pub program: Process,
    pub output: Lines<BufReader<ChildStdout>>,
    display: String,
    _screen: Process,
}

impl Desk {
    pub fn open(profile: &Path, flags: &[&str]) -> Self {
        let size = format!("{}x{}", SIZE[0], SIZE[1]);
        let mut xvfb = Command::new("Xvfb");
        xvfb.args(["-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", &format!("{size}x24")]);
        let (screen, mut lines) = Process::start(xvfb.stderr(Stdio::null()));
        let display = format!(":{}", lines.next().expect("Xvfb starts").unwrap());

        let mut play = Command::new(env!("CARGO_BIN_EXE_tradelane-play"));
        play.env("DISPLAY", &display)
            .env("WGPU_BACKEND", "vulkan")
            .env("XDG_RUNTIME_DIR", profile)
            .env_remove("WAYLAND_DISPLAY");
        let (program, output) =
            Process::start(play.arg("--profile").arg(profile).args(["--size", &size, "--view", "2"]).args(flags));
        let mut desk = Self { program, output, display, _screen: screen };
        // There is no window manager to give it the keyboard.
        until("the window opens", || {
            assert!(desk.program.0.try_wait().unwrap().is_none(), "the program has ended");
            let search = ["search", "--onlyvisible", "--name", "^Tradelane$", "windowmove", "0", "0", "windowfocus"];
            desk.run("xdotool", &search, &[])
        });
        desk
    }

    /// Its output, if it succeeds.
    fn run(&self, program: &str, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
        let mut command = Command::new(program);
        command.args(arguments).env("DISPLAY", &self.display).env("OMP_THREAD_LIMIT", "1");
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut child = started.unwrap_or_else(|cause| panic!("cannot run {program}, see docs/play.md: {cause}"));
        child.stdin.take().unwrap().write_all(input).ok();
        Some(child.wait_with_output().unwrap()).filter(|output| output.status.success()).map(|output| output.stdout)
    }

    /// Sends real events, in the words of `xdotool`.
    pub fn send(&self, words: &str) {
        self.run("xdotool", &words.split(' ').collect::<Vec<_>>(), &[]).expect("xdotool takes it");
    }

    pub fn type_text(&self, text: &str) {
        self.run("xdotool", &["type", text], &[]).expect("xdotool takes it");
    }

    /// Reads the screen, and finds where a text on it starts.
    pub fn find(&self, text: &str) -> Option<[u32; 2]> {
        // Text is light on dark, and all else is lost to the threshold.
        let resize = format!("{ENLARGED}00%");
        let screen = self.run("import", &["-window", "root", "ppm:-"], &[]).expect("the screen can be captured");
        let cleaning = ["-", "-colorspace", "Gray", "-resize", &resize, "-level", "40%,75%", "-negate", "pgm:-"];
        let picture = self.run("convert", &cleaning, &screen).expect("convert runs");
        let table = self.run("tesseract", &["-", "-", "--psm", "11", "tsv"], &picture).expect("tesseract runs");
        let table = String::from_utf8_lossy(&table).into_owned();
        let rows = table.lines().map(|row| row.split('\t').collect::<Vec<_>>());
        let (words, wanted): (Vec<_>, Vec<_>) =
            (rows.filter(|row| row.len() == 12 && !row[11].is_empty()).collect(), text.split(' ').collect());
        let found = words.windows(wanted.len()).find(|run| run.iter().map(|row| row[11]).eq(wanted.iter().copied()))?;
        Some([6, 7].map(|column| found[0][column].parse::<u32>().unwrap() / ENLARGED + 3))
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> [u32; 2] {
        until(&format!("the screen says `{text}`"), || self.find(text))
    }

    #[track_caller]
    pub fn click(&self, text: &str) {
        let [x, y] = self.wait_for(text);
        self.send(&format!("mousemove {x} {y} sleep 0.5 click 1"));
    }
}
