//! Feeds each decoder arbitrary bytes, in the setting that it runs in. None may panic, hang or use unbounded memory.

mod chunks;
mod circus;
mod files;
mod packets;
mod text;

use tradelane_web::fuzzing as web;

/// One kind of input.
pub struct Decoder {
    /// What it is called on the command line, and its folder of findings.
    pub name: &'static str,
    /// Returns whether all of the input was taken as good.
    pub feed: fn(&[u8]) -> bool,
    /// Good inputs, to start from.
    pub samples: fn() -> Vec<Vec<u8>>,
}

/// All of them.
pub const DECODERS: [Decoder; 12] = [
    Decoder { name: "packets_up", feed: packets::feed_up, samples: packets::samples_up },
    Decoder { name: "packets_down", feed: packets::feed_down, samples: packets::samples_down },
    Decoder { name: "handshake", feed: packets::feed_handshake, samples: packets::handshakes },
    Decoder { name: "world", feed: packets::feed_world, samples: packets::worlds },
    Decoder { name: "chunks", feed: chunks::feed, samples: chunks::samples },
    Decoder { name: "commands", feed: text::feed_command, samples: text::commands },
    Decoder { name: "saves", feed: files::feed_save, samples: files::saves },
    Decoder { name: "recordings", feed: files::feed_recording, samples: files::recordings },
    Decoder { name: "netem_words", feed: text::feed_words, samples: text::words },
    Decoder { name: "text_files", feed: text::feed_file, samples: text::files },
    Decoder { name: "http3", feed: web::feed_http3, samples: || vec![web::http3_request()] },
    Decoder { name: "websocket", feed: web::feed_tcp, samples: || vec![web::websocket_conversation()] },
];

/// The first byte picks one of so many variants of a decoder.
fn variant(bytes: &[u8], count: u8) -> (u8, &[u8]) {
    bytes.split_first().map_or((0, bytes), |(first, rest)| (first % count, rest))
}

fn as_variant(variant: u8, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&[variant], bytes.as_ref()].concat()
}
