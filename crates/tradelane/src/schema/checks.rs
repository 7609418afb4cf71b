//! What makes a protocol valid.

use super::declarations::Declarations;
use super::declared::{Declared, Role};
use super::tuning::Tuning;
use crate::base::{MAX_NAME_BYTES, MAX_NESTING, MAX_TYPES};
use crate::codec::Shape;
use crate::value::{Rule, ShapeError, ValueError};

/// Why a protocol cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProtocolError {
    /// Two different types have one name and role.
    #[error("two types are called `{0}`: give one another name with `#[replicate(name = \"...\")]`")]
    DuplicateName(String),
    /// A module was declared with two versions.
    #[error("the module `{0}` is declared with two versions")]
    DuplicateModule(String),
    /// A name or a version is beyond [`MAX_NAME_BYTES`].
    #[error("`{0}` is longer than {MAX_NAME_BYTES} bytes")]
    NameTooLong(String),
    /// A type is beyond [`MAX_NESTING`].
    #[error("`{0}` contains itself, or nests more than {MAX_NESTING} types deep")]
    TooDeep(String),
    /// A type that is not a component treats the owner differently.
    #[error("`{0}` is not a component, so it has no owner: remove its `to`, `owner_step` and `owner_degrees`")]
    AudienceOutsideComponent(String),
    /// A field that is not one of a component's own has `initial`, `when` or `from`.
    #[error(
        "`{0}` has `initial`, `when` or `from` where it cannot apply: move the field to the top level of a component"
    )]
    MisplacedRule(String),
    /// An ordered component has a field with `initial` or `when`.
    #[error("`{0}` is ordered, so every change to it is sent: remove its `initial` and `when`")]
    GateOnOrdered(String),
    /// A predicted or interpolated component is also ordered.
    #[error("`{0}` is predicted or interpolated, so it cannot be ordered too")]
    OrderedPrediction(String),
    /// A type's [`Tuning`](crate::Tuning) has a number that is negative or NaN.
    #[error("the tuning of `{0}` has a threshold that is negative or not a number")]
    Tuning(String),
    /// A type was given two different [`Tuning`](crate::Tuning)s.
    #[error("`{0}` is tuned twice, differently: remove one")]
    TwoTunings(String),
    /// An event is registered both with the plain method, and with one that gives up a guarantee of the plain method.
    #[error("`{name}` is registered with `{plain}` and with `{special}`: remove one, or use two types")]
    EventConflict {
        /// The type.
        name: String,
        /// The plain method, such as `server_event`.
        plain: &'static str,
        /// The method that conflicts with it.
        special: &'static str,
    },
    /// An extension of a protocol would change how a type that is in use travels or is drawn.
    #[error("`{0}` is in use already, and cannot be registered in another way now: do that in the first protocol")]
    TypeInUse(String),
    /// A predicted component has a `from = owner` field, which each predicted tick would overwrite.
    #[error("`{0}` is written by its owner, so it cannot be predicted too: move it to a component of its own")]
    PredictedOwnerField(String),
    /// A component's [`AttachedTo`](crate::AttachedTo) is not where the engine can follow it.
    #[error(
        "`{0}` has an `AttachedTo` that cannot be followed: give it one, sent to everyone, outside any option, enum or \
         collection, in a component that is posed or interpolated"
    )]
    MisplacedAttachment(String),
    /// The protocol is beyond [`MAX_TYPES`].
    #[error("a protocol has room for {MAX_TYPES} types")]
    TooManyTypes,
    /// An asset name, or a type's default, cannot be sent.
    #[error("`{name}` cannot be registered: {cause}")]
    Value {
        /// The asset or the type.
        name: String,
        /// What is wrong with it.
        cause: ValueError,
    },
}

impl Declarations {
    pub(crate) fn check(&self) -> Result<(), ProtocolError> {
        if self.types.len() > MAX_TYPES {
            return Err(ProtocolError::TooManyTypes);
        }
        let module_texts = self.modules.iter().flat_map(|module| [&module.name, &module.version]);
        let mut texts = module_texts.chain(self.types.iter().map(|declared| &declared.name));
        if let Some(long) = texts.find(|text| text.len() > MAX_NAME_BYTES) {
            return Err(ProtocolError::NameTooLong(long.clone()));
        }
        for (place, module) in self.modules.iter().enumerate() {
            if self.modules[..place].iter().any(|earlier| earlier.name == module.name) {
                return Err(ProtocolError::DuplicateModule(module.name.clone()));
            }
        }
        for (place, declared) in self.types.iter().enumerate() {
            let (Declared { role, name, flags, layouts, methods, .. }, tunings) =
                (declared, declared.tunings_in_force());
            let [others, owner] = layouts.as_ref().map_err(|error| match error {
                ShapeError::TooDeep => ProtocolError::TooDeep(name.clone()),
                ShapeError::NestedRule => ProtocolError::MisplacedRule(name.clone()),
            })?;
            let mut rules = others.rules.iter().chain(&owner.rules).peekable();
            if *role != Role::Component && rules.peek().is_some() {
                return Err(ProtocolError::MisplacedRule(name.clone()));
            }
            if flags.is_ordered && rules.any(|(_, rule)| !matches!(rule, Rule::FromOwner)) {
                return Err(ProtocolError::GateOnOrdered(name.clone()));
            }
            if flags.is_ordered && (flags.is_interpolated || !tunings.is_empty()) {
                return Err(ProtocolError::OrderedPrediction(name.clone()));
            }
            if !tunings.iter().all(Tuning::is_valid) {
                return Err(ProtocolError::Tuning(name.clone()));
            }
            if tunings.len() > 1 {
                return Err(ProtocolError::TwoTunings(name.clone()));
            }
            if let Some(&special) = methods.iter().find(|&&method| method != role.method())
                && methods.contains(&role.method())
            {
                return Err(ProtocolError::EventConflict { name: name.clone(), plain: role.method(), special });
            }
            if declared.is_predicted {
                declared.check_predictable()?;
            }
            if *role != Role::Component && others.shape != owner.shape {
                return Err(ProtocolError::AudienceOutsideComponent(name.clone()));
            }
            let is_followed = |shape: &Shape| shape.can_attach && shape.attachments() == 1 && flags.is_interpolated;
            let shapes = [&others.shape, &owner.shape];
            if *role == Role::Component
                && shapes.iter().any(|shape| shape.attachments() > 0)
                && !shapes.into_iter().all(is_followed)
            {
                return Err(ProtocolError::MisplacedAttachment(name.clone()));
            }
            if self.types[..place].iter().any(|earlier| earlier.role == *role && earlier.name == *name) {
                return Err(ProtocolError::DuplicateName(name.clone()));
            }
        }
        Ok(())
    }
}

impl Declared {
    pub fn check_predictable(&self) -> Result<(), ProtocolError> {
        let Ok([_, owner]) = &self.layouts else { return Ok(()) };
        let Some(&(place, _)) = owner.rules.iter().find(|(_, rule)| matches!(rule, Rule::FromOwner)) else {
            return Ok(());
        };
        Err(ProtocolError::PredictedOwnerField(format!("{}.{}", self.name, owner.shape.fields()[place].name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_room_for_just_so_many_types() {
        let mut protocol = Declarations::default();
        protocol.add_type(Declared::with_default::<u8>(Role::Component));
        let copy = |number: usize| Declared { name: number.to_string(), ..protocol.types[0].clone() };
        protocol.types = (0..=MAX_TYPES).map(copy).collect();
        assert_eq!(protocol.check(), Err(ProtocolError::TooManyTypes));
        protocol.types.pop();
        assert_eq!(protocol.check(), Ok(()));
    }
}
