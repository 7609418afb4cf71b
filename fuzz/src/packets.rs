//! Datagrams, for a server or a client that has no real peer.
//!
//! The input is a *transcript*: datagrams, each after its length as a little-endian `u16`. A length whose low 11 bits are
//! zero ends a frame, and its high bits add to the time. Both ends are repeatable, so what one heard in a real game is a
//! good input.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use tradelane::{ChannelBinding, Hertz, PeerId, Status, Transport, TransportEvent};

use crate::circus::{Land, Ring, Visitor};
use crate::{as_variant, variant};

const FRAME: Duration = Hertz::new(60).interval();
const LENGTH_BITS: u32 = 11;
const MOST_FRAMES: usize = 200;
/// By then the client has joined, and has not yet acted.
const JOINING_FRAMES: usize = 10;
const UP: u8 = 0;
const DOWN: u8 = 1;

type Queue = Arc<Mutex<VecDeque<Vec<u8>>>>;

#[derive(Clone, Default)]
struct End {
    incoming: Queue,
    sent: Queue,
    polled: Option<Vec<u8>>,
}

impl Transport for End {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let peer = PeerId(1);
        if self.polled.replace(Vec::new()).is_none() {
            return Some(TransportEvent::Connected { peer, binding: ChannelBinding::from_serial(1), address: None });
        }
        let bytes = self.polled.insert(self.incoming.lock().unwrap().pop_front()?);
        Some(TransportEvent::Datagram { peer, bytes, waited: Duration::ZERO })
    }

    fn send(&mut self, _: PeerId, datagram: &[u8]) {
        assert!(datagram.len() <= tradelane::limits::MAX_DATAGRAM_BYTES);
        self.sent.lock().unwrap().push_back(datagram.into());
    }

    fn close(&mut self, _: PeerId) {}
}

/// What each frame of a real game heard, up and down.
fn play(land: Land, frames: usize) -> [Vec<Vec<u8>>; 2] {
    let (ends, mut heard) = ([End::default(), End::default()], [Vec::new(), Vec::new()]);
    let (mut ring, mut visitor) = (Ring::new(land, ends[0].clone()), Visitor::new(land, ends[1].clone()));
    for now in (0..frames as u32).map(|frame| FRAME * (frame + 1)) {
        for (way, heard) in heard.iter_mut().enumerate() {
            let datagrams = std::mem::take(&mut *ends[1 - way].sent.lock().unwrap());
            let items =
                datagrams.iter().flat_map(|datagram| [&(datagram.len() as u16).to_le_bytes()[..], datagram].concat());
            heard.push(items.chain([0, 0]).collect());
            *ends[way].incoming.lock().unwrap() = datagrams;
        }
        ring.frame(now);
        visitor.frame(now);
    }
    heard
}

fn run(mut transcript: &[u8], end: &End, mut frame: impl FnMut(Duration)) {
    let (mut now, mut frames) = (Duration::ZERO, 0);
    while let Some((head, rest)) = transcript.split_first_chunk().filter(|_| frames < MOST_FRAMES) {
        let (head, datagram) = (u16::from_le_bytes(*head), rest);
        let len = usize::from(head % (1 << LENGTH_BITS));
        transcript = datagram.get(len..).unwrap_or_default();
        if len > 0 {
            end.incoming.lock().unwrap().push_back(datagram[..len.min(datagram.len())].into());
        } else {
            (now, frames) = (now + FRAME * (1 + u32::from(head >> LENGTH_BITS).pow(2)), frames + 1);
            frame(now);
        }
    }
    frame(now + FRAME);
}

/// Returns whether the player is still in the game.
fn feed(way: u8, land: Land, transcript: &[u8]) -> bool {
    let end = End::default();
    if way == UP {
        let mut ring = Ring::new(land, end.clone());
        run(transcript, &end, |now| ring.frame(now));
        ring.server.players().len() == 1
    } else {
        let mut visitor = Visitor::new(land, end.clone());
        run(transcript, &end, |now| visitor.frame(now));
        matches!(visitor.client.status(), Status::Joined(_))
    }
}

fn joining(land: Land) -> &'static [Vec<u8>; 2] {
    static JOINING: LazyLock<[[Vec<u8>; 2]; 2]> = LazyLock::new(|| {
        [Land::Without, Land::With].map(|land| play(land, JOINING_FRAMES).map(|frames| frames.concat()))
    });
    &JOINING[land as usize]
}

fn feed_joined(way: u8, land: Land, transcript: &[u8]) -> bool {
    feed(way, land, &[&joining(land)[usize::from(way)], transcript].concat())
}

fn samples_joined(way: u8, land: Land) -> Vec<Vec<u8>> {
    let frames = &play(land, 100)[usize::from(way)];
    [25, 50, 100].map(|until| frames[JOINING_FRAMES..until].concat()).into()
}

pub fn feed_up(bytes: &[u8]) -> bool {
    feed_joined(UP, Land::Without, bytes)
}

pub fn samples_up() -> Vec<Vec<u8>> {
    samples_joined(UP, Land::Without)
}

pub fn feed_down(bytes: &[u8]) -> bool {
    feed_joined(DOWN, Land::Without, bytes)
}

pub fn samples_down() -> Vec<Vec<u8>> {
    samples_joined(DOWN, Land::Without)
}

pub fn feed_handshake(bytes: &[u8]) -> bool {
    let (way, transcript) = variant(bytes, 2);
    feed(way, Land::Without, transcript)
}

pub fn handshakes() -> Vec<Vec<u8>> {
    [UP, DOWN].map(|way| as_variant(way, &joining(Land::Without)[usize::from(way)])).into()
}

pub fn feed_world(bytes: &[u8]) -> bool {
    let (way, transcript) = variant(bytes, 2);
    feed_joined(way, Land::With, transcript)
}

pub fn worlds() -> Vec<Vec<u8>> {
    let of_way = |way| samples_joined(way, Land::With).into_iter().map(move |sample| as_variant(way, sample));
    [UP, DOWN].into_iter().flat_map(of_way).collect()
}
