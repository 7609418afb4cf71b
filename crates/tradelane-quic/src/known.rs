//! Pinning a server's key on first use.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use crate::address::ServerAddress;
use crate::key::{Fingerprint, Trust};

const HEADER: &str = "# tradelane known servers 1";

/// Why the file of known servers cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KnownServersError {
    /// The system refused.
    #[error("cannot use {}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// It is not passed over, as that would trust whoever answers.
    #[error("line {line} of {} is not HOST:PORT#KEY: mend it or remove it", path.display())]
    BadLine {
        /// The file.
        path: PathBuf,
        /// Counted from 1.
        line: usize,
    },
}

/// A file of the keys that servers had when they were first joined, with one `HOST:PORT#KEY` a line. A later line for an
/// address replaces an earlier one.
#[derive(Clone, Debug)]
pub struct KnownServers(pub PathBuf);

impl KnownServers {
    /// The key in the address if it has one, or else the pinned one, or else any.
    pub fn trust(&self, address: &ServerAddress) -> Result<Trust, KnownServersError> {
        if address.trust() == Trust::AnyKey { self.pinned(address) } else { Ok(address.trust()) }
    }

    fn pinned(&self, address: &ServerAddress) -> Result<Trust, KnownServersError> {
        let text = match std::fs::read_to_string(&self.0) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            outcome => outcome.map_err(|cause| KnownServersError::Io { path: self.0.clone(), cause })?,
        };
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        lines.filter(|(_, text)| !text.is_empty() && !text.starts_with('#')).try_fold(
            Trust::AnyKey,
            |so_far, (line, text)| {
                let known = text.parse::<ServerAddress>().ok().filter(|known| known.trust() != Trust::AnyKey);
                let known = known.ok_or_else(|| KnownServersError::BadLine { path: self.0.clone(), line })?;
                Ok(if known.host_and_port().eq_ignore_ascii_case(address.host_and_port()) {
                    known.trust()
                } else {
                    so_far
                })
            },
        )
    }

    /// Trusts only this key at an address from now on. Call it with a connection's [`SeenKey`](crate::SeenKey).
    pub fn pin(&self, address: &ServerAddress, key: Fingerprint) -> Result<(), KnownServersError> {
        if self.pinned(address)? == Trust::Key(key) {
            return Ok(());
        }
        let append = || {
            self.0.parent().map(std::fs::create_dir_all).transpose()?;
            let mut file = std::fs::File::options().create(true).append(true).open(&self.0)?;
            // Someone's editor may have left the last line open.
            let before = if file.metadata()?.len() == 0 { HEADER } else { "" };
            file.write_all(format!("{before}\n{}#{key}\n", address.host_and_port()).as_bytes())
        };
        append().map_err(|cause| KnownServersError::Io { path: self.0.clone(), cause })
    }
}
