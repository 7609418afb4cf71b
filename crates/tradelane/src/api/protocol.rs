//! What a game declares before it makes a server or a client.

use super::action::Action;
use super::predicted::Predicted;
use crate::client::{Forecast, PredictActionFn};
use crate::error::ActionError;
use crate::schema::{
    Declarations, Declared, Event, Module, MotionState, Pose, Posed, RelayedInput, Role, ServerControl, ServersInput,
    Tuning, TypeFlags,
};
use crate::value::{AssetName, BlendedRestore, Replicate};

/// Everything that a server and its clients must agree on.
///
/// The order of registration does not matter, and neither does registering a type twice in the same way. Registrations that
/// can all hold add up: a component can be interpolated too, and an event both delayed and unreliable. Those that
/// contradict each other, such as a reliable and an unreliable event of one type, are an error when a server or a client is
/// made. A client must have all that its server has, and may have more.
///
/// ```
/// # use tradelane::{Protocol, Replicate};
/// # #[derive(Replicate, Default)] struct Health(u16);
/// # #[derive(Replicate)] struct Say(String);
/// let protocol = Protocol::new().module("my-game", "1.2").component::<Health>().client_event::<Say>();
/// ```
#[derive(Clone, Default)]
#[doc(alias("registry", "schema"))]
pub struct Protocol {
    pub(crate) declarations: Declarations,
    /// Whether a predicted type is registering what it needs, rather than the game.
    is_in_declare: bool,
}

impl std::fmt::Debug for Protocol {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Protocol").field("types", &self.declarations.types.len()).finish_non_exhaustive()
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
        self.declarations.add_module(Module { name: name.into(), version: version.into() });
        self
    }

    /// Lets entities have a `T`. It first travels as its difference from the server's default.
    #[must_use]
    pub fn component<T: Replicate + Default>(self) -> Self {
        self.declare(Declared::with_default::<T>(Role::Component))
    }

    /// Registers `T` as a component whose changes travel on the ordered lane: what it is at the end
    /// of each tick reaches every client that sees it, ahead of that tick's events and after all earlier
    /// ones. A tick's changes to all of them show in one frame.
    /// It suits inventories and scores, where position would be held up by every lost packet.
    /// It cannot be interpolated too, or have `initial` or `when` fields.
    #[must_use]
    pub fn ordered_component<T: Replicate + Default>(self) -> Self {
        let flags = TypeFlags { is_ordered: true, ..TypeFlags::default() };
        self.declare(Declared { flags, ..Declared::with_default::<T>(Role::Component) })
    }

    /// Registers `T` as a component that clients [draw](crate::Client::drawn) smoothly and a little late, and that
    /// the server can [rewind](crate::Server::rewind).
    #[must_use]
    #[doc(alias("snapshot interpolation"))]
    pub fn interpolated<T: Replicate + Default>(self) -> Self {
        let flags = TypeFlags { is_interpolated: true, ..TypeFlags::default() };
        self.declare(Declared { flags, ..Declared::with_default::<T>(Role::Component) })
            .declare(Declared::hidden::<MotionState>())
    }

    /// Registers `T` as an [interpolated](Self::interpolated) component that says where its entity is, for
    /// [`Scene::pose`](crate::Scene::pose). An entity has at most one.
    #[must_use]
    pub fn posed<T: Posed>(self) -> Self {
        let declared = Declared { pose: Some(pose_of::<T>), ..Declared::with_default::<T>(Role::Component) };
        self.interpolated::<T>().declare(declared)
    }

    /// Registers `T` as an [interpolated](Self::interpolated) component that its owner drives and predicts, and
    /// registers its [input](Self::input) and all that it [declares](Predicted::declare).
    #[must_use]
    pub fn predicted<T: Predicted>(self) -> Self {
        let (is_in_declare, protocol) = (self.is_in_declare, self.tracked::<T>().input::<T::Input>());
        Self { is_in_declare, ..T::declare(Self { is_in_declare: true, ..protocol }) }
    }

    /// Registers `T` as an [interpolated](Self::interpolated) component that clients [track](crate::Client::track). A type
    /// that cannot be predicted is then an error as a server or a client is made, and not only once it is tracked.
    #[must_use]
    pub fn tracked<T: Replicate + Default>(self) -> Self {
        self.interpolated::<T>()
            .declare(Declared { is_predicted: true, ..Declared::with_default::<T>(Role::Component) })
    }

    /// Lets a client give the entities that it owns an `I` on each tick, and the server [drive](crate::Server::drive)
    /// any with one.
    #[must_use]
    pub fn input<I: Replicate + Default>(self) -> Self {
        let input = Declared::with_default::<I>(Role::Input);
        if !input.layouts.as_ref().is_ok_and(|[layout, _]| !layout.shape.is_empty()) {
            return self.declare(input);
        }
        let servers =
            Declared { name: format!("tradelane::Drive<{}>", input.name), ..Declared::hidden::<ServersInput<I>>() };
        self.declare(input).declare(servers).declare(Declared::hidden::<ServerControl>())
    }

    /// Registers the [input](Self::input) `I`, and sends the newest that the server has for each body to all who see that body. A client
    /// that [tracks](crate::Client::track) another player's body then predicts that the player holds that input. Presses are
    /// not relayed.
    #[must_use]
    #[doc(alias("input rebroadcasting", "remote player prediction"))]
    pub fn relayed_input<I: Replicate + Default>(self) -> Self {
        let name = format!("tradelane::Relayed<{}>", I::name());
        self.input::<I>().declare(Declared { name, is_relayed_input: true, ..Declared::hidden::<RelayedInput<I>>() })
    }

    /// Sets how the component `T` is corrected where it is predicted. Only the client's own protocol counts. It takes
    /// the place of a tuning that the type [declares](Predicted::declare) for itself.
    #[must_use]
    pub fn tuned<T: Replicate + Default>(self, tuning: Tuning) -> Self {
        let mut declared = Declared::with_default::<T>(Role::Component);
        if self.is_in_declare { &mut declared.default_tunings } else { &mut declared.tunings }.push(tuning);
        self.declare(declared)
    }

    /// Has a client roll `T` back for any error, though only one beyond the [thresholds](Self::tuned) counts as a correction.
    /// It is for bodies that collide: each collision enlarges an error, even one of rounding, until it shows.
    #[must_use]
    pub fn replay_any_error<T: Replicate + Default>(self) -> Self {
        self.declare(Declared { replays_any_error: true, ..Declared::with_default::<T>(Role::Component) })
    }

    /// Lets clients [act](crate::Client::act) with an `A`.
    #[must_use]
    pub fn action<A: Action>(self) -> Self {
        self.declare(Declared {
            forecast: Some(const { &(predict_action::<A> as PredictActionFn) }),
            ..Declared::message::<A>(Role::Action)
        })
    }

    /// Lets the server [command](crate::Server::command) predicted bodies with a `C`.
    #[must_use]
    pub fn command<C: Replicate + Send + Sync>(self) -> Self {
        let flags = TypeFlags { is_timed: true, ..TypeFlags::default() };
        self.declare(Declared { flags, ..Declared::message::<C>(Role::Command) })
    }

    /// Lets the server send `E` to clients, reliably and in order.
    #[must_use]
    pub fn server_event<E: Replicate + Send + Sync>(self) -> Self {
        self.event::<E>(Role::ServerEvent, "server_event", TypeFlags::default())
    }

    /// Lets clients send `E` to the server, reliably and in order, aimed at none or at an entity of their own.
    #[must_use]
    pub fn client_event<E: Replicate + Send + Sync>(self) -> Self {
        self.event::<E>(Role::ClientEvent, "client_event", TypeFlags::default())
    }

    /// Like [`client_event`](Self::client_event), but `E` may be aimed at any entity that its sender sees.
    #[must_use]
    pub fn client_event_at_any<E: Replicate + Send + Sync>(self) -> Self {
        self.event::<E>(
            Role::ClientEvent,
            "client_event_at_any",
            TypeFlags { aims_at_any: true, ..TypeFlags::default() },
        )
    }

    /// Like [`server_event`](Self::server_event), but `E` is sent once, and may be lost or overtaken.
    #[must_use]
    pub fn unreliable_server_event<E: Replicate + Send + Sync>(self) -> Self {
        self.event::<E>(
            Role::ServerEvent,
            "unreliable_server_event",
            TypeFlags { is_unreliable: true, ..TypeFlags::default() },
        )
    }

    /// Like [`client_event`](Self::client_event), but `E` is sent once, and may be lost or overtaken.
    #[must_use]
    pub fn unreliable_client_event<E: Replicate + Send + Sync>(self) -> Self {
        self.event::<E>(
            Role::ClientEvent,
            "unreliable_client_event",
            TypeFlags { is_unreliable: true, ..TypeFlags::default() },
        )
    }

    /// Like [`server_event`](Self::server_event), but a client holds `E` back until it draws the tick that `E` was
    /// sent on, so that a sound goes with what is seen. It may then follow later events that are not delayed.
    #[must_use]
    pub fn delayed_server_event<E: Replicate + Send + Sync>(self) -> Self {
        self.event::<E>(Role::ServerEvent, "delayed_server_event", TypeFlags { is_timed: true, ..TypeFlags::default() })
    }

    /// Lets the server give clients an `S`, which they hold by the time they have joined.
    #[must_use]
    pub fn settings<S: Replicate + Send + Sync>(self) -> Self {
        self.declare(Declared::message::<S>(Role::Settings))
    }

    /// Tells every client an asset name when it joins, so that it can send the name before it has seen it in a value.
    #[must_use]
    pub fn asset(mut self, name: impl Into<AssetName>) -> Self {
        self.declarations.assets.push(name.into());
        self
    }

    pub(super) fn declare(mut self, new: Declared) -> Self {
        self.declarations.add_type(new);
        self
    }

    fn event<E: Replicate + Send + Sync>(self, role: Role, method: &'static str, flags: TypeFlags) -> Self {
        let methods = Vec::from_iter((!self.is_in_declare).then_some(method));
        self.declare(Declared { flags, methods, ..Declared::message::<E>(role) })
    }
}

fn pose_of<T: Posed>(blended: BlendedRestore) -> Pose {
    let mut value = T::default();
    blended.update(&mut value);
    value.pose()
}

fn predict_action<A: Action>(action: &Event, forecast: &mut Forecast) -> Result<(), ActionError> {
    action.get::<A>().map_or(Ok(()), |action| action.predict(forecast))
}
