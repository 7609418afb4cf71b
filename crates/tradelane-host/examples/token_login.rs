//! A backend issues a token, and a server admits its bearer under the backend's name for it.
//!
//! A real backend makes its keys as below, keeps the private one, and signs with any library for JSON Web Tokens.
//!
//! ```sh
//! openssl genpkey -algorithm ed25519 -out backend.key && openssl pkey -in backend.key -pubout -out backend.pem
//! ```

use std::time::Duration;

use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use tradelane::{Client, MemoryTransport, Protocol, Server, ServerConfig, Status};
use tradelane_host::{Result, Tokens, login_with_token};

// Everybody has these keys, so they are good only for an example.
const PRIVATE_KEY: &[u8] = include_bytes!("example_backend.key");
const PUBLIC_KEY: &[u8] = include_bytes!("example_backend.pem");

/// The backend's part, for a player who has signed in to it.
fn issue(account: &str, name: &str, server: &str) -> Result<String> {
    let claims =
        serde_json::json!({ "sub": account, "name": name, "aud": server, "exp": get_current_timestamp() + 300 });
    Ok(jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &EncodingKey::from_ed_pem(PRIVATE_KEY)?)?)
}

fn main() -> Result<()> {
    // A dedicated server does this in `Game::start`.
    let mut server = Server::new(Protocol::new(), ServerConfig::default())?;
    Tokens::new(PUBLIC_KEY, "europe-1")?.install(&mut server);
    let (listener, connector) = MemoryTransport::listen();
    server.add_transport(listener);

    let token = issue("account-7", "Ada", "europe-1")?;
    let mut client = Client::new(Protocol::new(), login_with_token(move || token.clone()), connector.connect())?;
    for now in (0..1000).step_by(16).map(Duration::from_millis) {
        server.receive(now);
        while server.next_tick().is_some() {}
        server.send();
        client.receive(now);
        client.send();
    }
    let Status::Joined(id) = *client.status() else { anyhow::bail!("{}", client.status()) };
    server.player(id).inspect(|player| println!("{} is in, as {:?}", player.name(), player.account()));
    Ok(())
}
