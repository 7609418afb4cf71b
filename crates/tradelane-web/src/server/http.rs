//! One TCP connection's requests: the game's files, directions to WebTransport, and the upgrade to a WebSocket.

use std::cell::Cell;
use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tower_http::services::ServeDir;
use tradelane::PeerId;
use url::form_urlencoded;

use super::gatekeeper::{Admitted, Gatekeeper, Visit};
use super::limits::{DOWNLOAD_TIMEOUT, HANDSHAKE_TIMEOUT, MAX_HEAD_BYTES};
use super::websocket::{self, Event};

/// The id of the first WebSocket. QUIC's ids count from 1, and never get this far.
pub(super) const FIRST_WEBSOCKET: PeerId = PeerId(1 << 48);
const NO_PAGE: &str = "This server has no page yet. Its operator makes one with `tradelane-web build`, and gives that folder to --web-root";

type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

/// The two ends of a TCP connection.
#[derive(Clone, Copy)]
pub(super) struct Ends {
    pub remote: SocketAddr,
    pub local_ip: IpAddr,
}

/// A connection that becomes a WebSocket once its response is written, and where its player is.
struct Upgrade(OnUpgrade, Admitted, SocketAddr);

pub(super) struct Site {
    pub gatekeeper: Arc<Gatekeeper>,
    events: mpsc::Sender<Event>,
    files: ServeDir,
    next_peer: Cell<PeerId>,
}

fn text(status: StatusCode, content_type: &'static str, text: String) -> Response {
    let mut response = Response::new(Full::from(text).map_err(|never| match never {}).boxed_unsync());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

fn error(status: StatusCode, reason: impl std::fmt::Display) -> Response {
    text(status, "text/plain; charset=utf-8", format!("{reason}\n"))
}

/// Such as `.git` and `.env`, however the path is escaped.
fn is_hidden(path: &str) -> bool {
    form_urlencoded::parse(path.as_bytes())
        .any(|(name, value)| [name, value].iter().any(|part| part.contains("/.") || part.contains("\\.")))
}

impl Site {
    pub fn new(gatekeeper: Arc<Gatekeeper>, events: mpsc::Sender<Event>) -> Self {
        let files = ServeDir::new(&gatekeeper.config.root).precompressed_br().precompressed_gzip();
        Self { gatekeeper, events, files, next_peer: FIRST_WEBSOCKET.into() }
    }

    pub fn is_proxy(&self, ip: IpAddr) -> bool {
        let ip = ip.to_canonical();
        ip.is_loopback() || self.gatekeeper.config.proxies.iter().any(|proxy| proxy.contains(&ip))
    }

    /// Each proxy adds the address that it was reached from. So the list is believed from its end, for as long as it names proxies.
    fn player_address(&self, remote: SocketAddr, headers: &HeaderMap) -> SocketAddr {
        let lines = headers.get_all("x-forwarded-for").into_iter().map(|line| line.to_str().unwrap_or_default());
        let parse = |entry: &str| entry.parse().ok().or_else(|| Some(SocketAddr::new(entry.parse().ok()?, 0)));
        let hops = lines.flat_map(|line| line.split(',')).rev().map_while(|entry| parse(entry.trim()));
        hops.fold(remote, |known, hop| if self.is_proxy(known.ip()) { hop } else { known })
    }

    pub async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, ends: Ends) {
        let (upgrade, mut http) = (Cell::new(None), http1::Builder::new());
        http.timer(TokioTimer::new())
            .header_read_timeout(HANDSHAKE_TIMEOUT)
            .max_buf_size(MAX_HEAD_BYTES)
            .half_close(true);
        let service = service_fn(|request| self.respond(request, ends, &upgrade));
        timeout(DOWNLOAD_TIMEOUT, http.serve_connection(TokioIo::new(stream), service).with_upgrades()).await.ok();
        if let Some(Upgrade(upgraded, admitted, address)) = upgrade.take()
            && let Ok(stream) = upgraded.await
        {
            let peer = self.next_peer.replace(PeerId(self.next_peer.get().0 + 1));
            websocket::run(TokioIo::new(stream), (peer, address), admitted, &self.events).await;
        }
    }

    async fn respond(
        &self,
        mut request: Request<Incoming>,
        ends: Ends,
        upgrade: &Cell<Option<Upgrade>>,
    ) -> Result<Response, Infallible> {
        let on_upgrade = hyper::upgrade::on(&mut request);
        let page = request.headers().get(header::ORIGIN).map(|origin| origin.to_str().unwrap_or_default());
        let visit = Visit { query: request.uri().query().unwrap_or_default(), page, local_ip: Some(ends.local_ip) };

        let mut response = match request.uri().path() {
            "/tradelane.json" => self.directions(&visit),
            "/tradelane" => {
                match (create_response_with_body(&request, UnsyncBoxBody::default), self.gatekeeper.admit(&visit)) {
                    (Ok(response), Ok(admitted)) => {
                        upgrade.set(Some(Upgrade(
                            on_upgrade,
                            admitted,
                            self.player_address(ends.remote, request.headers()),
                        )));
                        return Ok(response);
                    }
                    (Err(cause), _) => error(StatusCode::BAD_REQUEST, cause),
                    (_, Err(reason)) => self.refusal(&reason),
                }
            }
            _ => self.file(request).await,
        };
        // A browser may keep a file, but must ask whether it has changed: an old game could not join a new server.
        let headers = [(header::CACHE_CONTROL, "no-cache"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
        response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        Ok(response)
    }

    fn refusal(&self, reason: &str) -> Response {
        self.gatekeeper.log_refusal(reason);
        error(StatusCode::FORBIDDEN, reason)
    }

    fn directions(&self, visit: &Visit) -> Response {
        let mut response = match self.gatekeeper.directions(visit) {
            Ok(json) => text(StatusCode::OK, "application/json", json),
            Err(reason) => self.refusal(&reason),
        };
        // A page that is refused may read why.
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        response
    }

    async fn file(&self, request: Request<Incoming>) -> Response {
        let is_page = request.uri().path() == "/";
        let found =
            if is_hidden(request.uri().path()) { None } else { self.files.clone().try_call(request).await.ok() };
        match found.filter(|response| response.status() != StatusCode::NOT_FOUND) {
            Some(response) => response.map(BodyExt::boxed_unsync),
            None => error(StatusCode::NOT_FOUND, if is_page { NO_PAGE } else { "There is no such file" }),
        }
    }
}
