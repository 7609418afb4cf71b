//! The harness's end of the server's process, and the messages between the two.
//!
//! The server reads a [`Scale`], then answers each [`Order`] with an [`Answer`]. When its input ends, the server writes
//! its peak memory. A recording is the `Scale`, then each `Order` with a digest of what was sent.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::datagrams::Datagrams;
use super::engine::Effort;
use super::workload::Scale;
use crate::body::Body;

const STOPPED: &str = "the server's process stopped";

/// Tells the server to run one frame.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub is_moving: bool,
    pub is_measured: bool,
    pub arrivals: Datagrams,
}

/// How long an update took.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct UpdateTime {
    /// Of all the process's threads.
    pub cpu: Duration,
    /// What the game waits for: the CPU time on one thread, and the time that passes on several.
    pub waited: Duration,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    pub sent: Datagrams,
    pub tick: u64,
    /// The bodies that clients drive.
    pub players: Vec<Body>,
    /// Without `shots_time`.
    pub time: UpdateTime,
    pub shots_time: Option<Duration>,
    pub allocations: Option<u64>,
    pub effort: Option<Effort>,
    /// Counted in measured frames only.
    pub movers_seen: usize,
}

impl Answer {
    pub fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.sent.hash(&mut hasher);
        hasher.finish()
    }
}

pub fn write_message(output: &mut impl Write, message: &impl Serialize) -> Result<()> {
    let bytes = postcard::to_stdvec(message)?;
    output.write_all(&u32::try_from(bytes.len())?.to_le_bytes())?;
    output.write_all(&bytes)?;
    Ok(output.flush()?)
}

/// `None` at the end of the input.
pub fn read_message<T: DeserializeOwned>(input: &mut impl BufRead) -> Result<Option<T>> {
    const CUT_SHORT: &str = "a message is cut short";
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let (mut length, mut bytes) = ([0; 4], Vec::new());
    input.read_exact(&mut length).context(CUT_SHORT)?;
    let length = u32::from_le_bytes(length);
    ensure!(input.take(length.into()).read_to_end(&mut bytes)? == length as usize, CUT_SHORT);
    Ok(Some(postcard::from_bytes(&bytes)?))
}

/// This program, run again with the arguments `serve ENGINE`. Dropping the handle closes the input, which ends the
/// process.
pub struct ServerProcess {
    child: Child,
    orders: ChildStdin,
    answers: BufReader<ChildStdout>,
    recording: Option<File>,
}

impl ServerProcess {
    pub fn start(engine: &str, scale: &Scale, record: Option<&Path>) -> Result<Self> {
        let create = |path: &Path| File::create(path).with_context(|| format!("cannot create {}", path.display()));
        let mut recording = record.map(create).transpose()?;
        recording.iter_mut().try_for_each(|file| write_message(file, scale))?;

        let mut command = Command::new(std::env::current_exe()?);
        command.args(["serve", engine]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot start the server's process")?;
        let (mut orders, answers) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        write_message(&mut orders, scale).context(STOPPED)?;
        Ok(Self { child, orders, answers: BufReader::new(answers), recording })
    }

    pub fn frame(&mut self, order: &Order) -> Result<Answer> {
        write_message(&mut self.orders, order).context(STOPPED)?;
        let answer: Answer = read_message(&mut self.answers)?.context(STOPPED)?;
        if let Some(file) = &mut self.recording {
            write_message(file, &(order, answer.digest())).context("cannot write the recording")?;
        }
        Ok(answer)
    }

    /// Ends the process, and returns its peak resident memory in MiB, or `None` on systems other than Linux.
    pub fn finish(self) -> Result<Option<f64>> {
        let Self { mut child, orders, mut answers, .. } = self;
        drop(orders);
        let peak_rss_mib = read_message(&mut answers)?.context(STOPPED)?;
        ensure!(child.wait()?.success(), "the server's process failed as it ended");
        Ok(peak_rss_mib)
    }
}
