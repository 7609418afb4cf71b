//! One tick of a game that steps its own physics, written once for both sides.

use super::scene::Scene;
use crate::base::{NetId, Tick};
use crate::error::PredictError;
use crate::value::Replicate;

/// What a tick needs from a [`Server`](crate::Server) or a [`Client`](crate::Client), for a game that moves several
/// bodies together, as a physics engine does. It is [`Step`](crate::Step) for any number of entities.
///
/// A client names what it predicts with [`track`](crate::Client::track), and runs the same function for each tick
/// of [`next_replay`](crate::Client::next_replay) and then of [`next_tick`](crate::Client::next_tick). It starts each
/// from [`predicted`](crate::Client::predicted), where the server starts from the game's own state.
///
/// ```
/// use tradelane::{Client, NetId, PredictError, Replicate, Simulation};
///
/// #[derive(Replicate, Default)]
/// struct Place(#[replicate(step = 0.001)] f32);
///
/// /// A player, who pushes a crate.
/// fn tick(side: &mut impl Simulation, ids: [NetId; 2], [me, cargo]: &mut [Place; 2]) -> Result<(), PredictError> {
///     me.0 += 0.1 * f32::from(side.input::<i8>(ids[0])?.signum());
///     cargo.0 = cargo.0.max(me.0 + 1.0);
///     side.commit(ids[0], me)?;
///     side.commit(ids[1], cargo)
/// }
///
/// fn client_frame(client: &mut Client, ids: [NetId; 2], stick: i8) -> Result<(), PredictError> {
///     ids.into_iter().try_for_each(|id| client.track::<Place>(id))?;
///     client.set_input(ids[0], &stick)?;
///     while client.next_replay().or_else(|| client.next_tick()).is_some() {
///         let mut places = ids.map(|id| client.predicted(id).unwrap_or_default());
///         tick(client, ids, &mut places)?;
///     }
///     Ok(())
/// }
/// ```
pub trait Simulation {
    /// The tick being run.
    fn current_tick(&self) -> Tick;

    /// Whether a client is running an earlier tick again.
    fn is_replay(&self) -> bool;

    /// A body's input for this tick. It is the default for a body that nobody owns or drives, and on a client for
    /// another player's body, unless the input is [relayed](crate::Protocol::relayed_input).
    fn input<I: Replicate + Default>(&mut self, body: NetId) -> Result<I, PredictError>;

    /// See [`Step::commands`](crate::Step::commands). A client has only those for its own entities.
    fn commands<M: Replicate>(&self, entity: NetId) -> impl Iterator<Item = &M>;

    /// See [`Step::actions`](crate::Step::actions).
    fn actions<A: Replicate>(&self, body: NetId) -> impl Iterator<Item = &A>;

    /// Every entity as it was before this tick. A client extrapolates those that it does not predict.
    fn others(&self) -> Scene<'_>;

    /// Rounds `value` as both sides do, and makes it the entity's state after this tick. A tracked component
    /// that is not committed stays as it was.
    fn commit<T: Replicate>(&mut self, entity: NetId, value: &mut T) -> Result<(), PredictError>;

    /// See [`Step::emit`](crate::Step::emit). On a client it does nothing for another player's entity.
    fn emit<E: Replicate + Send + Sync>(&mut self, entity: NetId, event: &E) -> Result<(), PredictError>;

    /// See [`Step::mark_teleport`](crate::Step::mark_teleport). Call it after [`commit`](Self::commit). On the server
    /// it serves for any write to an interpolated component.
    fn mark_teleport(&mut self, entity: NetId);
}
