//! Errors from before a connection is tried. The engine reports later failures as a `Refusal`.

use std::io;
use std::net::SocketAddr;

/// Why a key, an address or a transport could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum QuicError {
    /// The socket or its thread could not be set up.
    #[error("cannot open UDP {address}: {cause}")]
    Socket {
        /// The local address.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// A host name has no address.
    #[error("cannot find the host {host:?}: {cause}")]
    Resolve {
        /// The host and port.
        host: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A client was given an empty list of addresses.
    #[error("there is no address to connect to: give at least one")]
    NoAddress,
    /// Text is not a server's address.
    #[error("{0:?} is not a server's address: write HOST:PORT or HOST:PORT#KEY, such as 127.0.0.1:7450")]
    BadAddress(String),
    /// Text is not a fingerprint.
    #[error("{0:?} is not a key's fingerprint, which is 64 hexadecimal digits")]
    BadFingerprint(String),
    /// A key could not be made, read or used.
    #[error("the server's key is unusable: {0}")]
    Key(String),
}

impl QuicError {
    pub(crate) fn key(cause: impl ToString) -> Self {
        Self::Key(cause.to_string())
    }
}
