//! The folder to serve: the page, the game, its assets, and a compressed copy of each.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::compile::Game;

/// Lists the files of a build, so that the next build replaces those and no others.
const LIST_FILE: &str = ".tradelane-web";
/// At 10, Brotli saves a tenth more and takes twenty times as long.
const BROTLI_QUALITY: u32 = 9;
const BROTLI_WINDOW_BITS: u32 = 24;

/// A build that is under way. Nothing in the output folder changes until it has worked.
pub struct Site {
    draft: TempDir,
    out: PathBuf,
    page: Option<Vec<u8>>,
}

pub fn server_url(text: &str) -> Result<String, &'static str> {
    let (text, is_plain) = (text.trim(), |letter: char| letter.is_alphanumeric() || "-._~:/[]%".contains(letter));
    let is_url = ["http://", "https://"].iter().any(|scheme| text.starts_with(scheme)) && text.chars().all(is_plain);
    is_url.then(|| text.into()).ok_or("write the server's address with its scheme, such as https://game.example")
}

/// The paths of a folder's files, from that folder.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> = WalkDir::new(folder).follow_links(true).into_iter().collect::<Result<_, _>>()?;
    entries
        .iter()
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| Ok(entry.path().strip_prefix(folder)?.into()))
        .collect()
}

fn is_within(path: &Path, folder: &Path) -> bool {
    std::path::absolute(path).is_ok_and(|path| std::path::absolute(folder).is_ok_and(|folder| path.starts_with(folder)))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let copied = fs::create_dir_all(to.with_file_name("")).and_then(|()| fs::copy(from, to));
    copied.map(drop).with_context(|| format!("cannot copy {}", from.display()))
}

/// Writes a file's two compressed copies, where they are smaller. Returns the bytes that are sent for it, with Brotli and with gzip.
fn compress(path: &Path) -> Result<[usize; 2]> {
    let bytes = fs::read(path)?;
    let (brotli, gzip) = std::thread::scope(|scope| {
        let gzip = scope.spawn(|| {
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
            gzip.write_all(&bytes).and_then(|()| gzip.finish())
        });
        let mut brotli = brotli::CompressorWriter::new(Vec::new(), 1 << 16, BROTLI_QUALITY, BROTLI_WINDOW_BITS);
        (brotli.write_all(&bytes).map(|()| brotli.into_inner()), gzip.join().expect("compressing does not panic"))
    });
    let copies = [("br", brotli?), ("gz", gzip?)];
    for (extension, copy) in copies.iter().filter(|(_, copy)| copy.len() < bytes.len()) {
        fs::write(path.with_added_extension(extension), copy)?;
    }
    Ok(copies.map(|(_, copy)| copy.len().min(bytes.len())))
}

impl Site {
    /// Fails now, before the long part, if the page or the folder will not do.
    pub fn begin(out: &Path, page: Option<&Path>) -> Result<Self> {
        let is_output = |path: &Path| is_within(path, out) && out.join(LIST_FILE).exists();
        ensure!(
            !page.is_some_and(is_output),
            "each build replaces the page in {}: keep yours in another folder",
            out.display()
        );
        let page =
            page.map(|path| fs::read(path).with_context(|| format!("cannot read {}", path.display()))).transpose()?;
        ensure!(
            page.as_ref().is_none_or(|page| String::from_utf8_lossy(page).contains("loader.js")),
            "the page must be UTF-8, and start the game with <script type=\"module\" src=\"loader.js\"></script>"
        );
        let is_empty =
            !out.exists() || out.read_dir().with_context(|| format!("cannot use {}", out.display()))?.next().is_none();
        ensure!(
            is_empty || out.join(LIST_FILE).exists(),
            "{} has files that no build wrote: name another folder with --out",
            out.display()
        );
        Ok(Self { draft: tempfile::tempdir()?, out: out.into(), page })
    }

    pub fn folder(&self) -> &Path {
        self.draft.path()
    }

    /// Adds the rest to what wasm-bindgen wrote, and puts it all in place. Returns the size of the download, with Brotli and with gzip.
    pub fn finish(self, game: &Game, server: Option<&str>) -> Result<[usize; 2]> {
        let (draft, assets) = (self.folder(), game.package_folder.join("assets"));
        ensure!(!is_within(&self.out, &assets), "--out is within assets, which each build copies: name another folder");
        let wasm_bytes = draft.join("game_bg.wasm").metadata()?.len();
        let start = format!("\nawait start({wasm_bytes}, \"{}\");\n", server.unwrap_or_default());
        fs::write(draft.join("loader.js"), include_str!("loader.js").to_owned() + &start)?;
        let plain_page = || include_str!("index.html").replace("GAME", &game.name).into();
        fs::write(draft.join("index.html"), self.page.clone().unwrap_or_else(plain_page))?;
        for file in if assets.is_dir() { files_in(&assets)? } else { Vec::new() } {
            copy(&assets.join(&file), &draft.join("assets").join(file))?;
        }
        let mut download = [0; 2];
        // People edit the page by hand, and a compressed copy would hide that.
        for file in files_in(draft)?.iter().filter(|file| !file.ends_with("index.html")) {
            download = compress(&draft.join(file)).map(|[brotli, gzip]| [download[0] + brotli, download[1] + gzip])?;
        }
        self.replace_output().with_context(|| format!("cannot write {}", self.out.display())).map(|()| download)
    }

    fn replace_output(&self) -> Result<()> {
        let (files, list) = (files_in(self.folder())?, self.out.join(LIST_FILE));
        let earlier = fs::read_to_string(&list).unwrap_or_default();
        let is_relative = |file: &&Path| file.components().all(|part| matches!(part, std::path::Component::Normal(_)));
        earlier.lines().map(Path::new).filter(is_relative).for_each(|file| _ = fs::remove_file(self.out.join(file)));
        fs::create_dir_all(&self.out)?;
        fs::write(list, String::from_iter(files.iter().map(|file| format!("{}\n", file.display()))))?;
        files.iter().try_for_each(|file| copy(&self.folder().join(file), &self.out.join(file)))
    }
}
