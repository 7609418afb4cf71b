//! The file format: a line with the format's name and version, and then a block for each step.
//!
//! ```text
//! block   length, checksum of the length, checksum of the body, body
//! ```
//!
//! The length and the checksums are little-endian `u32`, and a checksum is the low bits of XXH3.

use std::io::{self, BufRead, Read, Write};

use xxhash_rust::xxh3::xxh3_64;

use crate::error::RecordingError;

const MAGIC: &str = "tradelane recording ";
const VERSION: u32 = 1;

pub(crate) fn write_file_header(out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{MAGIC}{VERSION}")
}

pub(crate) fn read_file_header(input: &mut dyn BufRead) -> Result<(), RecordingError> {
    let mut line = Vec::new();
    input.take(MAGIC.len() as u64 + 11).read_until(b'\n', &mut line)?;
    let version =
        str::from_utf8(&line).ok().and_then(|line| line.strip_prefix(MAGIC)?.strip_suffix('\n')?.parse().ok());
    match version {
        Some(VERSION) => Ok(()),
        None | Some(0) => Err(RecordingError::NotARecording),
        Some(newer) => Err(RecordingError::Newer(newer)),
    }
}

/// The length has a checksum of its own, so that a damaged length is not taken for the end of the file.
fn block_header(len: u32, body: &[u8]) -> [[u8; 4]; 3] {
    let checksum = |bytes: &[u8]| xxh3_64(bytes) as u32;
    [len, checksum(&len.to_le_bytes()), checksum(body)].map(u32::to_le_bytes)
}

pub(crate) fn write(out: &mut dyn Write, body: &[u8]) -> io::Result<()> {
    let len = u32::try_from(body.len()).map_err(|_| io::Error::other("a step is at most 4 GiB"))?;
    out.write_all(&[block_header(len, body).as_flattened(), body].concat())?;
    out.flush()
}

pub(crate) enum Block {
    Complete(Vec<u8>),
    /// The file ends before the block.
    EndOfFile,
    /// The file ends within the block.
    Truncated,
    Damaged,
}

pub(crate) fn read(input: &mut dyn BufRead) -> io::Result<Block> {
    // The buffer grows as bytes are read, so that a false length cannot cause a huge allocation.
    let mut read_up_to = |len: u32| {
        let mut bytes = Vec::new();
        input.take(len.into()).read_to_end(&mut bytes).map(|_| bytes)
    };
    let found = match read_up_to(12)?.as_chunks() {
        ([], []) => return Ok(Block::EndOfFile),
        (&[len, of_len, of_body], _) => [len, of_len, of_body],
        _ => return Ok(Block::Truncated),
    };
    let len = u32::from_le_bytes(found[0]);
    if found[1] != block_header(len, &[])[1] {
        return Ok(Block::Damaged);
    }
    Ok(match read_up_to(len)? {
        body if body.len() < len as usize => Block::Truncated,
        body if found == block_header(len, &body) => Block::Complete(body),
        _ => Block::Damaged,
    })
}
