//! Files that hold a private key.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files::{Readers, create_with};

const VERSION: u32 = 1;

/// Why a key was not read or made. A file that is there is never replaced.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyFileError {
    /// The system refused.
    #[error("cannot use the key file {}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// It is damaged, newer, or for something else.
    #[error("{} is not `{expected}` and then hexadecimal: restore it, or move it away to start anew", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// Its first line.
        expected: String,
    },
}

/// Reads the key in a file, and first writes `fresh` there if there is no such file. `purpose` is a word, such as `player`.
///
/// On Unix only its owner can read the file, which is made so again if it was opened to others. Elsewhere it is as private
/// as its folder.
pub fn read_or_make_key(path: &Path, purpose: &str, fresh: &[u8]) -> Result<Vec<u8>, KeyFileError> {
    let expected = format!("tradelane {purpose} key {VERSION}");
    let read = || {
        create_with(path, Readers::Owner, |draft| writeln!(draft, "{expected}\n{}", hex::encode(fresh)))?;
        #[cfg(unix)]
        if std::os::unix::fs::PermissionsExt::mode(&path.metadata()?.permissions()) & 0o077 != 0 {
            std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
        std::fs::read(path)
    };
    let bytes = read().map_err(|cause| KeyFileError::Io { path: path.into(), cause })?;
    let text = String::from_utf8_lossy(&bytes);
    let digits = text.trim_start_matches('\u{feff}').trim_start().strip_prefix(&expected);
    digits
        .filter(|digits| digits.starts_with(char::is_whitespace))
        .and_then(|digits| hex::decode(String::from_iter(digits.split_whitespace())).ok())
        .ok_or(KeyFileError::Unreadable { path: path.into(), expected })
}
