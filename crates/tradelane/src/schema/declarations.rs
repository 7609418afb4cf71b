//! All that a `Protocol` declares, as data.

use super::builtin::{Globals, Parent, PlayerInfo, SiblingRank};
use super::checks::ProtocolError;
use super::declared::{Declared, Role};
use crate::value::AssetName;

#[derive(Clone, Default)]
pub(crate) struct Declarations {
    pub modules: Vec<Module>,
    pub types: Vec<Declared>,
    pub assets: Vec<AssetName>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Module {
    pub name: String,
    pub version: String,
}

impl Declarations {
    pub fn add_module(&mut self, module: Module) {
        if !self.modules.contains(&module) {
            self.modules.push(module);
        }
    }

    /// A second registration of a type in one role is merged into the first.
    pub fn add_type(&mut self, new: Declared) {
        match self.types.iter_mut().find(|old| (old.role, old.type_id) == (new.role, new.type_id)) {
            Some(old) => old.merge(new),
            None => self.types.push(new),
        }
    }

    /// Adds the components that bindings replicate, unless the game has types of its own by those names.
    pub fn with_binding_types(mut self) -> Self {
        let role = Role::Component;
        for common in [
            Declared::with_default::<PlayerInfo>(role),
            Declared::with_default::<Parent>(role),
            Declared::with_default::<SiblingRank>(role),
            Declared::with_default::<Globals>(role),
        ] {
            if !self.types.iter().any(|own| (own.role, &own.name) == (role, &common.name)) {
                self.types.push(common);
            }
        }
        self
    }

    /// These declarations and `more` together, if that is valid.
    pub fn merged(&self, more: Self) -> Result<Self, ProtocolError> {
        let mut merged = Self { assets: more.assets, ..self.clone() };
        more.modules.into_iter().for_each(|module| merged.add_module(module));
        more.types.into_iter().for_each(|declared| merged.add_type(declared));
        merged.check()?;
        Ok(merged)
    }
}
