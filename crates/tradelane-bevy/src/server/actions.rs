//! Delivering players' actions to the server's observers, and passing the verdicts to the engine.

use std::any::TypeId;
use std::collections::HashMap;
use std::marker::PhantomData;

use bevy_ecs::prelude::*;
use tradelane::{Action, ClientId, Request, Scene, Server};

use super::ids;
use super::interest::RemovedEntities;
use crate::base::entities::NetEntities;
use crate::endpoint::server::NetServer;

/// Triggered on the server for a player's action, just before the action's [`NetTick`](crate::NetTick). An observer
/// takes the event as `mut`, and accepts or refuses the action. An action that no observer answers is refused.
///
/// ```
/// use bevy_ecs::prelude::*;
/// use tradelane::{Action, Replicate};
/// use tradelane_bevy::*;
///
/// #[derive(Replicate)]
/// struct Plant;
///
/// impl Action for Plant {}
///
/// fn plant(mut asked: On<Requested<Plant>>, mut commands: Commands) {
///     let tree = commands.spawn((Replicated, Owner(asked.client))).id();
///     asked.accept_with([tree]);
/// }
///
/// bevy_app::App::new().add_plugins(TradelanePlugin::default()).action::<Plant>().add_observer(plant);
/// ```
#[derive(Event)]
#[doc(alias = "RPC", alias = "request")]
pub struct Requested<A: Action> {
    /// The player.
    pub client: ClientId,
    /// The entity that acts, which is the player's.
    pub body: Entity,
    /// The entity that the action is aimed at, if the entity exists and the player sees it. The target is only the
    /// player's claim, so check it.
    pub target: Option<Entity>,
    request: Request,
    answer: Option<Result<Vec<Entity>, String>>,
    action: PhantomData<A>,
}

impl<A: Action> Requested<A> {
    /// What the player does.
    pub fn action(&self) -> &A {
        self.request.get().expect("a request is triggered as its own type")
    }

    /// The engine's request, which says how late the action is and how far it rewinds.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The world as the player had drawn it; see [`Server::rewind`]. [`NetEntities`] maps the scene's ids.
    #[doc(alias = "lag compensation", alias = "hit registration")]
    pub fn rewind<'a>(&self, server: &'a Server) -> Scene<'a> {
        server.rewind(&self.request)
    }

    /// Accepts the action, unless an observer refuses it.
    pub fn accept(&mut self) {
        self.accept_with([]);
    }

    /// Like [`accept`](Self::accept), with the [`Replicated`](crate::Replicated) entities that the action has spawned,
    /// in the order that its forecast spawned them. The entities move in this very tick. Give an entity an
    /// [`Owner`](crate::Owner) for it to go on being predicted.
    pub fn accept_with(&mut self, spawned: impl IntoIterator<Item = Entity>) {
        if let Ok(all) = self.answer.get_or_insert(Ok(Vec::new())) {
            all.extend(spawned);
        }
    }

    /// Refuses the action, so that the player's client undoes it.
    pub fn refuse(&mut self, reason: impl Into<String>) {
        self.answer = Some(Err(reason.into()));
    }
}

/// For each registered action, how to trigger its observers.
#[derive(Resource, Default)]
pub(crate) struct ActionTriggers(HashMap<TypeId, fn(&mut World, Request)>);

impl ActionTriggers {
    pub fn add<A: Action>(&mut self) {
        self.0.insert(TypeId::of::<A>(), trigger_request::<A>);
    }
}

pub(crate) fn deliver(world: &mut World) {
    while let Some(request) = world.get_resource_mut::<NetServer>().and_then(|mut server| server.next_action()) {
        match world.resource::<ActionTriggers>().0.get(&request.kind()) {
            Some(trigger) => trigger(world, request),
            None => answer(world, request, Err("the server's app has not registered it with `action`".into())),
        }
    }
}

fn trigger_request<A: Action>(world: &mut World, request: Request) {
    let entities = world.resource::<NetEntities>();
    let (client, target) = (request.client(), request.target().and_then(|target| entities.get(target)));
    let Some(body) = entities.get(request.body()) else {
        return answer(world, request, Err("the body is gone".into()));
    };
    let mut requested = Requested::<A> { client, body, target, request, answer: None, action: PhantomData };
    world.trigger_ref(&mut requested);
    world.flush();
    // The engine refuses an action that has no answer.
    if let Some(outcome) = requested.answer {
        answer(world, requested.request, outcome);
    }
}

fn answer(world: &mut World, request: Request, outcome: Result<Vec<Entity>, String>) {
    let outcome = outcome.map(|spawned| {
        // Spawned entities are matched to the forecast's by index, so the list ends at the first entity with no id.
        let ids: Vec<_> = spawned
            .iter()
            .map_while(|&entity| {
                ids::assign_now(world, entity).or_else(|| world.resource::<RemovedEntities>().id(entity))
            })
            .collect();
        spawned.get(ids.len()).inspect(|lost| tracing::error!("an action spawned {lost}, which is not `Replicated`"));
        ids
    });
    let Some(mut server) = world.get_resource_mut::<NetServer>() else { return };
    let answered = match outcome {
        Ok(spawned) => server.accept(request, &spawned),
        Err(reason) => server.refuse(request, reason),
    };
    answered.unwrap_or_else(|cause| tracing::error!("an action was not answered: {cause}"));
}
