//! Trust on first use (TOFU): pinning a server's key, as SSH's `known_hosts` does.

use std::io::{self, ErrorKind, Write};
use std::net::SocketAddr;
use std::path::PathBuf;

use crate::address::ServerAddress;
use crate::key::{Fingerprint, Trust};

const HEADER: &str = "# tradelane known servers 1";
/// Every Unicode line ending. If one were missing, a file that used it would read as one long comment, with no pins.
const LINE_ENDS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

/// Why the file of known servers cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KnownServersError {
    /// The file could not be read or written.
    #[error("cannot use {}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A line is malformed. Skipping the line would trust whoever answers at its address.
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
#[doc(alias = "TOFU", alias = "trust on first use", alias = "known_hosts")]
#[derive(Clone, Debug)]
pub struct KnownServers(pub PathBuf);

/// What all spellings of one address have in common.
fn canonical(address: &ServerAddress) -> (String, Option<u16>) {
    if let Ok(numeric) = address.host_and_port().parse::<SocketAddr>() {
        return (numeric.ip().to_canonical().to_string(), Some(numeric.port()));
    }
    let (host, port) = address.host_and_port().rsplit_once(':').unwrap_or_default();
    (host.trim_end_matches('.').to_ascii_lowercase(), port.parse().ok())
}

impl KnownServers {
    /// The key in the address if there is one, or else the pinned key, or else any key.
    pub fn trust(&self, address: &ServerAddress) -> Result<Trust, KnownServersError> {
        if address.trust() == Trust::AnyKey { self.pinned(address) } else { Ok(address.trust()) }
    }

    fn pinned(&self, address: &ServerAddress) -> Result<Trust, KnownServersError> {
        let text = match std::fs::read_to_string(&self.0) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            outcome => outcome.map_err(|cause| KnownServersError::Io { path: self.0.clone(), cause })?,
        };
        let (text, mut trust) = (text.trim_start_matches('\u{feff}').replace("\r\n", "\n"), Trust::AnyKey);
        let lines = (1..).zip(text.split(LINE_ENDS).map(str::trim));
        for (line, text) in lines.filter(|(_, text)| !text.is_empty() && !text.starts_with('#')) {
            let known = text.parse::<ServerAddress>().ok().filter(|known| known.trust() != Trust::AnyKey);
            let known = known.ok_or_else(|| KnownServersError::BadLine { path: self.0.clone(), line })?;
            if canonical(&known) == canonical(address) {
                trust = known.trust();
            }
        }
        Ok(trust)
    }

    /// Trusts only this key at an address from now on. Call it with a connection's [`SeenKey`](crate::SeenKey). If the
    /// disk is full, the file stays as it was.
    pub fn pin(&self, address: &ServerAddress, key: Fingerprint) -> Result<(), KnownServersError> {
        if self.pinned(address)? == Trust::Key(key) {
            return Ok(());
        }
        let append = || {
            self.0.parent().map(std::fs::create_dir_all).transpose()?;
            let mut file = std::fs::File::options().create(true).append(true).open(&self.0)?;
            let len = file.metadata()?.len();
            // An editor may have left the last line with no newline.
            let text = format!("{}\n{}#{key}\n", if len == 0 { HEADER } else { "" }, address.host_and_port());
            // Appending keeps a pin that another process adds meanwhile. Half a line would have the whole file refused.
            file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).inspect_err(|_| {
                std::fs::File::options().write(true).open(&self.0).and_then(|file| file.set_len(len)).ok();
            })
        };
        append().map_err(|cause| KnownServersError::Io { path: self.0.clone(), cause })
    }
}
