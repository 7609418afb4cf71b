//! Reading console commands from standard input.

use std::fmt;
use std::io::{BufRead, Read, stdin};
use std::sync::mpsc::{Receiver, sync_channel};

pub(super) const MAX_LINE_BYTES: usize = 4096;

/// The error for an overlong line. The whole line is skipped, since a part of it could parse as another command.
#[derive(Debug, PartialEq)]
pub struct TooLong;

impl fmt::Display for TooLong {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "That line was not run, as it is over {MAX_LINE_BYTES} bytes")
    }
}

/// Waits until this process is in the foreground, as the system stops a background job that reads its terminal.
fn wait_for_foreground() {
    #[cfg(unix)]
    while nix::unistd::tcgetpgrp(stdin()).is_ok_and(|foreground| foreground != nix::unistd::getpgrp()) {
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
}

fn read_line(mut input: impl BufRead) -> Option<Result<String, TooLong>> {
    let mut line = Vec::new();
    input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line).ok().filter(|&len| len > 0)?;
    if line.strip_suffix(b"\n").unwrap_or(&line).len() > MAX_LINE_BYTES {
        return input.skip_until(b'\n').ok().map(|_| Err(TooLong));
    }
    Some(Ok(String::from_utf8_lossy(&line).trim().to_owned()))
}

/// Reads lines on a new thread. The end of the input does not stop the server, which may have no standard input.
pub fn listen() -> std::io::Result<Receiver<Result<String, TooLong>>> {
    let (lines, receiver) = sync_channel(16);
    let typed = std::iter::from_fn(|| {
        wait_for_foreground();
        read_line(stdin().lock())
    });
    let read = move || _ = typed.filter(|line| line.as_deref() != Ok("")).try_for_each(|line| lines.send(line));
    std::thread::Builder::new().name("keyboard".into()).spawn(read).map(|_| receiver)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_line_that_is_too_long_is_run() {
        let longest = "x".repeat(MAX_LINE_BYTES);
        let text = format!("{longest}\n{longest}stop\n save\r\n{longest}x");
        let mut input = text.as_bytes();
        let lines = Vec::from_iter(std::iter::from_fn(|| read_line(&mut input)));
        assert_eq!(lines, [Ok(longest), Err(TooLong), Ok("save".into()), Err(TooLong)]);
    }
}
