//! The server's half.

mod certificates;
mod config;
mod connections;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod gatekeeper;
mod http;
pub mod limits;
mod transport;
mod websocket;
mod webtransport;

pub use config::{Certificate, Origin, PageOrigin, Siblings, WebConfig, WebError};
pub use transport::WebServer;
