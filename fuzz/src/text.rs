//! What people type: commands, netem words, addresses and settings files.

use std::cell::RefCell;
use std::time::Duration;

use tradelane::{Bandwidth, Printable, Time};
use tradelane_kit::{Caller, Filter, WordList};
use tradelane_quic::{KnownServers, ServerAddress};
use tradelane_sandbox::fuzzing::{self, Table};
use tradelane_sim::{Link, Pipe};

use crate::{as_variant, variant};

/// A world takes long to make, so one serves this many lines.
const LINES_PER_WORLD: u32 = 1000;

fn is_printable(text: &str) -> bool {
    text.split('\n').all(|line| Printable(line).to_string() == line)
}

pub fn feed_command(bytes: &[u8]) -> bool {
    thread_local!(static TABLE: RefCell<Option<(Table, u32)>> = const { RefCell::new(None) });
    TABLE.with_borrow_mut(|slot| {
        slot.take_if(|(table, lines)| *lines == LINES_PER_WORLD || !table.has_player());
        let (table, lines) = slot.get_or_insert_with(|| (Table::seated(), 0));
        *lines += 1;
        let reply = table.type_line(&String::from_utf8_lossy(bytes));
        assert!(is_printable(&reply.to_string()), "{reply:?}");
        reply.voice == tradelane_kit::Voice::Reply
    })
}

pub fn commands() -> Vec<Vec<u8>> {
    let lines = "help|help give|players|say hello there|whisper Ada \"so it is\"|/give Ada book 3|time 7.5|ghost Ada|\
                 teleport Ada 1.5 -2e1 3|mute Ada|unmute Ada|allow add Bea|allow off|op Ada give|deop Ada|ban|save";
    lines.split('|').map(Vec::from).collect()
}

pub fn feed_words(bytes: &[u8]) -> bool {
    let link = match String::from_utf8_lossy(bytes).parse::<Link>() {
        Ok(link) => link,
        Err(error) => {
            assert!(is_printable(&error.to_string()));
            return false;
        }
    };
    let mut pipe = Pipe::new(link, 1);
    for now in (0..50).map(|step| Time::from(Duration::from_millis(step * 7))) {
        pipe.push(now, &[0; 100]);
        std::iter::from_fn(|| pipe.pop(now)).for_each(|(arrival, _)| assert!(arrival <= now));
    }
    true
}

pub fn words() -> Vec<Vec<u8>> {
    let rough = "delay 100ms 20ms distribution normal loss 0.3% 25% duplicate 1% corrupt 0.1% reorder 25% 50%";
    ["lossy", "clean rate 256kbit limit 100", "delay 1.5s 200us 10% loss 50%", rough].map(Vec::from).into()
}

/// An error is shown on a terminal.
fn is_good<T, E: ToString>(outcome: Result<T, E>) -> bool {
    outcome.inspect_err(|error| assert!(is_printable(&error.to_string()), "{:?}", error.to_string())).is_ok()
}

pub fn feed_file(bytes: &[u8]) -> bool {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    let (kind, bytes) = variant(bytes, 6);
    let text = String::from_utf8_lossy(bytes);
    let in_file = || {
        let path = FOLDER.with(|folder| folder.path().join("file"));
        std::fs::write(&path, bytes).map(|()| path).unwrap()
    };
    match kind {
        0 => is_good(fuzzing::read_config(&text)),
        1 => is_good(text.parse::<WordList>().map(|words| words.filter(&Caller::console(), &text))),
        2 => is_good(
            text.parse::<ServerAddress>().inspect(|one| assert_eq!(one.to_string().parse().ok().as_ref(), Some(one))),
        ),
        3 => is_good(text.parse::<Bandwidth>()),
        4 => is_good(KnownServers(in_file()).trust(&"localhost:1".parse().unwrap())),
        _ => is_good(tradelane_store::read_or_make_key(&in_file(), "player", &[])),
    }
}

pub fn files() -> Vec<Vec<u8>> {
    let key = "ab".repeat(32);
    let config = include_str!("../../game/sandbox/tests/saves/version-1/config.toml")
        .lines()
        .filter(|line| line.contains(" = "));
    let texts = [
        config.map(|line| format!("{}\n", line.trim_start_matches('#'))).collect(),
        "# Rude\r\ndrat\nZoë\n".into(),
        format!("[::1]:7450#{key}"),
        "1.5mbit".into(),
        format!("localhost:1#{key}\n127.0.0.1:2#{key}\n"),
        format!("tradelane player key 1\n{key}\n"),
    ];
    (0..).zip(texts).map(|(kind, text): (_, String)| as_variant(kind, text)).collect()
}
