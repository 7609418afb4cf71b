//! Files that hold a private key.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files::{ReadableBy, create_with};

const VERSION: u32 = 1;

/// Why a key was not read or made. An existing file is never replaced.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyFileError {
    /// The file could not be read or written.
    #[error("cannot use the key file {}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is damaged, of a newer version, or for another purpose.
    #[error("{} is not `{expected}` and then hexadecimal: restore it, or move it away to start anew", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// The first line that the file should have.
        expected: String,
    },
}

/// Reads the key in a file, and first writes `fresh` there if there is no such file. `purpose` is a word, such as `player`.
///
/// On Unix only the owner can read the file, and wider permissions are reset, unless the file is another user's or is mounted
/// read-only. Elsewhere the file is as private as its
/// folder.
#[doc(alias = "private key", alias = "identity")]
pub fn read_or_make_key(path: &Path, purpose: &str, fresh: &[u8]) -> Result<Vec<u8>, KeyFileError> {
    let expected = format!("tradelane {purpose} key {VERSION}");
    let read = || {
        create_with(path, ReadableBy::Owner, |temp_file| writeln!(temp_file, "{expected}\n{}", hex::encode(fresh)))?;
        #[cfg(unix)]
        if std::os::unix::fs::PermissionsExt::mode(&path.metadata()?.permissions()) & 0o077 != 0 {
            match std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600)) {
                Err(cause)
                    if matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem) => {}
                outcome => outcome?,
            }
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
