//! Creating a file atomically, and never in place of another.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// Who can read a new file on Unix.
#[derive(Clone, Copy)]
pub(crate) enum ReadableBy {
    Owner,
    /// Whoever the process's umask allows.
    Umask,
}

/// Makes a file and its folder, unless something is at the path, and returns whether it did. The file appears
/// atomically: if the disk is full or the process is killed, there is no file.
#[doc(alias = "atomic write")]
pub fn create_file(path: &Path, contents: &[u8]) -> io::Result<bool> {
    create_with(path, ReadableBy::Umask, |temp_file| temp_file.write_all(contents))
}

/// As [`create_file`], with `fill` writing the contents.
pub(crate) fn create_with<E: From<io::Error>>(
    path: &Path,
    #[cfg_attr(not(unix), expect(unused_variables))] readable_by: ReadableBy,
    fill: impl FnOnce(&mut NamedTempFile) -> Result<(), E>,
) -> Result<bool, E> {
    if path.try_exists()? {
        return Ok(false);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let builder = &mut tempfile::Builder::new();
    #[cfg(unix)]
    if let ReadableBy::Umask = readable_by {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut temp_file = builder.tempfile_in(folder)?;
    fill(&mut temp_file)?;
    temp_file.as_file().sync_all()?;
    match temp_file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        outcome => outcome.map_err(|failure| failure.error)?,
    };
    // This makes the new name last through a power failure. Windows and some file systems cannot sync a folder.
    std::fs::File::open(folder).and_then(|folder| folder.sync_all()).ok();
    Ok(true)
}
