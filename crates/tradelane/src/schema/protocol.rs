//! What a game declares before it makes a server or a client.

use std::any::{Any, TypeId};
use std::fmt;

use crate::limits::{MAX_NAME_BYTES, MAX_NESTING, MAX_TYPES};
use crate::predict::Predicted;
use crate::value::{AssetName, Capture, Options, Replicate, Restore, Shaping, ValueError, View};
use crate::wire::Shape;

/// What a registered type is used for.
#[derive(crate::Replicate, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Part of an entity's state.
    Component,
    /// What drives a predicted component, whose name it goes by.
    Input,
    /// An event that the server sends.
    ServerEvent,
    /// An event that clients send.
    ClientEvent,
    /// The game's configuration.
    Settings,
}

impl Role {
    /// The method of [`Protocol`] that registers a type in this role.
    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Component => "component",
            Self::Input => "predicted",
            Self::ServerEvent => "server_event",
            Self::ClientEvent => "client_event",
            Self::Settings => "settings",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Component => "component",
            Self::Input => "input",
            Self::ServerEvent => "server event",
            Self::ClientEvent => "client event",
            Self::Settings => "settings",
        })
    }
}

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

/// Everything that a server and its clients must agree on.
///
/// The order of registration does not matter, and registering twice does nothing. A client must
/// have all that its server has, and may have more.
///
/// ```
/// # use tradelane::{Protocol, Replicate};
/// # #[derive(Replicate, Default)] struct Health(u16);
/// # #[derive(Replicate)] struct Say(String);
/// let protocol = Protocol::new().module("my-game", "1.2").component::<Health>().client_event::<Say>();
/// ```
#[derive(Clone, Default)]
pub struct Protocol {
    pub(super) modules: Vec<Module>,
    pub(super) types: Vec<Declared>,
    pub(super) assets: Vec<AssetName>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Module {
    pub name: String,
    pub version: String,
}

#[derive(Clone)]
pub(crate) struct Declared {
    pub role: Role,
    /// For an input, that of the component it drives.
    pub type_id: TypeId,
    pub name: String,
    /// By view, or `None` if the type nests too deeply.
    pub(super) shapes: Option<[Shape; 2]>,
    pub(super) capture_default: Option<fn(&mut Capture)>,
    pub restore_boxed: Option<fn(Restore) -> Box<dyn Any + Send + Sync>>,
}

impl Declared {
    fn new<T: Replicate>(role: Role) -> Self {
        let [others, owner] = View::BOTH.map(Shaping::shape_of::<T>);
        let shapes = others.zip(owner).map(Into::into);
        Self { role, type_id: TypeId::of::<T>(), name: T::name(), shapes, capture_default: None, restore_boxed: None }
    }

    fn with_default<T: Replicate + Default>(role: Role) -> Self {
        Self { capture_default: Some(|out| T::default().capture(&Options::NONE, out)), ..Self::new::<T>(role) }
    }

    fn message<T: Replicate + Send + Sync>(role: Role) -> Self {
        Self { restore_boxed: Some(|input| Box::new(input.build::<T>())), ..Self::new::<T>(role) }
    }
}

impl Protocol {
    /// An empty protocol.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares a part of the game, which a client must have in exactly this version. Change the
    /// version when rules change in a way that the types do not show.
    #[must_use]
    pub fn module(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        let module = Module { name: name.into(), version: version.into() };
        if !self.modules.contains(&module) {
            self.modules.push(module);
        }
        self
    }

    /// Lets entities have a `T`. It first travels as its difference from the server's default.
    #[must_use]
    pub fn component<T: Replicate + Default>(self) -> Self {
        self.declare(Declared::with_default::<T>(Role::Component))
    }

    /// Registers `T` as a component that its owner drives with inputs and predicts.
    #[must_use]
    pub fn predicted<T: Predicted>(self) -> Self {
        let input = Declared::with_default::<T::Input>(Role::Input);
        self.component::<T>().declare(Declared { type_id: TypeId::of::<T>(), name: T::name(), ..input })
    }

    /// Lets the server send `E` to clients, reliably and in order.
    #[must_use]
    pub fn server_event<E: Replicate + Send + Sync>(self) -> Self {
        self.declare(Declared::message::<E>(Role::ServerEvent))
    }

    /// Lets clients send `E` to the server, reliably and in order.
    #[must_use]
    pub fn client_event<E: Replicate + Send + Sync>(self) -> Self {
        self.declare(Declared::message::<E>(Role::ClientEvent))
    }

    /// Lets the server give clients an `S`, which they hold by the time they have joined.
    #[must_use]
    pub fn settings<S: Replicate + Send + Sync>(self) -> Self {
        self.declare(Declared::message::<S>(Role::Settings))
    }

    /// Gives an asset name its id ahead of its first use, so that clients can send it.
    #[must_use]
    pub fn asset(mut self, name: impl Into<AssetName>) -> Self {
        self.assets.push(name.into());
        self
    }

    fn declare(mut self, new: Declared) -> Self {
        if !self.types.iter().any(|old| (old.role, old.type_id) == (new.role, new.type_id)) {
            self.types.push(new);
        }
        self
    }

    /// This and `more` together, if that is valid.
    pub(crate) fn merged(&self, more: Self) -> Result<Self, ProtocolError> {
        let merged = more.modules.into_iter().fold(self.clone(), |all, new| all.module(new.name, new.version));
        let mut merged = more.types.into_iter().fold(merged, Self::declare);
        merged.assets = more.assets;
        merged.check()?;
        Ok(merged)
    }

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
        for (place, Declared { role, name, shapes, .. }) in self.types.iter().enumerate() {
            let Some([others, owner]) = shapes else { return Err(ProtocolError::TooDeep(name.clone())) };
            if *role != Role::Component && others != owner {
                let what = if *role == Role::Input { format!("{name}::Input") } else { name.clone() };
                return Err(ProtocolError::AudienceOutsideComponent(what));
            }
            if self.types[..place].iter().any(|earlier| earlier.role == *role && earlier.name == *name) {
                return Err(ProtocolError::DuplicateName(name.clone()));
            }
        }
        Ok(())
    }
}
