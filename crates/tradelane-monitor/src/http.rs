//! The routes.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{sleep, timeout};

use crate::monitor::{Heartbeat, SampleRequest};
use crate::sample::{SampleKind, ServerSample};
use crate::{metrics, state};

pub(crate) const MAX_CONNECTIONS: usize = 32;
const MAX_REQUEST_BYTES: usize = 16 << 10;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(5);
const SAMPLE_TIMEOUT: Duration = Duration::from_secs(3);
const STALLED_AFTER: Duration = Duration::from_secs(5);
/// The pause after `accept` fails, as when the process has no file descriptor left.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

const TEXT: &str = "text/plain; charset=utf-8";
const STATIC_FILES: [(&str, &str, &str); 5] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("/page.js", "text/javascript; charset=utf-8", include_str!("page/page.js")),
    ("/map.js", "text/javascript; charset=utf-8", include_str!("page/map.js")),
    ("/tables.js", "text/javascript; charset=utf-8", include_str!("page/tables.js")),
];
/// The content security policy. Even if a player's name were taken for markup, it could run nothing and fetch nothing.
const CSP: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

/// A content type and a body, or else a status and why.
type Outcome = Result<(&'static str, String), (StatusCode, String)>;

#[derive(Clone)]
pub(crate) struct HttpServer {
    pub sample_requests: mpsc::Sender<SampleRequest>,
    pub heartbeat: Heartbeat,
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
            "/health" => self.health(),
            "/metrics" => {
                Ok((metrics::CONTENT_TYPE, metrics::render(&self.request_sample(SampleKind::Metrics).await?)))
            }
            "/state" => {
                let kind = SampleKind::Page(chosen_player(request.uri().query())?);
                Ok(("application/json", state::render(&self.request_sample(kind).await?)))
            }
            path => match STATIC_FILES.iter().find(|(name, ..)| *name == path) {
                Some(&(_, content_type, text)) => Ok((content_type, text.into())),
                None => Err((StatusCode::NOT_FOUND, "there are /, /health, /metrics and /state".into())),
            },
        }
    }

    fn health(&self) -> Outcome {
        let trouble = match self.heartbeat.last().map(|last| last.elapsed()) {
            None => "the game has not started yet".into(),
            Some(silence) if silence > STALLED_AFTER => format!("the game has stood still for {} s", silence.as_secs()),
            Some(_) => return Ok((TEXT, "ok\n".into())),
        };
        Err((StatusCode::SERVICE_UNAVAILABLE, trouble))
    }

    async fn request_sample(&self, kind: SampleKind) -> Result<ServerSample, (StatusCode, String)> {
        let (answer, sample) = oneshot::channel();
        self.sample_requests.try_send((kind, answer)).ok();
        let sample = timeout(SAMPLE_TIMEOUT, sample).await.ok().and_then(Result::ok);
        sample.ok_or((StatusCode::SERVICE_UNAVAILABLE, "the game is too busy to answer".into()))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    #[test]
    fn health_fails_before_the_first_frame_and_after_a_stall() {
        let http_server =
            HttpServer { sample_requests: mpsc::channel(1).0, heartbeat: Heartbeat::default(), is_loopback: true };
        let health_after = |silence_s: Option<u64>| {
            *http_server.heartbeat.last() = silence_s.map(|seconds| Instant::now() - Duration::from_secs(seconds));
            http_server.health().map(|(_, body)| body).map_err(|(status, _)| status.as_u16())
        };
        assert_eq!([None, Some(0), Some(6)].map(health_after), [Err(503), Ok("ok\n".into()), Err(503)]);
    }
}
