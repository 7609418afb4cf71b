//! The name-to-id tables: one log of entries, which the server appends to and each client follows.
//!
//! A name's id is its place among the `Name` entries, and likewise for types and public asset names. A field's
//! or a variant's id is its place in wire order, which the same names give on both sides.

use std::collections::HashMap;

use super::checks::ProtocolError;
use super::costs::Cost;
use super::declarations::{Declarations, Module};
use super::declared::{Declared, Role};
use super::describe::{Description, describe};
use super::mismatch::Mismatch;
use super::plain::write_plain;
use super::registry::{Registered, Schema};
use crate::base::MAX_NUMBERS;
use crate::codec::{BitReader, BitWriter, Malformed};
use crate::value::{AssetAccess, AssetName, AssetScope, Capture, Replicate, View};

/// Bounds the memory that a server can make a client spend on names.
const MAX_NAMES_BYTES: usize = 32 << 20;

type NameId = u32;

#[derive(Replicate, Clone, Debug)]
pub(crate) enum Entry {
    Name(String),
    Module { name: NameId, version: NameId },
    Type { role: Role, name: NameId, members: Vec<MemberEntry>, defaults: Vec<u8> },
    Asset { name: NameId },
}

#[derive(Replicate, Clone, Debug)]
pub(crate) struct MemberEntry {
    path: Vec<NameId>,
    coding: NameId,
}

/// The server's side, which appends to the log.
#[derive(Default)]
pub(crate) struct TableWriter {
    protocol: Declarations,
    names: HashMap<String, NameId>,
    assets_written: usize,
    fresh: Vec<Entry>,
}

impl TableWriter {
    /// Adds what is new in `more` to the schema. On an error, no module or type is added.
    pub fn extend(&mut self, schema: &mut Schema, more: Declarations) -> Result<(), ProtocolError> {
        let merged = self.protocol.merged(more)?;
        schema.check_unchanged(&merged.types)?;
        for asset in &merged.assets {
            let interned = schema.assets.intern(asset, AssetScope::Public, "Protocol::asset");
            interned.map_err(|cause| ProtocolError::Value { name: asset.to_string(), cause })?;
        }
        let new_types = merged.types[self.protocol.types.len()..].iter().map(|new| with_own_defaults(new, schema));
        let new_types = new_types.collect::<Result<Vec<_>, _>>()?;

        for Module { name, version } in &merged.modules[self.protocol.modules.len()..] {
            let entry = Entry::Module { name: self.name(name), version: self.name(version) };
            self.fresh.push(entry);
        }
        self.write_assets(schema);
        for (registered, defaults) in new_types {
            let member = |(path, coding): (Vec<String>, String)| MemberEntry {
                path: path.iter().map(|part| self.name(part)).collect(),
                coding: self.name(&coding),
            };
            let members = describe(&registered).into_iter().map(member).collect();
            let name = self.name(&registered.declared.name);
            self.fresh.push(Entry::Type { role: registered.declared.role, name, members, defaults });
            schema.add(registered);
        }
        self.protocol = merged;
        Ok(())
    }

    /// The entries that were added since the last call.
    pub fn take_fresh(&mut self, schema: &Schema) -> Vec<Entry> {
        self.write_assets(schema);
        std::mem::take(&mut self.fresh)
    }

    fn write_assets(&mut self, schema: &Schema) {
        for asset in &schema.assets.public()[self.assets_written..] {
            let name = self.name(asset);
            self.fresh.push(Entry::Asset { name });
        }
        self.assets_written = schema.assets.public().len();
    }

    fn name(&mut self, name: &str) -> NameId {
        let next = self.names.len() as NameId;
        *self.names.entry(name.into()).or_insert_with(|| {
            self.fresh.push(Entry::Name(name.into()));
            next
        })
    }
}

/// The views in which a type has a default of its own.
fn default_views(registered: &Registered) -> &'static [View] {
    match registered.declared.capture_default {
        Some(_) if registered.has_two_views => &View::BOTH,
        Some(_) => &[View::Others],
        None => &[],
    }
}

/// Registers a type with the server's defaults, and also returns those encoded. Clients use them, as their own could differ.
fn with_own_defaults(declared: &Declared, schema: &mut Schema) -> Result<(Registered, Vec<u8>), ProtocolError> {
    let refuse = |cause| ProtocolError::Value { name: declared.name.clone(), cause };
    let mut registered = Registered::new(declared.clone());
    let mut coded = BitWriter::default();
    for &view in default_views(&registered) {
        let mut words = Vec::new();
        let mut capture = Capture::new(&mut words, view, AssetAccess::Growing(&mut schema.assets, AssetScope::Public));
        declared.capture_default.inspect(|capture_default| capture_default(&mut capture));
        capture.finish().map_err(refuse)?;
        registered.open_gates(view, &mut words);
        registered.encode(view, None, &words, &mut coded, &mut Vec::<Cost>::new());
        registered.defaults[view as usize..].fill(words);
    }
    let defaults = coded.finish().to_vec();
    // The entry has to fit in a message, whatever ids its names get.
    let member = |path: Vec<String>| MemberEntry { path: vec![0; path.len()], coding: 0 };
    let members: Vec<_> = describe(&registered).into_keys().map(member).collect();
    write_plain(&(members, defaults.clone(), [0u8; 16]), &mut coded).map_err(refuse)?;
    Ok((registered, defaults))
}

pub(crate) enum TableError {
    Mismatch(Mismatch),
    Malformed(Malformed),
}

impl From<Malformed> for TableError {
    fn from(cause: Malformed) -> Self {
        Self::Malformed(cause)
    }
}

/// A client's side, which follows the log and checks it against the client's own protocol.
pub(crate) struct TableReader {
    protocol: Declarations,
    names: Vec<String>,
    names_bytes: usize,
}

impl TableReader {
    pub fn new(protocol: Declarations) -> Result<Self, ProtocolError> {
        protocol.check()?;
        Ok(Self { protocol: protocol.with_binding_types(), names: Vec::new(), names_bytes: 0 })
    }

    /// Adds types that the server may name later.
    pub fn extend(&mut self, schema: &mut Schema, more: Declarations) -> Result<(), ProtocolError> {
        let merged = self.protocol.merged(more)?;
        schema.check_unchanged(&merged.types)?;
        schema.redeclare(&merged.types);
        self.protocol = merged;
        Ok(())
    }

    pub fn read(&mut self, entry: Entry, schema: &mut Schema) -> Result<(), TableError> {
        match entry {
            Entry::Name(name) => {
                self.names_bytes += size_of::<String>() + name.len();
                if self.names_bytes > MAX_NAMES_BYTES {
                    return Err(Malformed::TooLarge("the table of names").into());
                }
                self.names.push(name);
            }
            Entry::Module { name, version } => self.check_module(self.name(name)?, self.name(version)?)?,
            Entry::Asset { name } => schema.assets.learn(AssetName::from(self.name(name)?), AssetScope::Public)?,
            Entry::Type { role, name, members, defaults } => {
                let mut registered = self.matching_type(role, self.name(name)?, &members)?;
                if schema.has(&registered.declared) {
                    return Err(Malformed::Unexpected("a repeated type").into());
                }
                let mut input = BitReader::new(&defaults);
                for &view in default_views(&registered) {
                    let mut words = Vec::new();
                    schema.check_asset(registered.decode(
                        view,
                        None,
                        &mut input,
                        &mut words,
                        &mut Vec::<Cost>::new(),
                    )?)?;
                    registered.defaults[view as usize..].fill(words);
                }
                schema.add(registered);
            }
        }
        Ok(())
    }

    fn name(&self, id: NameId) -> Result<&str, Malformed> {
        self.names.get(id as usize).map(String::as_str).ok_or(Malformed::OutOfRange("a name id"))
    }

    fn check_module(&self, name: &str, version: &str) -> Result<(), TableError> {
        match self.protocol.modules.iter().find(|module| module.name == name) {
            Some(module) if module.version == version => Ok(()),
            other => Err(TableError::Mismatch(Mismatch::Module {
                name: name.into(),
                server: version.into(),
                client: other.map(|module| module.version.clone()),
            })),
        }
    }

    fn matching_type(&self, role: Role, name: &str, members: &[MemberEntry]) -> Result<Registered, TableError> {
        let declared = self.protocol.types.iter().find(|declared| declared.role == role && declared.name == name);
        let declared = declared.ok_or_else(|| TableError::Mismatch(Mismatch::Type { role, name: name.into() }))?;
        let registered = Registered::new(declared.clone());
        let (ours, theirs) = (describe(&registered), self.description(members)?);
        let differing = theirs.keys().chain(ours.keys()).filter(|path| ours.get(*path) != theirs.get(*path));
        // A missing field is the likelier cause, and can make others differ.
        match differing.min_by_key(|path| (ours.contains_key(*path) && theirs.contains_key(*path), *path)) {
            None => Ok(registered),
            Some(path) => Err(TableError::Mismatch(Mismatch::Field {
                role,
                path: path.iter().fold(name.to_string(), |whole, part| format!("{whole}.{part}")),
                server: theirs.get(path).cloned(),
                client: ours.get(path).cloned(),
            })),
        }
    }

    fn description(&self, members: &[MemberEntry]) -> Result<Description, Malformed> {
        let mut bytes_left = MAX_NUMBERS * 16;
        let mut text = |id: &NameId| {
            let name = self.name(*id)?;
            bytes_left = bytes_left.checked_sub(name.len()).ok_or(Malformed::TooLarge("a type's description"))?;
            Ok(name.to_string())
        };
        let read = |member: &MemberEntry| {
            Ok((member.path.iter().map(&mut text).collect::<Result<_, _>>()?, text(&member.coding)?))
        };
        members.iter().map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_takes_only_so_many_names() {
        let (mut reader, mut schema) = (TableReader::new(Declarations::default()).unwrap(), Schema::default());
        let mut read = |len| reader.read(Entry::Name("x".repeat(len)), &mut schema);
        assert!(read(MAX_NAMES_BYTES - size_of::<String>()).is_ok());
        assert!(matches!(read(0), Err(TableError::Malformed(Malformed::TooLarge("the table of names")))));
    }
}
