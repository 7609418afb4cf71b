//! Standard output: lines that scroll, and a status that stays below them on a terminal.
//!
//! A thread of its own writes it, so that a reader who stops reading does not stop the game.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{IsTerminal, Write, stdout};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

const REDRAW_EVERY: Duration = Duration::from_millis(500);
/// In a file or a pipe, every status stays.
const REPRINT_EVERY: Duration = Duration::from_secs(2);
const MOST_WAITING: usize = 4096;
/// How long the program's end waits for a reader.
const LAST_WAIT: Duration = Duration::from_secs(5);

enum Output {
    Line(String),
    Status(String),
    /// Makes the status a line.
    KeepStatus,
}

pub struct Console {
    queue: Option<SyncSender<Output>>,
    /// Disconnects when all is written.
    writer_done: Receiver<()>,
    left_out: Cell<u64>,
    /// On a terminal that can redraw.
    is_live: bool,
    status_shown_at: Instant,
}

fn write_all(queue: Receiver<Output>, mut live: Option<ProgressBar>) {
    // A game goes on when whoever read its output has gone.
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
        let ((queue, waiting), (done, writer_done)) = (sync_channel(MOST_WAITING), channel());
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

    /// Shows the status if it is time to. `make` is given how many players to list at most.
    pub fn refresh(&mut self, make: impl FnOnce(usize) -> String) {
        let (every, most_rows) = if self.is_live { (REDRAW_EVERY, 16) } else { (REPRINT_EVERY, 64) };
        if self.status_shown_at.elapsed() >= every {
            self.status_shown_at = Instant::now();
            self.send(Output::Status(make(most_rows)));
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
        self.writer_done.recv_timeout(LAST_WAIT).ok();
    }
}
