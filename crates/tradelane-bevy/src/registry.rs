//! The types and systems that an app has registered.

use std::any::{TypeId, type_name};
use std::collections::{HashMap, HashSet};

use bevy_app::App;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_ecs::system::ScheduleSystem;
use tradelane::{Client, ComponentKind, FieldWrite, NetId, Protocol, ProtocolError, Server};

use crate::base::bundle::DynamicBundle;
use crate::base::disabled::including_disabled;
use crate::base::mapping::Mapping;
use crate::base::phase::Phase;

pub(crate) const NO_PLUGIN: &str = "add `TradelanePlugin` to the app first";

/// The type-erased operations on one kind of component.
#[derive(Clone, Copy)]
pub(crate) struct ComponentFns {
    pub id: ComponentId,
    pub push: fn(&mut DynamicBundle, NetId) -> Result<(), String>,
    pub overwrite_run: fn(&mut World, &mut Client, NetId) -> Option<NetId>,
    pub mirror: fn(&mut World, NetId, Entity),
    pub apply_write: fn(&mut World, &FieldWrite),
}

/// The type-erased operations on a replicated resource or state.
#[derive(Clone, Copy)]
pub(crate) struct GlobalFns {
    pub mirror: fn(&mut World, NetId),
    /// Runs ahead of the state transition in which the app leaves a game. The flag says whether it then starts another.
    pub begin_leaving: fn(&mut World, bool),
    /// Puts back what the app had before it joined or hosted.
    pub restore: fn(&mut World),
}

/// The parts of the binding that registered types need. An unused part costs nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Features {
    pub drawing: bool,
    pub smoothing: bool,
    pub steps: bool,
    pub simulation: bool,
    pub actions: bool,
}

/// A way in which a type can be registered.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Global,
    Drawn,
    Smoothed,
    Posed,
    Stepped,
    Simulated,
    /// Stepped or simulated.
    Predicted,
    Controls,
    TickInput,
    Message,
    Rpc,
}

#[derive(Resource, Default)]
pub(crate) struct Registry {
    pub protocol: Protocol,
    pub components: HashMap<ComponentKind, ComponentFns>,
    /// The values of `components`, in registration order.
    pub in_order: Vec<ComponentFns>,
    pub globals: Vec<(ComponentKind, GlobalFns)>,
    /// Each component's type, and the type that travels for it.
    mappings: Vec<(TypeId, TypeId)>,
    /// Each component's function that sets or removes an entity's value in the server, in registration order.
    pub writers: Vec<fn(EntityRef, &mut Server, NetId)>,
    pub features: Features,
    /// Counts the additions to `protocol`.
    revision: u64,
    types: HashSet<(TypeId, Role)>,
    /// How many groups of systems each phase has.
    pub phase_lengths: HashMap<Phase, usize>,
}

impl Registry {
    pub fn new(protocol: Protocol) -> Self {
        Self { protocol, ..Self::default() }
    }

    pub fn of(app: &mut App) -> &mut Self {
        app.world_mut().get_resource_mut::<Self>().expect(NO_PLUGIN).into_inner()
    }

    pub fn has<T: 'static>(&self, role: Role) -> bool {
        self.types.contains(&(TypeId::of::<T>(), role))
    }

    /// Records a mapping, and returns whether it is new. Panics if the component or its stand-in has another.
    pub fn add_mapping<M: Mapping>(&mut self) -> bool {
        let new = (TypeId::of::<M::Component>(), TypeId::of::<M::Wire>());
        let Some(&known) = self.mappings.iter().find(|known| known.0 == new.0 || known.1 == new.1) else {
            self.mappings.push(new);
            return true;
        };
        let (component, wire) = (type_name::<M::Component>(), type_name::<M::Wire>());
        assert!(
            known.1 == new.1,
            "`{component}` cannot travel as `{wire}`, as it is registered to travel as another type"
        );
        assert!(known.0 == new.0, "`{wire}` cannot stand in for `{component}`, as it travels for another component");
        false
    }

    pub fn is_replicated<T: Component>(&self) -> bool {
        self.mappings.iter().any(|&(component, _)| component == TypeId::of::<T>())
    }

    pub fn global(&self, kind: ComponentKind) -> Option<GlobalFns> {
        self.globals.iter().find(|(known, _)| *known == kind).map(|&(_, fns)| fns)
    }

    /// The newest revision and its protocol, or `None` if the newest revision is `known`.
    pub fn protocol_if_changed(&self, known: u64) -> Option<(u64, Protocol)> {
        (known != self.revision).then(|| (self.revision, self.protocol.clone()))
    }
}

/// Adds to the protocol. Even a known type is added again, because the protocol finds the conflicts.
pub(crate) fn declare(app: &mut App, add: impl FnOnce(Protocol) -> Protocol) -> &mut Registry {
    let registry = Registry::of(app);
    registry.protocol = add(std::mem::take(&mut registry.protocol));
    registry.revision += 1;
    registry
}

/// Panics if a server or a client has refused a late registration, which would otherwise be ignored.
pub(crate) fn assert_extended(outcome: Result<(), ProtocolError>) {
    if let Err(cause) = outcome {
        panic!("{cause}. Register every type before making the server or the client from `app.protocol()`");
    }
}

/// Records a role of `T`, and returns whether the role is new.
pub(crate) fn add_role<T: 'static>(app: &mut App, role: Role) -> bool {
    Registry::of(app).types.insert((TypeId::of::<T>(), role))
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct PhaseOrder(usize);

/// Adds systems at the end of a phase. The order is fixed, so that every run sends the same bytes.
pub(crate) fn add_to_phase<M>(app: &mut App, phase: Phase, systems: impl IntoScheduleConfigs<ScheduleSystem, M>) {
    let length = Registry::of(app).phase_lengths.entry(phase).or_default();
    let last = std::mem::replace(length, *length + 1);
    app.init_schedule(phase).world_mut().schedule_scope(phase, |world, schedule| {
        schedule.set_executor(SingleThreadedExecutor::new());
        schedule.add_systems(systems.in_set(PhaseOrder(last + 1)).after(PhaseOrder(last)));
        including_disabled(world, |world| schedule.graph_mut().initialize(world));
    });
}
