//! Names that cross the wire once, and as small numbers after that.

use std::collections::HashMap;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::{Capture, Options, Replicate, Restore, Shaping, ValueError};
use crate::limits::{MAX_ASSETS, MAX_NAME_BYTES};
use crate::wire::{Kind, Shape};

/// The name of a model, sound, item type or the like.
///
/// The server gives a name an id the first time it is written, and tells each client once. A client
/// shows an entity only when it knows all of its names. Every client is told every name, so a name
/// is no place for a secret, and the table never shrinks, so it is no place for free text.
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

/// Ids count from 1; 0 is the empty name.
#[derive(Default)]
pub(crate) struct AssetTable {
    names: Vec<AssetName>,
    ids: HashMap<AssetName, usize>,
}

impl AssetTable {
    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn names(&self) -> &[AssetName] {
        &self.names
    }

    fn id(&self, name: &AssetName) -> Option<usize> {
        if name.is_empty() { Some(0) } else { self.ids.get(name).copied() }
    }

    /// The name's id, which is the next one if it is new. `field` is for the error.
    pub fn intern(&mut self, name: &AssetName, field: &'static str) -> Result<usize, ValueError> {
        if let Some(id) = self.id(name) {
            return Ok(id);
        }
        if name.len() > MAX_NAME_BYTES {
            return Err(ValueError::AssetNameTooLong { field });
        }
        if self.len() == MAX_ASSETS {
            return Err(ValueError::TooManyAssets);
        }
        self.names.push(name.clone());
        self.ids.insert(name.clone(), self.len());
        Ok(self.len())
    }
}

/// Only the server adds names.
pub(crate) enum AssetAccess<'a> {
    Growing(&'a mut AssetTable),
    Fixed(&'a AssetTable),
}

impl AssetAccess<'_> {
    pub(super) fn table(&self) -> &AssetTable {
        match self {
            Self::Growing(table) => table,
            Self::Fixed(table) => table,
        }
    }

    /// Renumbers the names after the first `known` alphabetically, and says whether any moved.
    pub(super) fn sort_names_after(&mut self, known: usize) -> bool {
        let Self::Growing(AssetTable { names, ids }) = self else { return false };
        if names[known..].is_sorted() {
            return false;
        }
        names[known..].sort();
        ids.extend(names[known..].iter().cloned().zip(known + 1..));
        true
    }
}

impl Replicate for AssetName {
    fn shape(_: &Options, _: &mut Shaping) -> Shape {
        Shape::new(Kind::Asset)
    }

    fn capture(&self, _: &Options, out: &mut Capture) {
        let id = match &mut out.assets {
            AssetAccess::Growing(table) => table.intern(self, out.field),
            AssetAccess::Fixed(table) => table.id(self).ok_or_else(|| ValueError::UnknownAsset(self.to_string())),
        };
        match id {
            Ok(id) => out.words.push(id as i64),
            Err(error) => out.fail(error),
        }
    }

    fn restore(_: &Options, input: &mut Restore) -> Self {
        let index = (input.word() as usize).checked_sub(1);
        index.and_then(|index| input.assets.names.get(index)).cloned().unwrap_or_default()
    }
}
