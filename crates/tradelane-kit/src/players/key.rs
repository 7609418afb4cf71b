//! Logging in with a key pair.

use std::fmt;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use tradelane::{ChannelBinding, ClientConfig, Credentials, Login};

use super::{Authenticator, Identity};

/// Credentials are this byte, an Ed25519 public key, and its signature.
const VERSION: u8 = 1;
const DOMAIN_SEPARATOR: &[u8] = b"tradelane login 1\0";

/// Why there is no key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The operating system gave no random numbers.
    #[error("there are no random numbers to make a key from: {0}")]
    NoRandomness(String),
    /// The bytes are not from [`PlayerKey::to_bytes`].
    #[error("a player's key is 32 bytes, not {0}")]
    WrongLength(usize),
}

/// A player's private key. Make it once and keep it: whoever has it is that player, on every server.
#[doc(alias("keypair", "ed25519"))]
#[derive(Clone)]
pub struct PlayerKey(SigningKey);

/// The bytes that a login signs. The binding comes from the connection's own secrets and the server's key, so an answer
/// is good nowhere else.
fn challenge(binding: ChannelBinding, name: &str) -> Vec<u8> {
    [DOMAIN_SEPARATOR, &binding.0, name.as_bytes()].concat()
}

fn identity(key: VerifyingKey) -> Identity {
    Identity(key.as_bytes().iter().map(|byte| format!("{byte:02x}")).collect())
}

impl PlayerKey {
    /// A new random key.
    pub fn generate() -> Result<Self, KeyError> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|cause| KeyError::NoRandomness(cause.to_string()))?;
        Self::from_bytes(&secret)
    }

    /// Reads a key that was saved with [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(secret: &[u8]) -> Result<Self, KeyError> {
        secret.try_into().map(SigningKey::from_bytes).map(Self).map_err(|_| KeyError::WrongLength(secret.len()))
    }

    /// The secret, for keeping.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes().into()
    }

    /// What servers know the player by: its public key in hexadecimal.
    pub fn identity(&self) -> Identity {
        identity(self.0.verifying_key())
    }

    /// A client's default settings, for logging in with this key under a name.
    pub fn login_as(&self, name: &str) -> ClientConfig {
        let (key, signed_name) = (self.0.clone(), name.to_owned());
        let answer = move |binding| {
            let signature = key.sign(&challenge(binding, &signed_name)).to_bytes();
            [&[VERSION][..], key.verifying_key().as_bytes(), &signature].concat()
        };
        ClientConfig { credentials: Credentials::new(answer), ..ClientConfig::named(name) }
    }
}

impl fmt::Debug for PlayerKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PlayerKey({})", self.identity())
    }
}

/// Takes the logins of [`PlayerKey`]s.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyLogin;

impl Authenticator for KeyLogin {
    fn identify(&self, login: &Login) -> Result<Identity, String> {
        let proven = || {
            let (key, signature) = login.credentials.strip_prefix(&[VERSION])?.split_first_chunk()?;
            let (key, signature) = (VerifyingKey::from_bytes(key).ok()?, Signature::from_slice(signature).ok()?);
            key.verify_strict(&challenge(login.binding, login.name), &signature).ok().map(|()| identity(key))
        };
        proven().ok_or_else(|| "the player's key is missing, or did not sign this connection".into())
    }
}
