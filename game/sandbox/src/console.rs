//! Standard output: lines that scroll, and a status that stays below them on a terminal.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stdout};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

const REDRAW_EVERY: Duration = Duration::from_millis(500);
/// In a file or a pipe, every status stays.
const REPRINT_EVERY: Duration = Duration::from_secs(2);

pub struct Console {
    /// On a terminal that can redraw.
    live: Option<ProgressBar>,
    status_shown_at: Instant,
}

impl Console {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style);
        Self { live: (stdout().is_terminal() && !bar.is_hidden()).then_some(bar), status_shown_at: Instant::now() }
    }

    pub fn line(&self, text: impl Display) {
        // A game goes on when whoever read its output has gone.
        let print = || _ = writeln!(stdout(), "{text}");
        self.live.as_ref().map_or_else(print, |bar| bar.suspend(print));
    }

    /// Shows the status if it is time to. `make` is given how many players to list at most.
    pub fn refresh(&mut self, make: impl FnOnce(usize) -> String) {
        let (every, most_rows) = if self.live.is_some() { (REDRAW_EVERY, 16) } else { (REPRINT_EVERY, 64) };
        if self.status_shown_at.elapsed() < every {
            return;
        }
        self.status_shown_at = Instant::now();
        match &self.live {
            Some(bar) => bar.set_message(make(most_rows)),
            None => self.line(make(most_rows)),
        }
    }

    /// Leaves the last status on the screen, and ends with the figures.
    pub fn finish(mut self, summary: &(impl Display + Serialize), as_json: bool) {
        if let Some(bar) = self.live.take() {
            bar.finish_and_clear();
            self.line(bar.message());
        }
        self.line(summary);
        if as_json {
            self.line(serde_json::json!(summary));
        }
    }
}
