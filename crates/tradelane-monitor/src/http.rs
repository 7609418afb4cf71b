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

use crate::monitor::{self, Pulse};
use crate::survey::{Question, Survey};
use crate::{metrics, state};

pub(crate) const MAX_CONNECTIONS: usize = 32;
const MAX_REQUEST_BYTES: usize = 16 << 10;
const CONNECTION_FOR: Duration = Duration::from_secs(5);
const ANSWER_WITHIN: Duration = Duration::from_secs(3);
const STALLED_AFTER: Duration = Duration::from_secs(5);
/// As when the process has no file descriptor left.
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

const TEXT: &str = "text/plain; charset=utf-8";
const FILES: [(&str, &str, &str); 5] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("/page.js", "text/javascript; charset=utf-8", include_str!("page/page.js")),
    ("/map.js", "text/javascript; charset=utf-8", include_str!("page/map.js")),
    ("/tables.js", "text/javascript; charset=utf-8", include_str!("page/tables.js")),
];
/// Even if a name were ever taken for markup, it could run nothing and fetch nothing.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

/// A content type and a body, or else a status and why.
type Outcome = Result<(&'static str, String), (StatusCode, String)>;

#[derive(Clone)]
pub(crate) struct Site {
    pub game: mpsc::Sender<monitor::Request>,
    pub pulse: Pulse,
    pub is_private: bool,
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

impl Site {
    pub async fn serve(self, listener: TcpListener) {
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                sleep(AFTER_FAILED_ACCEPT).await;
                continue;
            };
            let site = self.clone();
            tokio::spawn(async move {
                let (service, mut http) = (service_fn(|request| site.respond(request)), http1::Builder::new());
                http.keep_alive(false).half_close(true).max_buf_size(MAX_REQUEST_BYTES);
                timeout(CONNECTION_FOR, http.serve_connection(TokioIo::new(stream), service)).await.ok();
                drop(place);
            });
        }
    }

    async fn respond(&self, request: Request<Incoming>) -> Result<Response<String>, Infallible> {
        let (status, kind, body) = match self.route(&request).await {
            Ok((kind, body)) => (StatusCode::OK, kind, body),
            Err((status, reason)) => (status, TEXT, reason + "\n"),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-store"),
            (header::ALLOW, "GET, HEAD"),
        ];
        response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        Ok(response)
    }

    async fn route(&self, request: &Request<Incoming>) -> Outcome {
        if self.is_private && !request.headers().get(header::HOST).is_none_or(is_local_name) {
            return Err((StatusCode::FORBIDDEN, "name this server by its IP address, or as localhost".into()));
        }
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "everything here is read-only".into()));
        }
        match request.uri().path() {
            "/health" => self.health(),
            "/metrics" => Ok((metrics::CONTENT_TYPE, metrics::render(&self.ask(Question::Metrics).await?))),
            "/state" => {
                let question = Question::Page(chosen_player(request.uri().query())?);
                Ok(("application/json", state::render(&self.ask(question).await?)))
            }
            path => match FILES.iter().find(|(name, ..)| *name == path) {
                Some(&(_, kind, text)) => Ok((kind, text.into())),
                None => Err((StatusCode::NOT_FOUND, "there are /, /health, /metrics and /state".into())),
            },
        }
    }

    fn health(&self) -> Outcome {
        let trouble = match self.pulse.last().map(|last| last.elapsed()) {
            None => "the game has not started yet".into(),
            Some(silence) if silence > STALLED_AFTER => format!("the game has stood still for {} s", silence.as_secs()),
            Some(_) => return Ok((TEXT, "ok\n".into())),
        };
        Err((StatusCode::SERVICE_UNAVAILABLE, trouble))
    }

    async fn ask(&self, question: Question) -> Result<Survey, (StatusCode, String)> {
        let (answer, survey) = oneshot::channel();
        self.game.try_send((question, answer)).ok();
        let survey = timeout(ANSWER_WITHIN, survey).await.ok().and_then(Result::ok);
        survey.ok_or((StatusCode::SERVICE_UNAVAILABLE, "the game is too busy to answer".into()))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    #[test]
    fn health_fails_before_the_first_frame_and_after_a_stall() {
        let site = Site { game: mpsc::channel(1).0, pulse: Pulse::default(), is_private: true };
        let health_after = |silence_s: Option<u64>| {
            *site.pulse.last() = silence_s.map(|seconds| Instant::now() - Duration::from_secs(seconds));
            site.health().map(|(_, body)| body).map_err(|(status, _)| status.as_u16())
        };
        assert_eq!([None, Some(0), Some(6)].map(health_after), [Err(503), Ok("ok\n".into()), Err(503)]);
    }
}
