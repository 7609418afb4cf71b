//! Key files.

use super::*;

#[test]
fn a_key_is_made_once_and_a_file_that_is_not_one_is_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("profile/player.key");
    assert_eq!([[1, 2], [3, 4]].map(|fresh| read_or_make_key(&path, "player", &fresh).unwrap()), [[1, 2]; 2]);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "tradelane player key 1\n0102\n");
    assert!(
        read_or_make_key(&path, "server", &[5]).unwrap_err().to_string().contains("is not `tradelane server key 1`")
    );
    assert_eq!(read_or_make_key(&path, "player", &[6]).unwrap(), [1, 2]);
}

#[test]
fn a_key_file_reads_the_same_from_any_editor() {
    let (_folder, path) = place();
    let read = |text: &str| {
        std::fs::write(&path, text).unwrap();
        read_or_make_key(&path, "player", &[]).ok()
    };
    for text in [
        "\u{feff}tradelane player key 1\r\n01AB\r\n",
        "tradelane player key 1\r01ab\r",
        "\n  tradelane player key 1 \n\n01\nab",
    ] {
        assert_eq!(read(text), Some(vec![1, 0xab]), "{text:?}");
    }
    assert_eq!(["tradelane player key 101ab", "tradelane player key 1\n01a", ""].map(read), [None, None, None]);
}
