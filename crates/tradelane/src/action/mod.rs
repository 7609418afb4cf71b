//! What a player does and sees done at once: shots, spawns, moves of items.
//!
//! A client shows the server's state with its pending actions on top. The server runs each on its tick, and sends
//! what that changed in one *group* with its verdict, which the client takes in whole.

mod desk;
mod forecast;
mod messages;
mod pending;

pub use desk::Request;
pub(crate) use desk::{Account, Desk};
pub use forecast::Forecast;
pub(crate) use forecast::{ForecastFn, Overlay, forecast_of};
pub(crate) use messages::{Attempt, Ruling, group_end, group_start, read_group};
pub(crate) use pending::PendingActions;

use crate::error::SendError;
use crate::ids::NetId;
use crate::limits::{MAX_ACTION_SPAWNS, MAX_PENDING_ACTIONS};
use crate::schema::Unregistered;
use crate::value::{Replicate, ValueError};

/// Something that a player does on a tick, which the server accepts or refuses.
///
/// It shows at once, and is never shown twice: in the frame that its verdict arrives, the prediction gives way to
/// the real result, or is undone. It can do three things, on both sides before its tick's movement:
///
/// - change [ordered components](crate::Protocol::ordered_component), of any entity that the player sees;
/// - spawn entities, which can be [`Predicted`](crate::Predicted) at once, like a projectile;
/// - move the player's body, whose step reads it with [`Step::actions`](crate::Step::actions), in replays too.
///
/// ```
/// use tradelane::{Action, ActionError, Forecast, Replicate, Server};
///
/// #[derive(Replicate, Default)]
/// struct Purse(u32);
///
/// #[derive(Replicate)]
/// struct Pay(u32);
///
/// impl Pay {
///     fn apply(&self, purse: &mut Purse) -> Result<(), &'static str> {
///         purse.0.checked_sub(self.0).map(|left| purse.0 = left).ok_or("not enough money")
///     }
/// }
///
/// impl Action for Pay {
///     fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
///         let mut purse = forecast.get(forecast.body()).unwrap_or_default();
///         self.apply(&mut purse)?;
///         forecast.set(forecast.body(), &purse)
///     }
/// }
///
/// fn server_tick(server: &mut Server, purse: &mut Purse) -> Result<(), Box<dyn std::error::Error>> {
///     while let Some(request) = server.next_action() {
///         match request.get::<Pay>().map_or(Err("unknown"), |pay| pay.apply(purse)) {
///             Ok(()) => {
///                 server.set(request.body(), purse)?;
///                 server.accept(request, &[])?;
///             }
///             Err(reason) => server.refuse(request, reason)?,
///         }
///     }
///     Ok(())
/// }
/// ```
pub trait Action: Replicate + Send + Sync {
    /// Shows what the action is expected to do. It runs when the player acts, when an error keeps the action from
    /// being sent, and again whenever the server's state changes beneath it, when an error hides it until its
    /// verdict. So it must have no other effect. By default it shows nothing.
    fn predict(&self, _forecast: &mut Forecast) -> Result<(), ActionError> {
        Ok(())
    }
}

/// Counts one client's actions from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActionId(pub(crate) u64);

/// The server's answer to an action.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// What [`Client::act`](crate::Client::act) returned.
    pub action: ActionId,
    /// If it was refused, the server's reason. Show it with [`Printable`](crate::Printable).
    pub outcome: Result<(), String>,
}

/// Why an action was not taken, or not answered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ActionError {
    /// The game's rules forbid it. Text converts into this.
    #[error("{0}")]
    Refused(String),
    /// The body is not here, or is another's.
    #[error("this client does not own an entity {0} to act with")]
    NotOwned(NetId),
    /// The entity is not one that the server has sent, or that a pending action has spawned.
    #[error("there is no entity {0} for the action to aim at or change")]
    NoSuchEntity(NetId),
    /// The component could arrive apart from the verdict, and the action would show twice.
    #[error("an action changes only ordered components: add `.ordered_component::<{0}>()`, or use `Step::actions`")]
    NotOrdered(String),
    /// The client is at [`MAX_PENDING_ACTIONS`].
    #[error("{MAX_PENDING_ACTIONS} actions still await their verdicts: try again later")]
    TooManyPending,
    /// The action is beyond [`MAX_ACTION_SPAWNS`].
    #[error("an action spawns at most {MAX_ACTION_SPAWNS} entities")]
    TooManySpawns,
    /// The server has refused the action already, because a send came before the game's answer.
    #[error("an action is answered in the frame that `next_action` gave it, before `send`")]
    AnsweredTooLate,
    /// The action cannot be sent.
    #[error(transparent)]
    Send(#[from] SendError),
    /// A type is not registered.
    #[error(transparent)]
    Unregistered(#[from] Unregistered),
    /// A value could not be sent.
    #[error(transparent)]
    Value(#[from] ValueError),
}

impl From<&str> for ActionError {
    fn from(reason: &str) -> Self {
        Self::Refused(reason.into())
    }
}

impl From<String> for ActionError {
    fn from(reason: String) -> Self {
        Self::Refused(reason)
    }
}
