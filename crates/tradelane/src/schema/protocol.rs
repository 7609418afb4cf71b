//! What a game declares before it makes a server or a client.

use std::any::{Any, TypeId};
use std::fmt;

use crate::common::{Parent, PlayerInfo};
use crate::limits::{MAX_NAME_BYTES, MAX_NESTING, MAX_TYPES};
use crate::predict::Predicted;
use crate::value::{
    AssetName, Capture, Layout, Options, Replicate, Restore, Rule, ShapeError, Shaping, ValueError, View,
};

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
    /// A field that is not one of a component's own has `initial`, `when` or `from`.
    #[error(
        "`{0}` has `initial`, `when` or `from` where it cannot apply: move the field to the top level of a component"
    )]
    MisplacedRule(String),
    /// An ordered component has a field with `initial` or `when`.
    #[error("`{0}` is ordered, so every change to it is sent: remove its `initial` and `when`")]
    GateOnOrdered(String),
    /// A predicted component is also ordered.
    #[error("`{0}` is predicted, so it cannot be ordered too")]
    OrderedPrediction(String),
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
/// The order of registration does not matter, and registering a type twice gives it the special ways of both. A client must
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

/// How a type travels, where that is not the usual way for its role.
#[derive(Clone, Copy, Default)]
pub(crate) struct Manner {
    pub is_ordered: bool,
    pub is_unreliable: bool,
    pub aims_at_any: bool,
}

#[derive(Clone)]
pub(crate) struct Declared {
    pub role: Role,
    /// For an input, that of the component it drives.
    pub type_id: TypeId,
    pub name: String,
    pub manner: Manner,
    /// By view.
    pub(super) layouts: Result<[Layout; 2], ShapeError>,
    pub(super) capture_default: Option<fn(&mut Capture)>,
    pub restore_boxed: Option<fn(Restore) -> Box<dyn Any + Send + Sync>>,
}

impl Declared {
    fn new<T: Replicate>(role: Role) -> Self {
        let [others, owner] = View::BOTH.map(Shaping::layout_of::<T>);
        let (layouts, manner) = (others.and_then(|others| Ok([others, owner?])), Manner::default());
        Self {
            role,
            type_id: TypeId::of::<T>(),
            name: T::name(),
            manner,
            layouts,
            capture_default: None,
            restore_boxed: None,
        }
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

    /// Registers `T` as a component whose changes travel on the ordered lane: what it is at the end
    /// of each send reaches every client that sees it, ahead of that send's events and after all earlier
    /// ones. It suits inventories and scores, where position would be held up by every lost packet.
    #[must_use]
    pub fn ordered_component<T: Replicate + Default>(self) -> Self {
        let manner = Manner { is_ordered: true, ..Manner::default() };
        self.declare(Declared { manner, ..Declared::with_default::<T>(Role::Component) })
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

    /// Lets clients send `E` to the server, reliably and in order, aimed at none or at an entity of their own.
    #[must_use]
    pub fn client_event<E: Replicate + Send + Sync>(self) -> Self {
        self.declare(Declared::message::<E>(Role::ClientEvent))
    }

    /// Like [`client_event`](Self::client_event), but `E` may be aimed at any entity that its sender sees.
    #[must_use]
    pub fn client_event_at_any<E: Replicate + Send + Sync>(self) -> Self {
        let manner = Manner { aims_at_any: true, ..Manner::default() };
        self.declare(Declared { manner, ..Declared::message::<E>(Role::ClientEvent) })
    }

    /// Like [`server_event`](Self::server_event), but `E` is sent once, and may be lost or overtaken.
    #[must_use]
    pub fn unreliable_server_event<E: Replicate + Send + Sync>(self) -> Self {
        let manner = Manner { is_unreliable: true, ..Manner::default() };
        self.declare(Declared { manner, ..Declared::message::<E>(Role::ServerEvent) })
    }

    /// Like [`client_event`](Self::client_event), but `E` is sent once, and may be lost or overtaken.
    #[must_use]
    pub fn unreliable_client_event<E: Replicate + Send + Sync>(self) -> Self {
        let manner = Manner { is_unreliable: true, ..Manner::default() };
        self.declare(Declared { manner, ..Declared::message::<E>(Role::ClientEvent) })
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
        match self.types.iter_mut().find(|old| (old.role, old.type_id) == (new.role, new.type_id)) {
            Some(Declared { manner, .. }) => {
                manner.is_ordered |= new.manner.is_ordered;
                manner.is_unreliable |= new.manner.is_unreliable;
                manner.aims_at_any |= new.manner.aims_at_any;
            }
            None => self.types.push(new),
        }
        self
    }

    /// Adds the common components, unless the game has types of its own by those names.
    pub(crate) fn with_common(mut self) -> Self {
        for common in Self::new().component::<PlayerInfo>().component::<Parent>().types {
            if !self.types.iter().any(|own| (own.role, &own.name) == (common.role, &common.name)) {
                self.types.push(common);
            }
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
        for (place, Declared { role, name, manner, layouts, .. }) in self.types.iter().enumerate() {
            let [others, owner] = layouts.as_ref().map_err(|error| match error {
                ShapeError::TooDeep => ProtocolError::TooDeep(name.clone()),
                ShapeError::NestedRule => ProtocolError::MisplacedRule(name.clone()),
            })?;
            let mut rules = others.rules.iter().chain(&owner.rules).peekable();
            if *role != Role::Component && rules.peek().is_some() {
                return Err(ProtocolError::MisplacedRule(name.clone()));
            }
            if manner.is_ordered && rules.any(|(_, rule)| !matches!(rule, Rule::FromOwner)) {
                return Err(ProtocolError::GateOnOrdered(name.clone()));
            }
            if manner.is_ordered && self.types.iter().any(|other| other.role == Role::Input && other.name == *name) {
                return Err(ProtocolError::OrderedPrediction(name.clone()));
            }
            if *role != Role::Component && others.shape != owner.shape {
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
