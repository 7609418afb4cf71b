//! The browser's half. The JavaScript beside each file does what only a browser's own interfaces can.

pub mod page;
mod transport;

pub use transport::BrowserTransport;
