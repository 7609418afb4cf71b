//! The limits on browsers before they join. After that a browser has the limits of any client.

use std::time::Duration;

/// The head of an HTTP request, with any cookies of the domain. A longer one is answered with status 431.
pub const MAX_HEAD_BYTES: usize = 32 << 10;

/// How long a TLS handshake, or the head of a request, may take. It is also how long an idle connection is kept.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a connection may go on downloading.
pub const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// TCP connections, for downloads and WebSockets together. More wait to be accepted. There are fewer if the system allows the
/// process fewer than twice as many files, so that visitors cannot leave a save without one.
pub const MAX_CONNECTIONS: usize = 8192;

/// Those of them that are from one [subscriber](tradelane::subscriber_of), unless it is a proxy or loopback. More are closed.
pub const MAX_CONNECTIONS_PER_ADDRESS: usize = 256;

pub use tradelane_quic::webtransport::MAX_REQUEST_BYTES;
