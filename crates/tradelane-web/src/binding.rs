//! What a browser's login is bound to.

use sha2::{Digest, Sha256};
use tradelane::ChannelBinding;

/// The channel binding of a browser's connection, which both ends work out. Only a client in another language needs to call this.
///
/// A browser cannot export a value from its TLS session. So each end gives a nonce, and the client adds `server`, which says whom it
/// has connected to: the origin, and then the SHA-256 of each certificate that it would accept, with a space before each. A server
/// refuses a `server` that is not itself. One that relays a login must therefore change that text, and with it the binding.
pub fn channel_binding(client_nonce: &[u8; 32], server_nonce: &[u8; 32], server: &str) -> ChannelBinding {
    let hash = Sha256::new_with_prefix(b"tradelane browser binding 1\0");
    ChannelBinding(hash.chain_update(client_nonce).chain_update(server_nonce).chain_update(server).finalize().into())
}
