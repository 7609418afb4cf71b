//! The memory of the server alone. Its clients share its process, so it is run a second time in a
//! process of its own and fed the same datagrams, to which it must give the same answers.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, Write, stdin};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::tray::{Arrival, Tray};
use super::world::{Plain, Scale};

/// What the server was fed, frame by frame, and a hash of what it sent.
#[derive(Default)]
pub struct Transcript {
    lines: Vec<u8>,
    sent: DefaultHasher,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    sent: u64,
    peak_rss_mib: Option<f64>,
}

impl Transcript {
    pub fn add_frame(&mut self, is_moving: bool, arrivals: &[Arrival]) -> Result<()> {
        serde_json::to_writer(&mut self.lines, &(is_moving, arrivals))?;
        self.lines.push(b'\n');
        Ok(())
    }

    pub fn add_sent(&mut self, datagram: &[u8]) {
        datagram.hash(&mut self.sent);
    }

    /// `None` on systems other than Linux, which do not tell.
    pub fn peak_rss_mib(&self, scale: Scale, seed: u64) -> Result<Option<f64>> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["alone", &format!("{scale:?}").to_lowercase(), "--json", "--seed", &seed.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot run the server by itself")?;
        child.stdin.take().context("the child has no input")?.write_all(&self.lines)?;
        let outcome: Outcome = serde_json::from_slice(&child.wait_with_output()?.stdout)?;
        ensure!(outcome.sent == self.sent.finish(), "the server sent other datagrams when it was run again");
        Ok(outcome.peak_rss_mib)
    }
}

pub fn run_alone(scale: Scale, seed: u64) -> Result<Outcome> {
    let (tray, mut transcript) = (Tray::default(), Transcript::default());
    let mut plain = Plain::new(scale, seed, tray.clone())?;
    for line in stdin().lock().lines() {
        let (is_moving, arrivals) = serde_json::from_str(&line?)?;
        if is_moving {
            plain.simulate();
        }
        tray.put(arrivals);
        plain.update();
        tray.take_sent(|_, datagram| transcript.add_sent(datagram));
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak_kib =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<f64>().ok());
    Ok(Outcome { sent: transcript.sent.finish(), peak_rss_mib: peak_kib.map(|kib| kib / 1024.0) })
}
