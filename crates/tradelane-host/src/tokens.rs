//! Logins by tokens that a game's backend has signed.

use anyhow::{Result, anyhow};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use tradelane::Server;

/// No token is meant to last a year, so a later `exp` is in the wrong unit.
const MAX_LIFE_S: u64 = 365 * 86_400;

#[derive(Deserialize)]
struct Claims {
    sub: String,
    name: String,
    exp: Option<f64>,
}

/// Admits the players who bring a JSON Web Token (RFC 7519) that the game's backend has signed with Ed25519, as `EdDSA`.
///
/// | Claim | Is |
/// |---|---|
/// | `sub` | The account's id. |
/// | `name` | The name that the player gets. |
/// | `aud` | The server that the token is for. |
/// | `exp` | When it expires, within a year. A minute is allowed for clocks that differ, and likewise for an optional `nbf`. |
///
/// Whoever has a token can use it until it expires, so give each server its own audience, and tokens a life of minutes. A client sends
/// one with [`login_with_token`](crate::login_with_token).
#[doc(alias("JWT", "connect token", "ticket"))]
pub struct Tokens {
    key: DecodingKey,
    validation: Validation,
}

impl Tokens {
    /// Takes tokens for `audience` that were signed by the owner of a public key in PEM, as `openssl pkey -pubout` writes it.
    pub fn new(public_key_pem: &[u8], audience: &str) -> Result<Self> {
        let key = DecodingKey::from_ed_pem(public_key_pem)
            .ok()
            .filter(|key| key.try_get_as_bytes().is_ok_and(|bytes| bytes.len() == 32));
        let key = key.ok_or_else(|| {
            anyhow!("the tokens' key is not an Ed25519 public key in PEM: make one with `openssl pkey -pubout`")
        })?;
        let mut validation = Validation::new(Algorithm::EdDSA);
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["sub", "aud", "exp"]);
        validation.validate_nbf = true;
        Ok(Self { key, validation })
    }

    /// Has a server admit only players with a good token, each as its account and under its name.
    pub fn install(self, server: &mut Server) {
        server.on_login(move |login| {
            let token = jsonwebtoken::decode(login.credentials.trim_ascii(), &self.key, &self.validation);
            let Claims { sub, name, exp } = token.map_err(|error| reason_for(error.kind()))?.claims;
            if sub.is_empty() {
                return Err("the token's `sub` is empty".into());
            } else if exp > Some((jsonwebtoken::get_current_timestamp() + MAX_LIFE_S) as f64) {
                return Err("the token's `exp` is over a year away: it counts seconds".into());
            }
            login.defer().admit(sub, name);
            Ok(())
        });
    }
}

fn reason_for(error: &ErrorKind) -> String {
    match error {
        ErrorKind::ExpiredSignature => "the token has expired".into(),
        ErrorKind::ImmatureSignature => "the token is not valid yet".into(),
        ErrorKind::InvalidAudience => "the token is for another server".into(),
        ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm => {
            "the token was not signed by this game's backend".into()
        }
        ErrorKind::MissingRequiredClaim(claim) => format!("the token has no `{claim}`"),
        ErrorKind::Json(cause) => {
            format!("the token does not fit this server, which needs `EdDSA` and texts in `sub` and `name`: {cause}")
        }
        _ => "this server needs a token with the claims `sub`, `name`, `aud` and `exp`".into(),
    }
}
