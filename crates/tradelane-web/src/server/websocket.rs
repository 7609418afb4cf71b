//! One browser's WebSocket, on which each binary message is a datagram.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::select;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use hyper::body::Bytes;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};
use tradelane::limits::{MAX_DATAGRAM_BYTES, MAX_TIMEOUT};
use tradelane::{ChannelBinding, PeerId};

use super::gatekeeper::Admitted;

/// With this many events unpolled by the game, no socket is read.
pub(super) const MAX_UNPOLLED: usize = 32_768;
/// Keeps one peer from filling the whole event queue.
const MAX_UNPOLLED_PER_PEER: usize = 2048;
/// Two of the engine's largest rounds. With this many datagrams waiting for a socket, more are dropped.
const MAX_UNSENT: usize = 256;
/// tungstenite's default is 128 KiB each way, for each connection.
const BUFFER_BYTES: usize = 4096;

/// What the sockets tell the game's thread.
pub(super) enum Event {
    /// Dropping `outgoing` closes the socket, once what it holds is written.
    Connected {
        peer: PeerId,
        binding: ChannelBinding,
        address: SocketAddr,
        outgoing: mpsc::Sender<Bytes>,
    },
    Datagram {
        peer: PeerId,
        bytes: Bytes,
        arrived: Instant,
        _share: OwnedSemaphorePermit,
    },
    Closed(PeerId),
}

/// Runs until either end closes.
pub(super) async fn run(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    (peer, address): (PeerId, SocketAddr),
    Admitted { nonce, binding }: Admitted,
    events: &mpsc::Sender<Event>,
) {
    let config = WebSocketConfig::default()
        .read_buffer_size(BUFFER_BYTES)
        .write_buffer_size(BUFFER_BYTES)
        .max_write_buffer_size(4 * BUFFER_BYTES)
        .max_message_size(Some(MAX_DATAGRAM_BYTES))
        .max_frame_size(Some(MAX_DATAGRAM_BYTES));
    let (sink, stream) = WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await.split();
    let (outgoing, unsent) = mpsc::channel(MAX_UNSENT);
    outgoing.try_send(Bytes::copy_from_slice(&nonce)).expect("the queue is new");
    if events.send(Event::Connected { peer, binding, address, outgoing }).await.is_ok() {
        select(pin!(write(sink, unsent)), pin!(read(stream, peer, events))).await;
        events.send(Event::Closed(peer)).await.ok();
    }
}

async fn write(mut sink: impl Sink<Message> + Unpin, mut unsent: mpsc::Receiver<Bytes>) -> Option<()> {
    let mut batch = Vec::new();
    while unsent.recv_many(&mut batch, MAX_UNSENT).await > 0 {
        let mut messages = futures_util::stream::iter(batch.drain(..).map(|datagram| Ok(Message::Binary(datagram))));
        // By then the engine has given up on a peer that does not read.
        timeout(MAX_TIMEOUT, sink.send_all(&mut messages)).await.ok()?.ok()?;
    }
    timeout(MAX_TIMEOUT, sink.close()).await.ok()?.ok()
}

async fn read(
    mut stream: impl Stream<Item = Result<Message, Error>> + Unpin,
    peer: PeerId,
    events: &mpsc::Sender<Event>,
) -> Option<()> {
    let share = Arc::new(Semaphore::new(MAX_UNPOLLED_PER_PEER));
    loop {
        match stream.next().await?.ok()? {
            // A message is a part of the read buffer, and would keep all of that.
            Message::Binary(bytes) => {
                let (bytes, arrived) = (Bytes::copy_from_slice(&bytes), Instant::now());
                let _share = share.clone().acquire_owned().await.ok()?;
                events.send(Event::Datagram { peer, bytes, arrived, _share }).await.ok()?;
            }
            Message::Text(_) => return None,
            _ => {}
        }
    }
}
