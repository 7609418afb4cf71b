//! The lines that the host types.

use std::io::{BufRead, Read, stdin};
use std::sync::mpsc::{Receiver, sync_channel};

/// A longer line is cut into several.
const MAX_LINE_BYTES: u64 = 4096;

/// A job that reads its terminal from the background is stopped by the system.
fn wait_for_foreground() {
    #[cfg(unix)]
    while nix::unistd::tcgetpgrp(stdin()).is_ok_and(|foreground| foreground != nix::unistd::getpgrp()) {
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
}

/// The end of the input does not stop the server, which may have none.
pub fn listen() -> std::io::Result<Receiver<String>> {
    let (lines, receiver) = sync_channel(16);
    let next = || {
        wait_for_foreground();
        let mut line = Vec::new();
        stdin().lock().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok().filter(|&len| len > 0)?;
        Some(String::from_utf8_lossy(&line).trim().to_owned())
    };
    let read =
        move || _ = std::iter::from_fn(next).filter(|line| !line.is_empty()).try_for_each(|line| lines.send(line));
    std::thread::Builder::new().name("keyboard".into()).spawn(read).map(|_| receiver)
}
