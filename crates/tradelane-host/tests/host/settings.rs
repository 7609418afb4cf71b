//! A game's own settings.

use super::*;

#[test]
fn the_template_shows_the_defaults_and_reads_the_same_from_any_editor() {
    let folder = tempfile::tempdir().unwrap();
    drop(Host::<Counter>::open(&Settings::default(), Some(folder.path()), None).unwrap());
    let template = std::fs::read_to_string(folder.path().join("config.toml")).unwrap();
    assert!(
        template.contains("\n[game]\n\n# How fast.\n#top_speed = 5\n") && template.contains("COUNTER_MAX_PLAYERS"),
        "{template}"
    );
    let opened = template.replace("\n#", "\n").replace("\n ", "\n# ");
    for text in [template, opened.clone(), format!("\u{feff}{}", opened.replace('\n', "\r\n"))] {
        let Settings::<Rules> { host, game, .. } = Settings::parse(&text).unwrap();
        assert_eq!((host, game), (defaults(), defaults()));
    }
}

#[test]
fn a_key_counts_on_either_side_of_the_games_heading_but_only_once() {
    let text = "top_speed = 9\n[game]\nfriendly_fire = true\nmaps = [\"moon\", \"-x\"]\nmax_players = \"3\"\n";
    let Settings::<Rules> { host, game, .. } = Settings::parse(text).unwrap();
    assert_eq!(
        (host.max_players, game),
        (3, Rules { top_speed: 9, friendly_fire: true, maps: vec!["moon".into(), "-x".into()] })
    );
    let error = Settings::<Rules>::parse(&format!("{text}top_speed = 1")).unwrap_err().to_string();
    assert!(error.contains("`top_speed`") && error.ends_with("it is set twice: keep one"), "{error}");
}

#[test]
fn a_value_is_never_read_as_another() {
    let parse = |text| Settings::<Rules>::parse(text).map(|settings| settings.game).map_err(|error| error.to_string());
    assert_eq!(
        parse("maps = 2.50\ntop_speed = 1_0").map(|game| (game.maps, game.top_speed)),
        Ok((vec!["2.50".into()], 10))
    );
    assert!(parse("maps = []").unwrap_err().ends_with("cannot be empty"));
    assert!(parse("listen = 127.0.0.1:7450").unwrap_err().ends_with("in quotes"));
}

#[test]
fn an_error_does_not_repeat_a_password() {
    let url = "postgres://ada:hunter2@db.example/game";
    for text in [
        format!("database = {url}"),
        format!("database = \"{url}"),
        format!("database = “{url}”"),
        format!("database: \"{url}\""),
        format!("databse = \"{url}\""),
        format!("database = \"{url}\"\ndatabase = \"{url}\""),
        format!("database = [\"{url}\", \"{url}\"]"),
    ] {
        let error = format!("{:#}", Settings::<Rules>::parse(&text).unwrap_err());
        assert!(error.starts_with("line ") && error.contains("`datab") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_web_root_that_holds_the_world_or_a_key_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (root, key) = (folder.path().display(), folder.path().join("key.pem"));
    std::fs::write(&key, "").unwrap();
    let tls = format!("tls_certificate = 'chain.pem'\ntls_key = '{}'", key.display());
    for (more, world) in [("", Some(folder.path().join("world"))), (&tls, None)] {
        let settings = Settings::parse(&format!("web = '127.0.0.1:0'\nweb_root = '{root}'\n{more}")).unwrap();
        let mut host = Host::<Counter>::open(&settings, world.as_deref(), None).unwrap();
        let error = host.listen(Some(([127, 0, 0, 1], 0).into())).err().unwrap().to_string();
        assert!(error.contains("would be public"), "{error}");
    }
}
