//! Standard output: lines that scroll, and a status that stays below them on a terminal.
//!
//! A separate thread does the writing, so that a blocked pipe does not block the game.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{IsTerminal, Write, stdout};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

const REDRAW_EVERY: Duration = Duration::from_millis(500);
/// The status interval for a file or a pipe, where old statuses cannot be overwritten.
const REPRINT_EVERY: Duration = Duration::from_secs(2);
const MAX_QUEUED: usize = 4096;
/// How long to wait at exit for queued output to be written.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

enum Output {
    Line(String),
    Status(String),
    /// Prints the live status as an ordinary line, so that it stays on the screen.
    KeepStatus,
}

pub struct Console {
    queue: Option<SyncSender<Output>>,
    /// Disconnects when the writer thread has written everything.
    writer_done: Receiver<()>,
    left_out: Cell<u64>,
    /// Whether the output is a terminal that can redraw the status in place.
    is_live: bool,
    status_shown_at: Instant,
}

fn write_all(queue: Receiver<Output>, mut live: Option<ProgressBar>) {
    // Write errors are ignored, so that the game survives a closed pipe.
    let print = |text: &str| _ = writeln!(stdout(), "{text}");
    for output in queue {
        match (output, &live) {
            (Output::Line(text), Some(bar)) => bar.suspend(|| print(&text)),
            (Output::Status(text), Some(bar)) => bar.set_message(text),
            (Output::Line(text) | Output::Status(text), None) => print(&text),
            (Output::KeepStatus, _) => {
                if let Some(bar) = live.take() {
                    bar.finish_and_clear();
                    print(&bar.message());
                }
            }
        }
    }
}

impl Console {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style);
        let is_live = stdout().is_terminal() && !bar.is_hidden();
        let ((queue, waiting), (done, writer_done)) = (sync_channel(MAX_QUEUED), channel());
        std::thread::spawn(move || {
            write_all(waiting, is_live.then_some(bar));
            drop(done);
        });
        Self { queue: Some(queue), writer_done, left_out: Cell::new(0), is_live, status_shown_at: Instant::now() }
    }

    fn send(&self, output: Output) {
        let offer = |output| self.queue.as_ref().is_some_and(|queue| queue.try_send(output).is_ok());
        let left_out = self.left_out.get();
        if left_out > 0 && offer(Output::Line(format!("{left_out} lines are left out, as the output was not read"))) {
            self.left_out.set(0);
        }
        if !offer(output) {
            self.left_out.update(|count| count + 1);
        }
    }

    pub fn line(&self, text: impl Display) {
        self.send(Output::Line(text.to_string()));
    }

    /// Shows the status if a refresh is due. `make` is given the most players to list.
    pub fn refresh(&mut self, make: impl FnOnce(usize) -> String) {
        let (every, max_rows) = if self.is_live { (REDRAW_EVERY, 16) } else { (REPRINT_EVERY, 64) };
        if self.status_shown_at.elapsed() >= every {
            self.status_shown_at = Instant::now();
            self.send(Output::Status(make(max_rows)));
        }
    }

    /// Leaves the last status on the screen, and ends with the figures.
    pub fn finish(self, summary: &(impl Display + Serialize), as_json: bool) {
        self.send(Output::KeepStatus);
        self.line(summary);
        if as_json {
            self.line(serde_json::json!(summary));
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.queue = None;
        self.writer_done.recv_timeout(FLUSH_TIMEOUT).ok();
    }
}
