//! Tradelane in browsers. `docs/web.md` is the manual.
//!
//! | Part | Is there | Has |
//! |---|---|---|
//! | The browser's half | in a build for wasm32 | `BrowserTransport`, which joins by WebTransport or else by a WebSocket, and what a game needs of its page |
//! | The server's half | elsewhere, with the feature `server` | `WebServer`, which native clients and browsers both join, and which serves the page |
//! | `tradelane-web build` | with the feature `build` | A program that builds a game into a folder to serve |
//!
//! Most games use the two halves through `tradelane-host`: its dedicated server has `--web`, and its `Profile` and `Dialer` work in a browser.

mod binding;
#[cfg(target_family = "wasm")]
mod browser;
#[cfg(all(feature = "server", not(target_family = "wasm")))]
mod server;

pub use binding::channel_binding;
#[cfg(target_family = "wasm")]
pub use browser::{BrowserTransport, page};
#[cfg(all(feature = "fuzzing", not(target_family = "wasm")))]
#[doc(hidden)]
pub use server::fuzzing;
#[cfg(all(feature = "server", not(target_family = "wasm")))]
pub use server::{Certificate, Origin, PageOrigin, Siblings, WebConfig, WebError, WebServer, limits};
