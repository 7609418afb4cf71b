//! Keeping words out of chat.

use std::collections::BTreeSet;
use std::str::FromStr;

use tradelane::Printable;

use super::Caller;

/// Decides what a line of chat becomes. A closure is one too.
pub trait Filter: Send + Sync + 'static {
    /// The text to send, or the reason to tell the speaker for sending none.
    fn filter(&self, speaker: &Caller, text: &str) -> Result<String, String>;
}

impl<F: Fn(&Caller, &str) -> Result<String, String> + Send + Sync + 'static> Filter for F {
    fn filter(&self, speaker: &Caller, text: &str) -> Result<String, String> {
        self(speaker, text)
    }
}

/// Replaces whole words with stars, whatever their case. The default has none.
///
/// The list is parsed from one word a line. Blank lines, and all after a `#`, are ignored.
///
/// ```
/// use tradelane_kit::{Caller, Filter, WordList};
///
/// let words: WordList = "# Not in front of the children\r\nDrat\r\n".parse()?;
/// assert_eq!(words.filter(&Caller::console(), "DRAT! Dratted thing.")?, "****! Dratted thing.");
/// assert_eq!(words, "# Lines may end in any way\rdrat".parse()?);
/// # Ok::<(), String>(())
/// ```
#[doc(alias = "profanity filter")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WordList(BTreeSet<String>);

impl WordList {
    /// In lower case, and in order.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

impl FromStr for WordList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines = text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default().trim());
        let word = |(number, word): (usize, &str)| match word.chars().all(char::is_alphanumeric) {
            true => Ok(word.to_lowercase()),
            false => {
                Err(format!("line {number} is `{}`: write one word a line, of letters and digits", Printable(word)))
            }
        };
        (1..).zip(lines).filter(|(_, word)| !word.is_empty()).map(word).collect::<Result<_, _>>().map(Self)
    }
}

impl Filter for WordList {
    fn filter(&self, _: &Caller, text: &str) -> Result<String, String> {
        let letters: Vec<_> = text.chars().collect();
        let runs = letters.chunk_by(|a, b| a.is_alphanumeric() == b.is_alphanumeric()).map(String::from_iter);
        Ok(runs
            .map(|run| if self.0.contains(&run.to_lowercase()) { "*".repeat(run.chars().count()) } else { run })
            .collect())
    }
}
