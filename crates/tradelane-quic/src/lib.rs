//! Tradelane's transport for real networks: encrypted QUIC datagrams over UDP.
//!
//! There is no async runtime. Each [`QuicTransport`] has one thread, which does the socket calls and
//! the cryptography, so neither costs the game's tick anything. A send of 512 datagrams or more is spread over
//! further threads, up to one for each core. A [`PolledQuicClient`] has no thread.
//!
//! ```
//! use tradelane::{Client, ClientConfig, Protocol, Server, ServerConfig};
//! use tradelane_quic::{QuicTransport, ServerKey, Trust};
//!
//! let key = ServerKey::generate()?;
//! let listener = QuicTransport::listen("127.0.0.1:0".parse()?, &key)?;
//! let address = listener.local_address();
//! let mut server = Server::new(Protocol::new(), ServerConfig::default())?;
//! server.add_transport(listener);
//!
//! let transport = QuicTransport::connect(address, Trust::Key(key.fingerprint()))?;
//! let client = Client::new(Protocol::new(), ClientConfig::named("Ada"), transport)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A server is known by its key, not by a certificate authority. Give players its [`Fingerprint`]
//! along with its address, as a [`ServerAddress`] does.

mod address;
mod counts;
mod dial;
mod driver;
mod endpoint;
mod error;
mod key;
mod known_servers;
mod paths;
mod polled;
mod probe;
mod queues;
mod redirectable;
mod reset_limiter;
mod session;
mod socket;
mod sockets;
#[cfg(test)]
mod tests;
mod tls;
mod transport;
mod tuning;
pub mod webtransport;

pub use address::ServerAddress;
pub use counts::{SocketCounts, SocketMeter};
pub use error::QuicError;
pub use key::{Fingerprint, SeenKey, ServerKey, Trust};
pub use known_servers::{KnownServers, KnownServersError};
pub use polled::PolledQuicClient;
pub use redirectable::Redirectable;
pub use transport::QuicTransport;
