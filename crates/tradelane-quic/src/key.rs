//! A server's identity, and what a client accepts as proof of it.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256, PublicKeyData};
use ring::digest::{SHA256, digest};
use ring::{hkdf, hmac};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};

use crate::error::QuicError;

/// The name in every certificate. Clients ignore the name, and trust the key alone.
pub(crate) const SERVER_NAME: &str = "tradelane";

/// A server's private key. Store the key, so that the server has the same identity after a restart.
#[doc(alias = "certificate", alias = "TLS")]
pub struct ServerKey(KeyPair);

impl ServerKey {
    /// A new ECDSA P-256 key.
    pub fn generate() -> Result<Self, QuicError> {
        KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map(Self).map_err(QuicError::key)
    }

    /// Reads a key in PKCS #8 DER.
    pub fn from_pkcs8(der: &[u8]) -> Result<Self, QuicError> {
        KeyPair::try_from(der).map(Self).map_err(|_| QuicError::key("it is not a private key in PKCS #8 DER"))
    }

    /// The key in PKCS #8 DER. Whoever has these bytes can pose as the server.
    pub fn to_pkcs8(&self) -> Vec<u8> {
        self.0.serialize_der()
    }

    /// The hash of the public key, by which clients recognise the server.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.0.subject_public_key_info())
    }

    /// The key for stateless resets (RFC 9000, section 10.3.2). It is derived, so a restarted server has the same one.
    ///
    /// Each bound address has its own key. Otherwise one socket of a server would give anybody the resets for the
    /// connections of another (section 21.11).
    pub(crate) fn reset_key(&self, bound: SocketAddr) -> hmac::Key {
        let secret = hkdf::Salt::new(hkdf::HKDF_SHA256, b"tradelane stateless reset").extract(&self.to_pkcs8());
        secret.expand(&[bound.to_string().as_bytes()], hmac::HMAC_SHA256).expect("HKDF gives one hash's length").into()
    }

    pub(crate) fn self_signed_certificate(
        &self,
    ) -> Result<(CertificateDer<'static>, PrivateKeyDer<'static>), QuicError> {
        let certificate = CertificateParams::new([SERVER_NAME.into()]).and_then(|params| params.self_signed(&self.0));
        Ok((certificate.map_err(QuicError::key)?.into(), PrivatePkcs8KeyDer::from(self.to_pkcs8()).into()))
    }
}

impl fmt::Debug for ServerKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ServerKey({})", self.fingerprint())
    }
}

/// The SHA-256 of a server's public key (its DER `SubjectPublicKeyInfo`), written in hexadecimal.
#[doc(alias = "SPKI hash")]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub(crate) fn of(public_key_info: &[u8]) -> Self {
        Self(digest(&SHA256, public_key_info).as_ref().try_into().expect("SHA-256 gives 32 bytes"))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}

impl FromStr for Fingerprint {
    type Err = QuicError;

    fn from_str(text: &str) -> Result<Self, QuicError> {
        let digits: Option<Vec<u32>> = text.trim().chars().map(|digit| digit.to_digit(16)).collect();
        let digits =
            digits.filter(|digits| digits.len() == 64).ok_or_else(|| QuicError::BadFingerprint(text.into()))?;
        Ok(Self(std::array::from_fn(|byte| (digits[2 * byte] << 4 | digits[2 * byte + 1]) as u8)))
    }
}

/// Which server a client will talk to.
#[doc(alias = "certificate pinning", alias = "key pinning")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// Only the server with this key. Any other gives [`Refusal::WrongServerKey`](tradelane::Refusal::WrongServerKey).
    Key(Fingerprint),
    /// Whoever answers. Traffic is still encrypted, but someone on the path can pose as the server.
    AnyKey,
}

/// The key that a client's server proved to hold, for a game to trust from then on.
#[derive(Clone, Debug, Default)]
pub struct SeenKey(pub(crate) Arc<OnceLock<Fingerprint>>);

impl SeenKey {
    /// The fingerprint, once the connection is made.
    pub fn get(&self) -> Option<Fingerprint> {
        self.0.get().copied()
    }
}
