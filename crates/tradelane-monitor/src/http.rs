//! The routes.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{sleep, timeout};

use crate::health::SharedHealth;
use crate::monitor::SampleRequest;
use crate::sample::{SampleKind, ServerSample};
use crate::{exposition, metrics, state};

pub(crate) const MAX_CONNECTIONS: usize = 32;
const MAX_REQUEST_BYTES: usize = 16 << 10;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(5);
const SAMPLE_TIMEOUT: Duration = Duration::from_secs(3);
/// When a sample times out, a game that has run no frame for this long is called frozen, and any other busy.
const FROZEN_AFTER: Duration = Duration::from_secs(2);
/// The pause after `accept` fails, as when the process has no file descriptor left.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

const TEXT: &str = "text/plain; charset=utf-8";
const JAVASCRIPT: &str = "text/javascript; charset=utf-8";
const STATIC_FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("/canvas.js", JAVASCRIPT, include_str!("page/canvas.js")),
    ("/format.js", JAVASCRIPT, include_str!("page/format.js")),
    ("/gestures.js", JAVASCRIPT, include_str!("page/gestures.js")),
    ("/map.js", JAVASCRIPT, include_str!("page/map.js")),
    ("/page.js", JAVASCRIPT, include_str!("page/page.js")),
    ("/players.js", JAVASCRIPT, include_str!("page/players.js")),
    ("/selection.js", JAVASCRIPT, include_str!("page/selection.js")),
    ("/summary.js", JAVASCRIPT, include_str!("page/summary.js")),
    ("/table.js", JAVASCRIPT, include_str!("page/table.js")),
    ("/ticks.js", JAVASCRIPT, include_str!("page/ticks.js")),
    ("/traffic.js", JAVASCRIPT, include_str!("page/traffic.js")),
];
/// The content security policy. Even if a player's name were taken for markup, it could run nothing and fetch nothing.
const CSP: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

/// A content type and a body, or else a status and why.
type Outcome = Result<(&'static str, String), (StatusCode, String)>;

#[derive(Clone)]
pub(crate) struct HttpServer {
    pub sample_requests: mpsc::Sender<SampleRequest>,
    pub health: SharedHealth,
    pub is_loopback: bool,
}

fn is_local_name(host: &HeaderValue) -> bool {
    let Ok(authority) = hyper::http::uri::Authority::try_from(host.as_bytes()) else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok()
}

fn chosen_player(query: Option<&str>) -> Result<Option<u64>, (StatusCode, String)> {
    let number = query.into_iter().flat_map(|query| query.split('&')).find_map(|pair| pair.strip_prefix("player="));
    number.map(str::parse).transpose().map_err(|_| (StatusCode::BAD_REQUEST, "a player's id is a number".into()))
}

fn check_outcome(check: Result<(), String>) -> Outcome {
    check.map(|()| (TEXT, "ok\n".into())).map_err(|fault| (StatusCode::SERVICE_UNAVAILABLE, fault))
}

impl HttpServer {
    pub async fn serve(self, listener: TcpListener) {
        let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(permit) = permits.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                sleep(ACCEPT_RETRY_DELAY).await;
                continue;
            };
            let http_server = self.clone();
            tokio::spawn(async move {
                let (service, mut http) = (service_fn(|request| http_server.respond(request)), http1::Builder::new());
                http.keep_alive(false).half_close(true).max_buf_size(MAX_REQUEST_BYTES);
                timeout(CONNECTION_TIMEOUT, http.serve_connection(TokioIo::new(stream), service)).await.ok();
                drop(permit);
            });
        }
    }

    async fn respond(&self, request: Request<Incoming>) -> Result<Response<String>, Infallible> {
        let (status, content_type, body) = match self.route(&request).await {
            Ok((content_type, body)) => (StatusCode::OK, content_type, body),
            Err((status, reason)) => (status, TEXT, reason + "\n"),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::CONTENT_SECURITY_POLICY, CSP),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-store"),
            (header::ALLOW, "GET, HEAD"),
        ];
        response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        Ok(response)
    }

    async fn route(&self, request: &Request<Incoming>) -> Outcome {
        if self.is_loopback && !request.headers().get(header::HOST).is_none_or(is_local_name) {
            return Err((StatusCode::FORBIDDEN, "name this server by its IP address, or as localhost".into()));
        }
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "everything here is read-only".into()));
        }
        match request.uri().path() {
            "/alive" => check_outcome(self.health.lock().check_alive(Instant::now())),
            "/health" => check_outcome(self.health.lock().check_healthy(Instant::now())),
            "/metrics" => {
                Ok((exposition::CONTENT_TYPE, metrics::render(&self.request_sample(SampleKind::Metrics).await?)))
            }
            "/state" => {
                let kind = SampleKind::Page(chosen_player(request.uri().query())?);
                Ok(("application/json", state::render(&self.request_sample(kind).await?)))
            }
            path => match STATIC_FILES.iter().find(|(name, ..)| *name == path) {
                Some(&(_, content_type, text)) => Ok((content_type, text.into())),
                None => Err((StatusCode::NOT_FOUND, "there are /, /alive, /health, /metrics and /state".into())),
            },
        }
    }

    async fn request_sample(&self, kind: SampleKind) -> Result<ServerSample, (StatusCode, String)> {
        let (answer, sample) = oneshot::channel();
        self.sample_requests.try_send((kind, answer)).ok();
        let sample = timeout(SAMPLE_TIMEOUT, sample).await.ok().and_then(Result::ok);
        sample.ok_or_else(|| {
            let stall = self.health.lock().stall(FROZEN_AFTER, Instant::now());
            (StatusCode::SERVICE_UNAVAILABLE, stall.unwrap_or_else(|| "the game is too busy to answer".into()))
        })
    }
}
