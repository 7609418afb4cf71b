//! Saves and recordings. Checksums would stop nearly every changed byte, so most variants go past them.

use ciborium::Value;
use tradelane_sandbox::fuzzing;
use tradelane_store::{Key, Records, Sqlite, Store};
use xxhash_rust::xxh3::xxh3_64;

use crate::{as_variant, variant};

const SAVES: [&[u8]; 2] = [
    include_bytes!("../../game/sandbox/tests/saves/version-1.db"),
    include_bytes!("../../game/sandbox/tests/saves/version-2.db"),
];
const RECORDING_START: &[u8] = b"tradelane recording 1\n";

/// Each follows its length, as a little-endian `u16`.
fn parts(mut bytes: &[u8]) -> Vec<&[u8]> {
    let next = || {
        let (len, rest) = bytes.split_first_chunk()?;
        let part;
        (part, bytes) = rest.split_at(rest.len().min(u16::from_le_bytes(*len).into()));
        Some(part)
    };
    std::iter::from_fn(next).collect()
}

fn joined(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let with_length = |part: &[u8]| [&u16::try_from(part.len()).unwrap().to_le_bytes(), part].concat();
    parts.into_iter().flat_map(|part| with_length(part.as_ref())).collect()
}

fn load(database: &[u8]) -> Option<Records> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.db");
    std::fs::write(&path, database).unwrap();
    Sqlite::open(&path).and_then(|mut store| store.load()).ok()
}

/// A whole file, or else its records as a kind, a name and a value each.
pub fn feed_save(bytes: &[u8]) -> bool {
    let records = match variant(bytes, 2) {
        (0, database) => load(database),
        (_, bytes) => {
            let text = String::from_utf8_lossy;
            let record = |&[kind, name, value]: &[_; 3]| (Key::new(&text(kind), text(name)), value.into());
            Some(Records(parts(bytes).as_chunks().0.iter().map(record).collect()))
        }
    };
    records.is_some_and(|records| fuzzing::host_save(&records).is_ok())
}

pub fn saves() -> Vec<Vec<u8>> {
    let variants = |file| {
        let Records(records) = load(file).unwrap();
        let fields = records.iter().flat_map(|(key, value)| [key.kind.as_bytes(), key.name.as_bytes(), value]);
        [as_variant(0, file), as_variant(1, joined(fields))]
    };
    SAVES.into_iter().flat_map(variants).collect()
}

fn sealed(body: &[u8]) -> Vec<u8> {
    let len = (body.len() as u32).to_le_bytes();
    let [of_len, of_body] = [&len, body].map(|bytes| (xxh3_64(bytes) as u32).to_le_bytes());
    [&len, &of_len, &of_body, body].concat()
}

/// A whole file, or else the bodies of its blocks.
pub fn feed_recording(bytes: &[u8]) -> bool {
    match variant(bytes, 2) {
        (0, file) => fuzzing::replay(file).is_ok(),
        (_, bodies) => {
            let blocks = parts(bodies).into_iter().flat_map(sealed);
            fuzzing::replay(&Vec::from_iter(RECORDING_START.iter().copied().chain(blocks))).is_ok()
        }
    }
}

/// Without its digests, a replay goes on after a change.
fn unchecked_bodies(file: &[u8]) -> Vec<Vec<u8>> {
    let (mut rest, mut bodies) = (&file[RECORDING_START.len()..], Vec::new());
    while let Some(mut blocks) = rest.get(12..) {
        let mut step = ciborium::from_reader::<Value, _>(&mut blocks).unwrap().into_map().unwrap();
        step.retain(|(key, _)| key.as_text() != Some("d"));
        ciborium::into_writer(&Value::Map(step), bodies.push_mut(Vec::new())).unwrap();
        rest = blocks;
    }
    bodies
}

pub fn recordings() -> Vec<Vec<u8>> {
    let files = fuzzing::record_a_short_game(tempfile::tempdir().unwrap().path());
    let unchecked = files.iter().map(|file| as_variant(1, joined(unchecked_bodies(file))));
    unchecked.chain([as_variant(0, &files[1])]).collect()
}
