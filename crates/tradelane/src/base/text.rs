//! Showing text that came from a peer.

use std::fmt::{self, Write};

use super::limits::MAX_PLAYER_NAME_BYTES;

/// Displays text with its control characters escaped, so that a player's name or a server's message
/// cannot move the cursor, forge a log line or reverse the text around it.
///
/// ```
/// assert_eq!(tradelane::Printable("Zoë\n\x1b[2J").to_string(), r"Zoë\n\u{1b}[2J");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut safe = String::new();
        for c in self.0.chars() {
            if is_control(c) { write!(safe, "{}", c.escape_default())? } else { safe.push(c) }
        }
        f.pad(&safe)
    }
}

/// Includes the line separators and the marks that change the direction of text.
pub(crate) fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Shortens `text` to at most `max_bytes`, ending it with an ellipsis if anything was cut.
pub(crate) fn clip(text: &mut String, max_bytes: usize) {
    if text.len() > max_bytes {
        text.truncate(text.floor_char_boundary(max_bytes - '…'.len_utf8()));
        text.push('…');
    }
}

pub(crate) fn is_valid_player_name(name: &str) -> bool {
    !name.trim().is_empty() && name.len() <= MAX_PLAYER_NAME_BYTES && !name.chars().any(is_control)
}
