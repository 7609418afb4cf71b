//! Sending a player's actions, and reporting the server's verdicts.

use bevy_ecs::prelude::*;
use tradelane::{Action, ActionError, ActionId, SendError, Simulation};

use super::receive;
use crate::base::entities::NetEntity;
use crate::base::phase::Phase;
use crate::endpoint::client::NetClient;

/// Triggered for the player who takes an action, once the forecast is in the world: the time for a muzzle flash. For an
/// action that an observer of the binding's own events takes, the forecast follows within the frame.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct Acted<A: Action> {
    /// What the player does.
    pub action: A,
    /// The entity that acts.
    pub body: Entity,
    /// The entity that the action is aimed at.
    pub target: Option<Entity>,
}

/// Triggered for the player once for each action: when the server's verdict and all of the action's changes are in the
/// world, or at once, with no [`Acted`], if the action could not be taken. None comes after the connection has ended.
#[derive(Event, Debug)]
#[non_exhaustive]
#[doc(alias = "verdict", alias = "response")]
pub struct Answered<A: Action> {
    /// What the player did.
    pub action: A,
    /// The entity that acted, which may be gone.
    pub body: Entity,
    /// The entity that the action was aimed at.
    pub target: Option<Entity>,
    /// The server's refusal is an [`ActionError::Refused`].
    pub outcome: Result<(), ActionError>,
}

/// Takes [actions](crate::ReplicateApp::action) for this app's player. Act in `Update` or later, so that the server
/// rewinds to what is [`Drawn`](crate::Drawn). In a replay these methods do nothing, as the live tick took the action.
#[doc(alias = "RPC", alias = "ability", alias = "predicted action")]
pub trait Act {
    /// Has an [`Owned`](crate::Owned) entity take an action; see [`Client::act`](tradelane::Client::act).
    fn act<A: Action>(&mut self, body: Entity, action: A);

    /// Like [`act`](Self::act), aimed at an entity; see [`Client::act_at`](tradelane::Client::act_at).
    fn act_at<A: Action>(&mut self, body: Entity, target: Entity, action: A);
}

impl Act for Commands<'_, '_> {
    fn act<A: Action>(&mut self, body: Entity, action: A) {
        self.queue(move |world: &mut World| act(world, Acted { action, body, target: None }));
    }

    fn act_at<A: Action>(&mut self, body: Entity, target: Entity, action: A) {
        self.queue(move |world: &mut World| act(world, Acted { action, body, target: Some(target) }));
    }
}

fn send<A: Action>(world: &mut World, acted: &Acted<A>) -> Result<ActionId, ActionError> {
    let id = |entity| world.get::<NetEntity>(entity).map(NetEntity::id).ok_or(format!("{entity} is not replicated"));
    let (body, target) = (id(acted.body)?, acted.target.map(id).transpose()?);
    let mut client = world.get_resource_mut::<NetClient>().ok_or(SendError::NotJoined)?;
    match target {
        Some(target) => client.act_at(body, target, &acted.action),
        None => client.act(body, &acted.action),
    }
}

fn answer<A: Action>(world: &mut World, Acted { action, body, target }: Acted<A>, outcome: Result<(), ActionError>) {
    world.trigger(Answered { action, body, target, outcome });
}

fn act<A: Action>(world: &mut World, mut acted: Acted<A>) {
    if world.get_resource::<NetClient>().is_some_and(|client| client.is_replay()) {
        return;
    }
    let id = match send(world, &acted) {
        Ok(id) => id,
        Err(cause) => {
            if matches!(cause, ActionError::Unregistered(_) | ActionError::NotOrdered(_) | ActionError::Value(_)) {
                tracing::error!("an action was not taken: {cause}");
            }
            return answer(world, acted, Err(cause));
        }
    };
    show_forecast(world);
    world.trigger_ref(&mut acted);
    if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        client.state.verdict_callbacks.insert(id, Box::new(move |world, outcome| answer(world, acted, outcome)));
    }
}

/// Puts an action's forecast in the world at once, because this frame has already handled its notices, and may already
/// have run [`Phase::Draw`].
fn show_forecast(world: &mut World) {
    let spawned = |world: &World| world.get_resource::<NetClient>().map(|client| client.state.provisional_spawns);
    let before = spawned(world);
    receive::handle_notices(world);
    if spawned(world) > before {
        Phase::Draw.run(world);
    }
}
