//! The streams that a browser's WebTransport session needs beside its datagrams.
//!
//! `tradelane-web` implements [`Acceptor`], and says what goes on the streams. A game has no need of this module.

use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;
use quinn_proto::{Connection, Dir, ReadError, StreamId};
use rustls::sign::CertifiedKey;
use tradelane::ChannelBinding;

/// A browser's request takes about 300 bytes. A longer one than this ends its connection.
pub const MAX_REQUEST_BYTES: usize = 4096;
pub(crate) const ALPN: &[u8] = b"h3";
/// Each datagram starts with its session's stream id, divided by four (RFC 9297, section 2.1). Only stream 0 can be a session.
pub(crate) const DATAGRAM_PREFIX: &[u8] = &[0];

/// The HTTP/3 of a server that browsers can join. It is called on the network thread, and must not block.
pub trait Acceptor: Send + Sync + 'static {
    /// The certificate to show to a browser now.
    fn certificate(&self) -> Arc<CertifiedKey>;

    /// All of the server's control stream.
    fn control_stream(&self) -> Vec<u8>;

    /// Answers all that has come so far on a request's stream. `local_ip` is the address that it came to.
    fn answer(&self, request: &[u8], local_ip: Option<IpAddr>) -> Answer;
}

/// What an [`Acceptor`] makes of a request.
#[derive(Debug)]
pub enum Answer {
    /// More of the request is needed.
    Incomplete,
    /// The stream ends with these bytes.
    Refuse(Vec<u8>),
    /// The session is open.
    Accept {
        /// For the request's stream.
        response: Vec<u8>,
        /// All of a new unidirectional stream.
        greeting: Vec<u8>,
        /// For the engine.
        binding: ChannelBinding,
    },
}

/// What has become of a browser's session.
pub(crate) enum Change {
    Opened(ChannelBinding),
    Ended,
}

/// The streams of one browser's connection.
pub(crate) struct Streams {
    acceptor: Arc<dyn Acceptor>,
    has_control_stream: bool,
    request_stream: Option<StreamId>,
    /// `None` once the request is answered.
    request: Option<Vec<u8>>,
}

/// Gives all that can be read from a stream to `take`. Returns whether the stream is still open.
fn read(connection: &mut Connection, stream: StreamId, mut take: impl FnMut(Bytes)) -> bool {
    let mut stream = connection.recv_stream(stream);
    let Ok(mut chunks) = stream.read(true) else { return false };
    let is_open = loop {
        match chunks.next(usize::MAX) {
            Ok(Some(chunk)) => take(chunk.bytes),
            outcome => break matches!(outcome, Err(ReadError::Blocked)),
        }
    };
    // The endpoint transmits after this in any case.
    _ = chunks.finalize();
    is_open
}

/// `None` unless the stream takes all the bytes at once. They are few, and any browser has room for them.
fn write(connection: &mut Connection, stream: StreamId, bytes: &[u8]) -> Option<()> {
    (connection.send_stream(stream).write(bytes) == Ok(bytes.len())).then_some(())
}

impl Streams {
    pub fn new(acceptor: Arc<dyn Acceptor>) -> Self {
        Self { acceptor, has_control_stream: false, request_stream: None, request: Some(Vec::new()) }
    }

    /// Does what the connection's streams need. Call it whenever they may have changed.
    pub fn advance(&mut self, connection: &mut Connection) -> Option<Change> {
        self.try_advance(connection).unwrap_or(Some(Change::Ended))
    }

    /// `None` if the session cannot go on.
    fn try_advance(&mut self, connection: &mut Connection) -> Option<Option<Change>> {
        if !self.has_control_stream
            && let Some(stream) = connection.streams().open(Dir::Uni)
        {
            self.has_control_stream = true;
            write(connection, stream, &self.acceptor.control_stream())?;
        }
        // The browser's other streams are never read. The server uses nothing that they could say, and flow control bounds them.
        self.request_stream = self.request_stream.or_else(|| connection.streams().accept(Dir::Bi));
        let Some(stream) = self.request_stream else { return Some(None) };
        let is_open = read(connection, stream, |bytes| self.request.iter_mut().for_each(|all| all.extend(&bytes)));
        is_open.then_some(())?;
        let Some(request) = &self.request else { return Some(None) };
        (request.len() <= MAX_REQUEST_BYTES).then_some(())?;
        match self.acceptor.answer(request, connection.local_ip()) {
            Answer::Incomplete => Some(None),
            Answer::Refuse(response) => {
                self.request = None;
                write(connection, stream, &response)?;
                connection.send_stream(stream).finish().ok().map(|()| None)
            }
            Answer::Accept { response, greeting, binding } => {
                self.request = None;
                write(connection, stream, &response)?;
                let stream = connection.streams().open(Dir::Uni)?;
                write(connection, stream, &greeting)?;
                connection.send_stream(stream).finish().ok().map(|()| Some(Change::Opened(binding)))
            }
        }
    }
}
