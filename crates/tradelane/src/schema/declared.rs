//! One type, as a protocol declares it.

use std::any::{Any, TypeId};
use std::fmt;

use crate::action::ForecastFn;
use crate::attach::PoseFn;
use crate::predict::Tuning;
use crate::value::{Capture, Layout, Options, Replicate, Restore, ShapeError, Shaping, View};

/// What a registered type is used for.
#[derive(crate::Replicate, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Part of an entity's state.
    Component,
    /// What a player gives a body on each tick.
    Input,
    /// An event that the server sends.
    ServerEvent,
    /// An event that clients send.
    ClientEvent,
    /// The game's configuration.
    Settings,
    /// What a player does, and sees done at once, until the server's verdict.
    Action,
    /// What the server has a predicted body do on a tick.
    Command,
}

impl Role {
    /// The method of [`Protocol`] that registers a type in this role.
    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Component => "component",
            Self::Input => "input",
            Self::ServerEvent => "server_event",
            Self::ClientEvent => "client_event",
            Self::Settings => "settings",
            Self::Action => "action",
            Self::Command => "command",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ServerEvent => "server event",
            Self::ClientEvent => "client event",
            other => other.method(),
        })
    }
}

/// How a type travels, where that is not the usual way for its role.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Manner {
    pub is_ordered: bool,
    pub is_unreliable: bool,
    pub aims_at_any: bool,
    pub is_interpolated: bool,
    /// Whether each value says which tick it is for.
    pub is_timed: bool,
    /// For the engine's own components, which games are not told of.
    pub is_hidden: bool,
}

#[derive(Clone)]
pub(crate) struct Declared {
    pub role: Role,
    pub type_id: TypeId,
    pub name: String,
    pub manner: Manner,
    /// By view.
    pub(super) layouts: Result<[Layout; 2], ShapeError>,
    pub(super) capture_default: Option<fn(&mut Capture)>,
    pub restore_boxed: Option<fn(Restore) -> Box<dyn Any + Send + Sync>>,
    /// The methods of [`Protocol`](super::Protocol) that the game registered an event with.
    pub(super) methods: Vec<&'static str>,
    /// The different tunings that the game gave it, and those that predicted types declared.
    pub(super) tunings: Vec<Tuning>,
    pub(super) default_tunings: Vec<Tuning>,
    pub(super) is_predicted: bool,
    pub forecast: Option<ForecastFn>,
    pub pose: Option<PoseFn>,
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
            methods: Vec::new(),
            tunings: Vec::new(),
            default_tunings: Vec::new(),
            is_predicted: false,
            forecast: None,
            pose: None,
        }
    }

    /// Adds another registration of the same type and role. [`Protocol::check`](super::Protocol::check) finds any conflict.
    pub(super) fn merge(&mut self, new: Self) {
        fn add_new<T: PartialEq>(list: &mut Vec<T>, items: Vec<T>) {
            for item in items {
                if !list.contains(&item) {
                    list.push(item);
                }
            }
        }
        add_new(&mut self.methods, new.methods);
        add_new(&mut self.tunings, new.tunings);
        add_new(&mut self.default_tunings, new.default_tunings);
        self.pose = new.pose.or(self.pose);
        self.is_predicted |= new.is_predicted;
        self.manner.is_interpolated |= new.manner.is_interpolated;
        self.manner.is_timed |= new.manner.is_timed;
        self.manner.is_ordered |= new.manner.is_ordered;
        self.manner.is_unreliable |= new.manner.is_unreliable;
        self.manner.aims_at_any |= new.manner.aims_at_any;
    }

    /// The game's tunings if it gave any. A valid protocol has at most one.
    pub(super) fn tunings_in_force(&self) -> &[Tuning] {
        if self.tunings.is_empty() { &self.default_tunings } else { &self.tunings }
    }

    pub fn tuning(&self) -> Tuning {
        self.tunings_in_force().first().copied().unwrap_or_default()
    }

    pub(super) fn with_default<T: Replicate + Default>(role: Role) -> Self {
        Self { capture_default: Some(|out| T::default().capture(&Options::NONE, out)), ..Self::new::<T>(role) }
    }

    pub(super) fn hidden<T: Replicate + Default>() -> Self {
        Self { manner: Manner { is_hidden: true, ..Manner::default() }, ..Self::with_default::<T>(Role::Component) }
    }

    pub(super) fn message<T: Replicate + Send + Sync>(role: Role) -> Self {
        Self { restore_boxed: Some(|input| Box::new(input.build::<T>())), ..Self::new::<T>(role) }
    }
}
