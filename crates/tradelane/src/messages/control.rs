//! The datagrams that open and close a connection, outside any channel. Their first bit is set.
//!
//! `Hello` and `WrongVersion` keep their first three bytes in every version, so any two versions can report a mismatch.

use super::reason::Ending;
use crate::codec::{BitReader, BitWriter, Malformed};
use crate::schema::{read_plain, write_plain};

/// The version of the wire format. A server refuses a client that has another.
pub const PROTOCOL_VERSION: u16 = 9;

const HELLO: u64 = 1;
const WRONG_VERSION: u64 = 3;
const CLOSE: u64 = 5;
const CLOSED: u64 = 7;
const FLUSHING: u64 = 9;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Control {
    /// With the client's version, and the digest of any tables that it has from its last connection.
    Hello(u16, Option<u64>),
    /// With the server's version.
    WrongVersion(u16),
    /// The sender is about to close. It is delivering its last messages, and takes and acks no more.
    Flushing,
    Close(Ending),
    /// Answers `Close` and `WrongVersion`.
    Closed,
}

impl Control {
    /// `None` for a data packet.
    pub fn decode(datagram: &[u8]) -> Result<Option<Self>, Malformed> {
        let mut input = BitReader::new(datagram);
        Ok(Some(match input.read(8)? {
            first if first & 1 == 0 => return Ok(None),
            HELLO => Self::Hello(input.read(16)? as u16, datagram[3..].try_into().ok().map(u64::from_le_bytes)),
            WRONG_VERSION => Self::WrongVersion(input.read(16)? as u16),
            CLOSE => Self::Close(read_plain(&mut input)?),
            CLOSED => Self::Closed,
            FLUSHING => Self::Flushing,
            _ => return Err(Malformed::OutOfRange("a datagram's kind")),
        }))
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = BitWriter::default();
        match self {
            Self::Hello(version, digest) => {
                out.write(HELLO | u64::from(*version) << 8, 24);
                digest.iter().flat_map(|digest| digest.to_le_bytes()).for_each(|byte| out.write(byte.into(), 8));
            }
            Self::WrongVersion(version) => out.write(WRONG_VERSION | u64::from(*version) << 8, 24),
            Self::Close(ending) => {
                out.write(CLOSE, 8);
                write_plain(&ending.clone().clipped(), &mut out).expect("a clipped reason is small");
            }
            Self::Closed => out.write(CLOSED, 8),
            Self::Flushing => out.write(FLUSHING, 8),
        }
        out.finish().to_vec()
    }
}
