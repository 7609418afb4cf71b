//! The trait for what a player does and sees done at once.

use std::collections::BTreeMap;

use crate::base::{MAX_ACTION_SPAWNS, NetId, Tick};
use crate::client::Forecast;
use crate::codec::TypeIndex;
use crate::error::ActionError;
use crate::schema::Role;
use crate::value::{Replicate, View};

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
#[doc(alias("RPC", "predicted action"))]
pub trait Action: Replicate + Send + Sync {
    /// Shows what the action is expected to do. By default it shows nothing.
    ///
    /// It runs when the player acts, and an error then keeps the action from being sent. It runs again whenever the
    /// server's state changes, and an error then hides the action until its verdict. So it must have no other effect.
    fn predict(&self, _forecast: &mut Forecast) -> Result<(), ActionError> {
        Ok(())
    }
}

impl Forecast<'_> {
    /// The entity that acts.
    pub fn body(&self) -> NetId {
        self.header.body
    }

    /// The entity that the action is [aimed at](crate::Client::act_at).
    pub fn target(&self) -> Option<NetId> {
        self.header.target
    }

    /// The tick that the action is for.
    pub fn tick(&self) -> Tick {
        self.header.tick
    }

    /// An entity's `T`. A predicted component is as it was just before the action's tick.
    pub fn get<T: Replicate + Default>(&self, entity: NetId) -> Option<T> {
        let component = self.schema.find::<T>(Role::Component)?;
        let [own, earlier] = [&self.changes, self.earlier].map(|layer| layer.get(&entity)?.get(&component));
        let (words, view) = match (self.predictor.track(entity, component), own.or(earlier)) {
            (Some(track), _) if own.is_none() => (track.state_after(self.tick().earlier_by(1)), track.view),
            (_, Some(changed)) => changed.as_ref().map(|(words, view)| (words.as_slice(), *view))?,
            _ => self.replicas.unforecast(entity, component, self.schema)?,
        };
        let (mut value, is_here) = (T::default(), |entity| self.replicas.get(entity).is_some());
        self.schema.restore(words, view).resolving(&is_here).update(&mut value);
        Some(value)
    }

    /// Adds or changes an ordered component, or any component of an entity that a pending action has spawned.
    pub fn set<T: Replicate>(&mut self, entity: NetId, value: &T) -> Result<(), ActionError> {
        let ((component, view), mut words) = (self.place::<T>(entity)?, Vec::new());
        self.schema.capture(&mut words, view).run(value)?;
        self.changes.entry(entity).or_default().insert(component, Some((words, view)));
        Ok(())
    }

    /// Takes off a component that could be [`set`](Self::set).
    pub fn remove<T: Replicate>(&mut self, entity: NetId) -> Result<(), ActionError> {
        let (component, _) = self.place::<T>(entity)?;
        self.changes.entry(entity).or_default().insert(component, None);
        Ok(())
    }

    /// Makes a *provisional* entity, with the same id each time that the action runs. At the verdict it is
    /// [replaced](crate::ClientNotice::Replaced) by the one in the same place among those that the server
    /// [accepts](crate::Server::accept) the action with, or else despawned.
    pub fn spawn(&mut self) -> Result<NetId, ActionError> {
        if self.spawn_count == MAX_ACTION_SPAWNS {
            return Err(ActionError::TooManySpawns);
        }
        if self.spawn_count == self.spawned.len() {
            self.spawned.push(NetId::provisional(*self.ids_made));
            *self.ids_made += 1;
        }
        let entity = self.spawned[self.spawn_count];
        self.spawn_count += 1;
        self.changes.insert(entity, BTreeMap::new());
        Ok(entity)
    }

    fn place<T: Replicate>(&self, entity: NetId) -> Result<(TypeIndex, View), ActionError> {
        let component = self.schema.require::<T>(Role::Component)?;
        if entity.is_provisional() && (self.changes.contains_key(&entity) || self.earlier.contains_key(&entity)) {
            return Ok((component, View::Owner));
        }
        let view = self.replicas.ordered_view(entity).ok_or(ActionError::NoSuchEntity(entity))?;
        let is_ordered = self.schema[component].declared.flags.is_ordered;
        if is_ordered { Ok((component, view)) } else { Err(ActionError::NotOrdered(T::name())) }
    }
}
