//! Standard output: lines that scroll, and a status that stays below them on a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write, stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, Sender, SyncSender, TrySendError, channel, sync_channel};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

const REDRAW_EVERY: Duration = Duration::from_millis(500);
/// The status interval for a file or a pipe, where old statuses cannot be overwritten.
const REPRINT_EVERY: Duration = Duration::from_secs(2);
const MAX_QUEUED: usize = 4096;
/// How long to wait at exit for queued output to be written.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

enum Item {
    Line(String),
    Status(String),
    /// Prints the live status as an ordinary line, so that it stays on the screen.
    KeepStatus,
    /// Answered once all before it is written.
    Flush(Sender<()>),
}

fn write_all(queue: Receiver<Item>, mut live: Option<ProgressBar>) {
    // Write errors are ignored, so that the game survives a closed pipe.
    let print = |text: &str| _ = writeln!(stdout(), "{text}");
    for item in queue {
        match (item, &live) {
            (Item::Line(text), Some(bar)) => bar.suspend(|| print(&text)),
            (Item::Status(text), Some(bar)) => bar.set_message(text),
            (Item::Line(text) | Item::Status(text), None) => print(&text),
            (Item::KeepStatus, _) => {
                if let Some(bar) = live.take() {
                    bar.finish_and_clear();
                    print(&bar.message());
                }
            }
            (Item::Flush(done), _) => _ = done.send(()),
        }
    }
}

/// The way into an [`Output`]'s queue. Each write is one line.
#[derive(Clone)]
pub(crate) struct Queue {
    items: SyncSender<Item>,
    left_out: Arc<AtomicU64>,
}

impl Queue {
    fn send(&self, item: Item) {
        self.left_out.fetch_add(self.items.try_send(item).is_err().into(), Ordering::Relaxed);
    }
}

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.send(Item::Line(String::from_utf8_lossy(line).trim_end().into()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Standard output, written by a thread of its own so that a blocked pipe does not block the game. Beyond 4,096 waiting lines, the rest are
/// left out. Dropping it waits up to 5 s for the queue to be written.
pub struct Output {
    pub(crate) queue: Queue,
    /// Whether the output is a terminal that can redraw the status in place.
    pub(crate) is_live: bool,
    status_shown_at: Instant,
}

impl Default for Output {
    fn default() -> Self {
        let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style);
        let is_live = stdout().is_terminal() && !bar.is_hidden();
        let (items, waiting) = sync_channel(MAX_QUEUED);
        std::thread::spawn(move || write_all(waiting, is_live.then_some(bar)));
        Self { queue: Queue { items, left_out: Arc::default() }, is_live, status_shown_at: Instant::now() }
    }
}

impl Output {
    /// Prints a line.
    pub fn line(&self, text: impl Display) {
        self.queue.send(Item::Line(text.to_string()));
    }

    /// How many lines have been left out so far.
    pub fn left_out(&self) -> u64 {
        self.queue.left_out.load(Ordering::Relaxed)
    }

    /// Shows a status if a refresh is due: in place on a terminal, and otherwise as a line every 2 s.
    pub fn refresh(&mut self, make: impl FnOnce() -> String) {
        if self.status_shown_at.elapsed() >= if self.is_live { REDRAW_EVERY } else { REPRINT_EVERY } {
            self.status_shown_at = Instant::now();
            self.queue.send(Item::Status(make()));
        }
    }

    pub(crate) fn keep_status(&self) {
        self.queue.send(Item::KeepStatus);
    }

    /// Leaves the last status on the screen, and ends with a command's figures.
    pub fn finish(self, summary: &(impl Display + Serialize), as_json: bool) {
        self.keep_status();
        self.line(summary);
        if as_json {
            self.line(serde_json::json!(summary));
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let ((done, flushed), began) = (channel(), Instant::now());
        while matches!(self.queue.items.try_send(Item::Flush(done.clone())), Err(TrySendError::Full(_)))
            && began.elapsed() < FLUSH_TIMEOUT
        {
            std::thread::sleep(Duration::from_millis(10));
        }
        flushed.recv_timeout(FLUSH_TIMEOUT.saturating_sub(began.elapsed())).ok();
    }
}
