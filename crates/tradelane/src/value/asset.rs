//! Names that cross the wire once, and as small numbers after that.

use std::collections::HashMap;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use super::Replicate;
use super::capture::{Capture, ValueError};
use super::options::Options;
use super::restore::Restore;
use super::shaping::Shaping;
use crate::base::{MAX_ASSETS, MAX_NAME_BYTES};
use crate::codec::{Kind, Malformed, Shape, push_text};

/// The name of a model, sound, item type or the like.
///
/// A client is told a name once, when it is first sent a value that has it, and shows an entity only when it knows all of
/// its names. So a name is as secret as the fields that hold it, unless it is given to
/// [`Protocol::asset`](crate::Protocol::asset) or is in a type's default. A client can send only names that it has been told.
/// The table never shrinks, so it is no place for free text.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AssetName(Arc<str>);

impl Deref for AssetName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for AssetName {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<String> for AssetName {
    fn from(name: String) -> Self {
        Self(name.into())
    }
}

impl PartialEq<&str> for AssetName {
    fn eq(&self, name: &&str) -> bool {
        *self.0 == **name
    }
}

impl fmt::Debug for AssetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for AssetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Who is told a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AssetScope {
    /// Every client, as the name is part of the protocol. Its id counts down from -1, and is the same everywhere.
    Public,
    /// Only clients that are sent a value with the name. Its id counts up from 1, and the server and each client have their own.
    Private,
}

/// The empty name has the id 0.
#[derive(Default)]
pub(crate) struct AssetTable {
    public: Vec<AssetName>,
    private: Vec<AssetName>,
    /// A name that was made public after its first use has two ids. This map has the public one.
    ids: HashMap<AssetName, i64>,
}

impl AssetTable {
    pub fn public(&self) -> &[AssetName] {
        &self.public
    }

    pub fn newest_private(&self) -> usize {
        self.private.len()
    }

    pub fn name(&self, id: i64) -> Option<&AssetName> {
        static EMPTY: LazyLock<AssetName> = LazyLock::new(AssetName::default);
        let names = if id < 0 { &self.public } else { &self.private };
        (id.unsigned_abs() as usize).checked_sub(1).map_or(Some(&EMPTY), |place| names.get(place))
    }

    fn id(&self, name: &AssetName) -> Option<i64> {
        if name.is_empty() { Some(0) } else { self.ids.get(name).copied() }
    }

    /// On the server: the name's id, which is the next one if it is new. `field` is for the error.
    pub fn intern(&mut self, name: &AssetName, scope: AssetScope, field: &'static str) -> Result<i64, ValueError> {
        match self.id(name) {
            Some(id) if id <= 0 || scope == AssetScope::Private => Ok(id),
            _ if name.len() > MAX_NAME_BYTES => Err(ValueError::AssetNameTooLong { field }),
            None if self.ids.len() == MAX_ASSETS => Err(ValueError::TooManyAssets),
            _ => Ok(self.add(name.clone(), scope)),
        }
    }

    /// On a client: takes the next name from the server.
    pub fn learn(&mut self, name: AssetName, scope: AssetScope) -> Result<(), Malformed> {
        if name.len() > MAX_NAME_BYTES || self.add(name, scope).unsigned_abs() > MAX_ASSETS as u64 {
            return Err(Malformed::TooLarge("an asset name, or their table,"));
        }
        Ok(())
    }

    fn add(&mut self, name: AssetName, scope: AssetScope) -> i64 {
        let (names, sign) = if scope == AssetScope::Public { (&mut self.public, -1) } else { (&mut self.private, 1) };
        names.push(name.clone());
        let id = sign * names.len() as i64;
        self.ids.entry(name).and_modify(|other| *other = id.min(*other)).or_insert(id);
        id
    }
}

/// How a capture turns an asset name into words.
pub(crate) enum AssetAccess<'a> {
    /// Writes the name's id, and adds a new name to the table. Only the server can do this.
    Growing(&'a mut AssetTable, AssetScope),
    /// Writes the name's id. A name that is not in the table is an error.
    Fixed(&'a AssetTable),
    /// Writes the name's text, for sorting map keys.
    AsText,
}

impl Replicate for AssetName {
    fn shape(_: &Options, _: &mut Shaping) -> Shape {
        Shape::new(Kind::Asset)
    }

    fn capture(&self, _: &Options, out: &mut Capture) {
        let id = match &mut out.assets {
            AssetAccess::Growing(table, scope) => table.intern(self, *scope, out.field),
            AssetAccess::Fixed(table) => table.id(self).ok_or_else(|| ValueError::UnknownAsset(self.to_string())),
            AssetAccess::AsText => return push_text(out.words, self.as_bytes()),
        };
        match id {
            Ok(id) => out.words.push(id),
            Err(error) => out.fail(error),
        }
    }

    fn restore(_: &Options, input: &mut Restore) -> Self {
        let id = input.word();
        input.assets.name(id).cloned().unwrap_or_default()
    }
}
