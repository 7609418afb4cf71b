//! Reading values as people type them, for flags and settings. Each error says what to write.

use std::net::SocketAddr;
use std::time::Duration;

use crate::client::ServerAddress;

/// The UDP port that a server listens on by default.
pub const DEFAULT_PORT: u16 = 7450;

/// Reads a server's address. The port defaults to [`DEFAULT_PORT`].
#[cfg(not(target_family = "wasm"))]
pub fn server_address(text: &str) -> Result<ServerAddress, String> {
    let (host, key) = text.trim().split_at(text.trim().find('#').unwrap_or(text.trim().len()));
    let with_port =
        |error: tradelane_quic::QuicError| format!("{host}:{DEFAULT_PORT}{key}").parse().map_err(|_| error.to_string());
    text.trim().parse().or_else(with_port)
}

/// Reads a server's web address.
#[cfg(target_family = "wasm")]
pub fn server_address(text: &str) -> Result<ServerAddress, String> {
    text.parse().map_err(|error: anyhow::Error| error.to_string())
}

/// Reads an IP address and a port to listen on.
pub fn listen_address(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim().replacen("localhost:", "127.0.0.1:", 1);
    text.parse().map_err(|_| "write an IP address and a port, such as 127.0.0.1:7450, 0.0.0.0:7450 or [::]:7450".into())
}

/// Reads a time, such as `30s`.
pub fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text.trim()).map_err(|_| "write a time with its unit, such as 30s or 5m".into())
}

/// Reads a number of players.
pub fn players(text: &str) -> Result<u16, &'static str> {
    text.trim().parse().ok().filter(|count| (1..=4000).contains(count)).ok_or("write a number from 1 to 4000")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_without_a_port_gets_the_usual_one() {
        let key = "ab".repeat(32);
        for (typed, meant) in [(" host ", "host:7450"), ("host:9", "host:9"), ("[::1]", "[::1]:7450")] {
            assert_eq!(server_address(typed).unwrap().to_string(), meant);
            assert_eq!(
                server_address(&format!("{}#{key}", typed.trim())).unwrap().to_string(),
                format!("{meant}#{key}")
            );
        }
        assert!(["", "host:", "host:port", "host#abc"].iter().all(|typed| server_address(typed).is_err()));
    }
}
