//! Logins by tokens.

use jsonwebtoken::{Algorithm, EncodingKey, Header, encode, get_current_timestamp};
use serde_json::{Value, json};
use tradelane::ServerConfig;
use tradelane_kit::{Gate, Identity, KeyLogin, Roster};
use tradelane_sim::{Link, Sim};

use super::*;

const PRIVATE_KEY: &[u8] = include_bytes!("../../examples/example_backend.key");
const PUBLIC_KEY: &[u8] = include_bytes!("../../examples/example_backend.pem");

fn claims_with(claim: &str, value: Value) -> Value {
    let mut claims = json!({ "sub": "7", "name": "Ada", "aud": "one", "exp": get_current_timestamp() + 300 });
    claims[claim] = value;
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    claims
}

fn signed(claims: &Value) -> String {
    encode(&Header::new(Algorithm::EdDSA), claims, &EncodingKey::from_ed_pem(PRIVATE_KEY).unwrap()).unwrap()
}

#[test]
fn only_a_good_token_admits_and_it_names_the_player_and_its_account() {
    let mut sim = Sim::new(Protocol::new(), ServerConfig::default(), 1).unwrap();
    Tokens::new(PUBLIC_KEY, "one").unwrap().install(&mut sim.server);
    let gate = Gate::install(&mut sim.server, Roster::default(), KeyLogin);
    let mut log_in = |token: String| {
        let guest = sim.connect_as(Protocol::new(), login_with_token(move || token.clone()), Link::clean()).unwrap();
        sim.finish_joining(guest, &mut ())
    };
    let (good, now) = (claims_with("", Value::Null), get_current_timestamp());
    let [own, other] = [signed(&good), signed(&claims_with("sub", json!("8")))];
    let (altered, secret) = (
        [other.rsplit_once('.').unwrap().0, own.rsplit_once('.').unwrap().1].join("."),
        EncodingKey::from_secret(PUBLIC_KEY),
    );
    for (token, words) in [
        (signed(&claims_with("exp", json!(now - 120))), "has expired"),
        (signed(&claims_with("nbf", json!(now + 120))), "not valid yet"),
        (signed(&claims_with("aud", json!("two"))), "for another server"),
        (signed(&claims_with("aud", Value::Null)), "`aud`"),
        (signed(&claims_with("exp", Value::Null)), "`exp`"),
        (signed(&claims_with("name", Value::Null)), "`name`"),
        (signed(&claims_with("sub", json!(7))), "expected a string"),
        (signed(&claims_with("sub", json!(""))), "`sub` is empty"),
        (signed(&claims_with("exp", json!(now * 1000))), "counts seconds"),
        (altered, "not signed by this game's backend"),
        (encode(&Header::new(Algorithm::HS256), &good, &secret.unwrap()).unwrap(), "not signed by this game's backend"),
        (String::new(), "needs a token"),
    ] {
        let refusal = log_in(token).unwrap_err().to_string();
        assert!(refusal.contains(words), "{words}: {refusal}");
    }
    let id = log_in(own + "\n").unwrap();
    assert_eq!((sim.server.player(id).unwrap().name(), gate.identity(id)), ("Ada", Some(Identity("7".into()))));
}

#[test]
fn a_key_that_is_not_a_public_one_is_refused() {
    for key in [PRIVATE_KEY, b"", b"-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n"] {
        assert!(Tokens::new(key, "one").is_err_and(|error| error.to_string().contains("openssl pkey -pubout")));
    }
}
