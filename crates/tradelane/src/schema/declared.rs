//! One type, as a protocol declares it.

use std::any::{Any, TypeId};

use super::any_value::AnyValue;
use std::fmt;

use super::builtin::Pose;
use super::tuning::Tuning;
use crate::value::{BlendedRestore, Capture, Layout, Options, Replicate, Restore, ShapeError, Shaping, View};

/// What a registered type is used for.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// A player's request, which its client predicts until the server's verdict.
    Action,
    /// A move, such as a teleport, that the server applies to a predicted body on a given tick.
    Command,
}

impl Role {
    /// The method of [`Protocol`](crate::Protocol) that registers a type in this role.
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
pub(crate) struct TypeFlags {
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
    pub flags: TypeFlags,
    /// By view.
    pub layouts: Result<[Layout; 2], ShapeError>,
    pub capture_default: Option<fn(&mut Capture)>,
    pub restore_any: Option<fn(Restore) -> AnyValue>,
    /// The methods of [`Protocol`](crate::Protocol) that the game registered an event with.
    pub methods: Vec<&'static str>,
    /// The distinct tunings that the game gave the type. `default_tunings` has those that predicted types declared.
    pub tunings: Vec<Tuning>,
    pub default_tunings: Vec<Tuning>,
    pub is_predicted: bool,
    /// Whether an error within the thresholds is replayed too.
    pub replays_any_error: bool,
    /// Whether this is the `RelayedInput` of some input.
    pub is_relayed_input: bool,
    /// For an action, the client's `PredictActionFn`. Its type belongs to a higher layer.
    pub forecast: Option<&'static (dyn Any + Send + Sync)>,
    /// For a posed component, builds the value and returns its pose.
    pub pose: Option<fn(BlendedRestore) -> Pose>,
}

impl Declared {
    fn new<T: Replicate>(role: Role) -> Self {
        let [others, owner] = View::BOTH.map(Shaping::layout_of::<T>);
        let (layouts, flags) = (others.and_then(|others| Ok([others, owner?])), TypeFlags::default());
        Self {
            role,
            type_id: TypeId::of::<T>(),
            name: T::name(),
            flags,
            layouts,
            capture_default: None,
            restore_any: None,
            methods: Vec::new(),
            tunings: Vec::new(),
            default_tunings: Vec::new(),
            is_predicted: false,
            replays_any_error: false,
            is_relayed_input: false,
            forecast: None,
            pose: None,
        }
    }

    /// Adds another registration of the same type and role. `Declarations::check` finds any conflict.
    pub fn merge(&mut self, new: Self) {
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
        self.replays_any_error |= new.replays_any_error;
        self.flags.is_interpolated |= new.flags.is_interpolated;
        self.flags.is_timed |= new.flags.is_timed;
        self.flags.is_ordered |= new.flags.is_ordered;
        self.flags.is_unreliable |= new.flags.is_unreliable;
        self.flags.aims_at_any |= new.flags.aims_at_any;
    }

    /// The game's tunings if it gave any, or else the defaults. A valid protocol has at most one.
    pub fn tunings_in_force(&self) -> &[Tuning] {
        if self.tunings.is_empty() { &self.default_tunings } else { &self.tunings }
    }

    pub fn tuning(&self) -> Tuning {
        self.tunings_in_force().first().copied().unwrap_or_default()
    }

    pub fn with_default<T: Replicate + Default>(role: Role) -> Self {
        Self { capture_default: Some(|out| T::default().capture(&Options::NONE, out)), ..Self::new::<T>(role) }
    }

    /// A component that need not have a `Default`.
    pub fn any_component<T: Replicate>() -> Self {
        let capture_default = |out: &mut Capture| match T::default_value() {
            Some(default) => default.capture(&Options::NONE, out),
            None => Shaping::layout_of::<T>(out.view).iter().for_each(|layout| layout.shape.push_blank(out.words)),
        };
        Self { capture_default: Some(capture_default), ..Self::new::<T>(Role::Component) }
    }

    pub fn hidden<T: Replicate + Default>() -> Self {
        Self {
            flags: TypeFlags { is_hidden: true, ..TypeFlags::default() },
            ..Self::with_default::<T>(Role::Component)
        }
    }

    pub fn message<T: Replicate + Send + Sync>(role: Role) -> Self {
        Self { restore_any: Some(|input| AnyValue::new(input.build::<T>())), ..Self::new::<T>(role) }
    }
}
