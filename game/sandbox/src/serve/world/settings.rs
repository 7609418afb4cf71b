//! The settings that are the game's own.

use std::time::Duration;

use bevy_ecs::resource::Resource;
use clap::ArgAction;
use serde::{Deserialize, Serialize};
use tradelane_host::parse;
use tradelane_kit::Gait;
use tradelane_voxel::ViewDistance;

/// The gameplay settings that a host can choose.
#[derive(clap::Args, Resource, Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    /// Decides the land of a new world, and is 0 unless it is set or the world is a further star system. It cannot be changed afterwards
    #[arg(long, value_name = "N", value_parser = seed)]
    pub seed: Option<u64>,
    /// The furthest that a player may see, from 1 to 32 chunks of 32 m
    #[arg(long, value_name = "CHUNKS", default_value = "8")]
    pub max_view: ViewDistance,
    /// With this many players in a town, newcomers start in the next, 4 km away. From 1 to 4000
    #[arg(long, value_name = "N", default_value = "16", value_parser = parse::players)]
    pub town_size: u16,
    /// Whether players can hurt each other
    #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set)]
    pub pvp: bool,
    /// How long a character stays in the world once its connection is found to be lost. With 0s it leaves at once
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse::duration)]
    pub linger: Duration,
    /// How long dropped items lie before they are destroyed
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse::duration)]
    pub loot_lifetime: Duration,
    /// No setting changes it. Tests do, to see that clients follow the server's.
    #[arg(skip)]
    #[serde(skip)]
    pub gait: Gait,
}

impl Default for Rules {
    fn default() -> Self {
        tradelane_host::defaults()
    }
}

fn seed(text: &str) -> Result<u64, &'static str> {
    text.trim().parse().map_err(|_| "write a whole number from 0")
}

#[cfg(test)]
mod tests {
    use tradelane_host::{HostSettings, Settings};

    use super::*;

    #[test]
    fn a_file_of_version_1_reads_as_it_did() {
        let Settings::<Rules> { host, game, .. } =
            Settings::parse(include_str!("../../../tests/saves/version-1/config.toml")).unwrap();
        let HostSettings { listen, http, max_players, upstream, autosave, word_list, .. } = host;
        assert_eq!((listen, http.0), ("127.0.0.1:7000".parse().ok(), "127.0.0.1:0".parse().ok()));
        assert_eq!((max_players, upstream.0, autosave.as_secs()), (40, "10mbit".parse().ok(), 30));
        assert_eq!(word_list, Some("words.txt".into()));
        let [linger, loot_lifetime] = [5, 3600].map(Duration::from_secs);
        let (max_view, gait) = (ViewDistance::new(4), Gait::default());
        assert_eq!(game, Rules { seed: Some(5), max_view, town_size: 12, pvp: false, linger, loot_lifetime, gait });
    }

    #[test]
    fn a_wrong_key_or_value_names_its_line_and_what_is_allowed() {
        for (line, allowed) in [
            ("max_player = 8", "max_players, max_per_address"),
            ("max_players = 0", "from 1 to 4000"),
            ("max_view = 1.5", "from 1 to 32"),
            ("autosave = 60", "such as 30s"),
            ("autosave = \"0s\"", "at least 50ms"),
            ("upstream = \"fast\"", "such as 512kbit"),
            ("listen = 7450", "such as 127.0.0.1:7450"),
            ("http = true", "such as 127.0.0.1:7451"),
            ("town_size = 0", "from 1 to 4000"),
            ("pvp = \"no\"", "true, false"),
            ("log_format = \"xml\"", "text, json"),
            ("seed = -1", "from 0"),
            ("version = 2", "reads version 1"),
            ("linger = 60s", "quoted"),
        ] {
            let error =
                Settings::<Rules>::parse(&format!("\u{feff}# Zoë's\r\n\r\n{line}\r\n")).unwrap_err().to_string();
            let key = line.split(' ').next().unwrap();
            assert!(error.starts_with(&format!("line 3, `{key}`: ")) && error.contains(allowed), "{error}");
        }
    }
}
