//! What an action is run against on a client.

use std::collections::BTreeMap;

use super::{Action, ActionError, Attempt};
use crate::event::Event;
use crate::ids::NetId;
use crate::limits::MAX_ACTION_SPAWNS;
use crate::predict::Predictor;
use crate::replicate::Mirror;
use crate::schema::{Role, Schema, TypeIndex};
use crate::time::Tick;
use crate::value::{Replicate, View};

/// The components that pending actions have set or removed. An entity that one has spawned is always in it.
pub(crate) type Overlay = BTreeMap<NetId, BTreeMap<TypeIndex, Option<(Vec<i64>, View)>>>;

pub(crate) type ForecastFn = fn(&Event, &mut Forecast) -> Result<(), ActionError>;

pub(crate) fn forecast_of<A: Action>(action: &Event, forecast: &mut Forecast) -> Result<(), ActionError> {
    action.get::<A>().map_or(Ok(()), |action| action.predict(forecast))
}

/// The server's state with the player's earlier pending actions on top, for [`Action::predict`] to change.
/// If that returns an error, none of its changes show.
pub struct Forecast<'a> {
    pub(super) schema: &'a Schema,
    pub(super) mirror: &'a Mirror,
    pub(super) predictor: &'a Predictor,
    pub(super) attempt: Attempt,
    pub(super) earlier: &'a Overlay,
    pub(super) changes: Overlay,
    /// The ids that its spawns had when it last ran, and how many it has taken again.
    pub(super) spawned: &'a mut Vec<NetId>,
    pub(super) spawn_count: usize,
    pub(super) ids_made: &'a mut u64,
}

impl Forecast<'_> {
    /// The entity that acts.
    pub fn body(&self) -> NetId {
        self.attempt.body
    }

    /// The entity that the action is [aimed at](crate::Client::act_at).
    pub fn target(&self) -> Option<NetId> {
        self.attempt.target
    }

    /// The tick that the action is for.
    pub fn tick(&self) -> Tick {
        self.attempt.tick
    }

    /// An entity's `T`. One that is predicted by ticks is as it was just before the action's.
    pub fn get<T: Replicate + Default>(&self, entity: NetId) -> Option<T> {
        let component = self.schema.find::<T>(Role::Component)?;
        let [own, earlier] = [&self.changes, self.earlier].map(|layer| layer.get(&entity)?.get(&component));
        let (words, view) = match (self.predictor.track(entity, component), own.or(earlier)) {
            (Some(track), _) if own.is_none() => (track.state_after(self.tick().earlier_by(1)), track.view),
            (_, Some(changed)) => changed.as_ref().map(|(words, view)| (words.as_slice(), *view))?,
            _ => self.mirror.unforecast(entity, component, self.schema)?,
        };
        let (mut value, is_here) = (T::default(), |entity| self.mirror.get(entity).is_some());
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
        let view = self.mirror.ordered_view(entity).ok_or(ActionError::NoSuchEntity(entity))?;
        let is_ordered = self.schema[component].declared.manner.is_ordered;
        if is_ordered { Ok((component, view)) } else { Err(ActionError::NotOrdered(T::name())) }
    }
}
