//! What stops it before a window opens.

use std::process::Command;

fn error_of(display: Option<&str>, flags: &[&str]) -> String {
    let (mut play, folder) = (Command::new(env!("CARGO_BIN_EXE_tradelane-play")), tempfile::tempdir().unwrap());
    play.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").envs(display.map(|display| ("DISPLAY", display)));
    let output = play.arg("--profile").arg(folder.path()).args(flags).output().unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{output:?}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn without_a_display_it_says_so_and_points_to_serve() {
    for display in [None, Some(""), Some("no display")] {
        let error = error_of(display, &["--host"]);
        assert!(
            error.contains("display") && error.contains("tradelane-sandbox serve") && !error.contains("panicked"),
            "{error}"
        );
    }
}

#[test]
fn a_wrong_flag_names_what_is_allowed() {
    for (flags, allowed) in [
        (&["--name", "../Ada"][..], "letters"),
        (&["--size", "640"], "such as 1280x720"),
        (&["--join", "a b:c"], "HOST:PORT"),
        (&["--link", "slow"], "lossy"),
        (&["--join", "localhost", "--host"], "cannot be used with"),
    ] {
        assert!(error_of(None, flags).contains(allowed), "{flags:?}: {}", error_of(None, flags));
    }
}
