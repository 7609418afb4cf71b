//! Persistence: atomic saves, and files for private keys. The crate starts no thread.
//!
//! A save is a set of records, each with a kind and a name. A game takes a [`Snapshot`] of one tick, which only moves
//! values in, and has a [`Save`] write the snapshot on another thread. Values are serialized by serde with their field
//! names, so a game can reorder or remove fields, and add any that have `#[serde(default)]`. For other changes, the
//! game's [`Format`] has migrations.
//!
//! ```
//! use tradelane_store::{Format, Save, Snapshot, Sqlite};
//!
//! #[derive(serde::Serialize, serde::Deserialize, PartialEq, Debug)]
//! struct Player {
//!     coins: u32,
//! }
//!
//! const FORMAT: Format = Format { game: "coins", migrations: &[] };
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("world.db");
//!
//! let (mut save, _) = Save::open(Sqlite::open_or_create(&path)?, &FORMAT)?;
//! let mut snapshot = Snapshot::default();
//! snapshot.put("player", "Ada", Player { coins: 3 });
//! save.write(snapshot)?;
//! drop(save);
//!
//! let (_, records) = Save::open(Sqlite::open(&path)?, &FORMAT)?;
//! assert_eq!(records.get("player", "Ada")?, Some(Player { coins: 3 }));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "bevy")]
mod entities;
mod error;
mod files;
mod key_file;
mod reader;
mod records;
mod save;
mod snapshot;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;

#[cfg(feature = "bevy")]
pub use entities::{Persistence, Persistent, including_disabled};
pub use error::StoreError;
pub use files::create_file;
pub use key_file::{KeyFileError, read_or_make_key};
pub use reader::Reader;
pub use records::{Key, Records};
pub use save::{Format, Migration, Save};
pub use snapshot::Snapshot;
#[cfg(feature = "sqlite")]
pub use sqlite::Sqlite;
pub use store::{Change, Store};
