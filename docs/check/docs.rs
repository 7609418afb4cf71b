//! The documentation's code is code that is compiled, its links lead somewhere, and it leaves no limit out.

use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(path)).unwrap().replace("\r\n", "\n")
}

fn files(folder: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let paths = root().join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| match path.is_dir() {
        true => files(path, extension),
        false => Vec::from_iter(path.extension().is_some_and(|own| own == extension).then_some(path)),
    };
    paths.flat_map(within).collect()
}

/// Each block of Rust, with the line that leads up to it.
fn code_in(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.match_indices("```rust\n").map(|(at, fence)| {
        (page[..at].trim_end().lines().last().unwrap(), page[at + fence.len()..].split("```").next().unwrap())
    })
}

#[test]
fn the_readmes_code_is_its_example() {
    let readme = read("README.md");
    assert_eq!(code_in(&readme).next().unwrap().1, read("crates/tradelane-quic/examples/moving_player.rs"));
}

#[test]
fn each_guides_code_is_the_whole_of_its_crate() {
    for (page, folder) in [("docs/guide.md", "guides/arena"), ("docs/bevy-guide.md", "guides/bevy")] {
        let (page, mut blocks) = (read(page), 0);
        for file in files(folder, "rs") {
            let name = file.strip_prefix(root().join(folder)).unwrap().to_str().unwrap().replace('\\', "/");
            let parts: Vec<_> = code_in(&page).filter(|(lead, _)| lead.ends_with(&format!("`{name}`:"))).collect();
            assert_eq!(Vec::from_iter(parts.iter().map(|(_, code)| *code)).join("\n"), read(&file), "{folder}/{name}");
            blocks += parts.len();
        }
        assert_eq!(code_in(&page).count(), blocks, "a block is of no file in {folder}");
    }
}

#[test]
fn every_fixed_limit_is_listed_and_named_by_a_test() {
    let (page, sources) = (read("docs/limits.md"), files("crates", "rs"));
    let tests_in = |path: &PathBuf| match path.components().any(|part| part.as_os_str() == "tests") {
        true => read(path),
        false => read(path).split_once("mod tests {").map_or(String::new(), |(_, tests)| tests.into()),
    };
    let tests: String = sources.iter().map(tests_in).collect();
    let limits = read("crates/tradelane/src/base/limits.rs") + &read("crates/tradelane-voxel/src/limits.rs");
    let names: Vec<_> = limits.lines().filter_map(|line| line.strip_prefix("pub const ")?.split(':').next()).collect();
    let is_missing = |name: &&&str| !page.contains(&format!("`{name}`")) || !tests.contains(**name);
    assert_eq!((Vec::from_iter(names.iter().filter(is_missing)), names.len() > 40), (Vec::new(), true));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in files("docs", "md").into_iter().chain([root().join("README.md")]) {
        let text = read(&page);
        let prose: String = text.split("```").step_by(2).collect();
        for link in
            prose.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let slug = |line: &str| {
                line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-").replace(['`', ',', '\''], "")
            };
            let has_anchor = || read(&target).lines().any(|line| line.starts_with('#') && slug(line) == anchor);
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{link} in {}", page.display());
        }
    }
}
