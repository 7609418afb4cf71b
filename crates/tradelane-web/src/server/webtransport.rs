//! The HTTP/3 of a WebTransport session (draft-ietf-webtrans-http3). `tradelane-quic` runs its streams and datagrams.

use std::net::IpAddr;
use std::sync::Arc;

use hyper::StatusCode;
use hyper::header::ORIGIN;
use rustls::sign::CertifiedKey;
use tradelane_quic::webtransport::{Acceptor, Answer, MAX_REQUEST_BYTES};
use web_transport_proto::{ConnectError, ConnectRequest, ConnectResponse, Setting, Settings, StreamUni, VarInt};

use super::gatekeeper::{Admitted, Gatekeeper, Visit};

/// `SETTINGS_WT_MAX_SESSIONS` as drafts 13 and 14 number it, which Safari is reported to need.
const NEWER_MAX_SESSIONS: Setting = Setting(VarInt::from_u32(0x14e9_cd29));
/// A session's id is that of its request's stream, and a connection has only one of those.
const SESSION_ID: VarInt = VarInt::from_u32(0);

fn response(status: StatusCode) -> Vec<u8> {
    let mut bytes = Vec::new();
    ConnectResponse::new(status).encode(&mut bytes).expect("a status alone is within the limit for headers");
    bytes
}

impl Acceptor for Gatekeeper {
    fn certificate(&self) -> Arc<CertifiedKey> {
        self.certificates.current().shown.clone()
    }

    fn control_stream(&self) -> Vec<u8> {
        let (mut settings, mut bytes) = (Settings::default(), Vec::new());
        settings.enable_webtransport(1);
        settings.insert(NEWER_MAX_SESSIONS, VarInt::from_u32(1));
        settings.insert(Setting::MAX_FIELD_SECTION_SIZE, VarInt::from_u32(MAX_REQUEST_BYTES as u32));
        settings.encode(&mut bytes);
        bytes
    }

    fn answer(&self, mut request: &[u8], local_ip: Option<IpAddr>) -> Answer {
        let request = match ConnectRequest::decode(&mut request) {
            Ok(request) => request,
            Err(ConnectError::UnexpectedEnd) => return Answer::Incomplete,
            Err(_) => return Answer::Refuse(response(StatusCode::BAD_REQUEST)),
        };
        let page = request.headers.get(ORIGIN).and_then(|origin| origin.to_str().ok());
        match self.admit(&Visit { query: request.url.query().unwrap_or_default(), page, local_ip }) {
            Ok(Admitted { nonce, binding }) => {
                let mut greeting = Vec::new();
                StreamUni::WEBTRANSPORT.encode(&mut greeting);
                SESSION_ID.encode(&mut greeting);
                greeting.extend(nonce);
                Answer::Accept { response: response(StatusCode::OK), greeting, binding }
            }
            Err(reason) => {
                self.log_refusal(&reason);
                Answer::Refuse(response(StatusCode::FORBIDDEN))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tradelane_quic::ServerKey;

    use super::*;
    use crate::channel_binding;
    use crate::server::WebConfig;

    fn request(page: &str, server: &str) -> Vec<u8> {
        let parameters = [("server", server), ("nonce", &"07".repeat(32))];
        let (url, mut bytes) =
            (url::Url::parse_with_params("https://any.example/tradelane", parameters).unwrap(), Vec::new());
        ConnectRequest::new(url).with_header(ORIGIN, page.parse().unwrap()).encode(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn a_session_opens_only_for_an_allowed_page_that_trusted_this_server_alone() {
        let mut config = WebConfig::new("0.0.0.0:8080".parse().unwrap());
        config.urls = vec!["https://game.example".parse().unwrap()];
        let gatekeeper = Gatekeeper::new(config, &ServerKey::generate().unwrap()).unwrap();
        gatekeeper.udp_bound.set("0.0.0.0:7450".parse().unwrap()).unwrap();
        let (own, foreign) = (gatekeeper.certificates.current().offered_hashes().join(" "), "ab".repeat(32));

        let server = format!("https://game.example:7450 {own}");
        let good = request("https://game.example", &server);
        assert!((0..good.len()).all(|len| matches!(gatekeeper.answer(&good[..len], None), Answer::Incomplete)));
        let [first, second] = [(); 2].map(|()| match gatekeeper.answer(&good, None) {
            Answer::Accept { greeting, binding, .. } => {
                (channel_binding(&[7; 32], greeting.last_chunk().unwrap(), &server), binding)
            }
            other => panic!("{other:?}"),
        });
        assert!(first.0 == first.1 && second.0 == second.1 && first != second);

        for (page, server) in [
            ("https://other.example", server.clone()),
            ("http://game.example", server.clone()),
            ("null", server.clone()),
            ("https://game.example", format!("https://relay.example:7450 {own}")),
            ("https://game.example", format!("https://game.example:7451 {own}")),
            ("https://game.example", format!("https://game.example:7450 {foreign}")),
            ("https://game.example", format!("{server} {foreign}")),
        ] {
            let answer = gatekeeper.answer(&request(page, &server), None);
            assert!(
                matches!(answer, Answer::Refuse(bytes) if bytes == response(StatusCode::FORBIDDEN)),
                "{page} {server}"
            );
        }
    }
}
