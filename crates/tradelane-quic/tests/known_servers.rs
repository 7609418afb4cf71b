//! The file of pinned keys.

use tradelane_quic::{KnownServers, ServerAddress, Trust};

fn key(digit: char) -> Trust {
    Trust::Key(String::from(digit).repeat(64).parse().unwrap())
}

fn trust_in(text: impl AsRef<[u8]>, address: &str) -> Result<Trust, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    KnownServers(file.path().into()).trust(&address.parse().unwrap()).map_err(|error| error.to_string())
}

#[test]
fn pins_hold_whatever_ends_the_lines_or_the_file_is_refused() {
    let text = format!("# tradelane known servers 1\none:1#{}\n\ntwo:2#{}\n", "a".repeat(64), "b".repeat(64));
    for line_end in ["\n", "\r\n", "\r", "\u{85}", "\u{2028}"] {
        let text = format!("\u{feff}{}", text.replace('\n', line_end));
        let found = ["one:1", "two:2", "two:1"].map(|address| trust_in(&text, address));
        assert_eq!(found, [key('a'), key('b'), Trust::AnyKey].map(Ok), "{line_end:?}");
        let error = trust_in(text + "three:3", "one:1").unwrap_err();
        assert!(error.starts_with("line 5 of "), "{error}");
    }
    let utf_16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(trust_in(&utf_16, "one:1").unwrap_err().contains("UTF-8"));
    assert!(trust_in(&utf_16[2..], "one:1").is_err());
}

#[test]
fn a_pin_holds_however_its_address_is_spelled() {
    for (pinned, typed) in [("Host.example:7450", "host.example.:07450"), ("[::1]:7450", "[0:0:0:0:0:0:0:1]:7450")] {
        assert_eq!(trust_in(format!("{pinned}#{}", "a".repeat(64)), typed), Ok(key('a')), "{typed}");
    }
}

#[test]
fn a_new_pin_is_added_after_a_last_line_that_was_left_open() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("one:1#{}\r# mine", "a".repeat(64))).unwrap();
    let (known, [one, two]) =
        (KnownServers(file.path().into()), ["one:1", "two:2"].map(|text| text.parse::<ServerAddress>().unwrap()));
    known.pin(&two, "b".repeat(64).parse().unwrap()).unwrap();
    assert_eq!([one, two].map(|address| known.trust(&address).unwrap()), [key('a'), key('b')]);
}
