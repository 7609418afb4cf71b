//! The worlds that a profile keeps.

use std::path::PathBuf;

use tradelane_sandbox::Profile;

pub const FIRST: &str = "World";
const MOST_CHARACTERS: usize = 32;

pub fn folder(profile: &Profile, name: &str) -> PathBuf {
    profile.0.join("worlds").join(name)
}

/// The names of the saved worlds, with the most recently played first.
pub fn list(profile: &Profile) -> Vec<String> {
    let entries = std::fs::read_dir(folder(profile, "")).into_iter().flatten().flatten();
    let saved = |entry: std::fs::DirEntry| {
        Some((entry.path().join("world.db").metadata().ok()?.modified().ok()?, entry.file_name().into_string().ok()?))
    };
    let mut worlds: Vec<_> = entries.filter_map(saved).collect();
    worlds.sort();
    worlds.into_iter().rev().map(|(_, name)| name).collect()
}

/// A world's name becomes a folder's name, so it must not be a path to anywhere else.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|one| one.is_alphanumeric() || " -_".contains(one));
    match is_plain && (1..=MOST_CHARACTERS).contains(&name.chars().count()) {
        true => Ok(()),
        false => Err(format!("a world's name has 1 to {MOST_CHARACTERS} letters, digits, spaces, - and _")),
    }
}
