//! The components, entity ids and schedule labels that every other layer uses.

pub(crate) mod bundle;
pub(crate) mod compat;
pub(crate) mod disabled;
pub(crate) mod entered;
pub(crate) mod entities;
pub(crate) mod mapped;
pub(crate) mod mapping;
pub(crate) mod markers;
pub(crate) mod parent;
pub(crate) mod phase;
pub(crate) mod schedules;
pub(crate) mod serialized;
