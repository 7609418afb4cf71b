//! What a simulating system reads about its tick.

use std::marker::PhantomData;
use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_time::Time;
use tradelane::{Client, Hertz, Replicate, Scene, Server, Simulation, Tick};

use crate::base::entities::NetEntities;
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;

/// The tick that [`Simulate`](crate::Simulate), [`NetTick`](crate::NetTick) or `FixedUpdate` is running, on either side. For commands,
/// events and teleports in the tick, see [`BodyCommands`](crate::BodyCommands).
#[derive(SystemParam)]
pub struct ThisTick<'w, 's> {
    server: Option<Res<'w, NetServer>>,
    client: Option<Res<'w, NetClient>>,
    entities: Res<'w, NetEntities>,
    state: PhantomData<&'s ()>,
}

impl ThisTick<'_, '_> {
    fn server(&self) -> Option<&Server> {
        self.server.as_deref().map(|server| &**server)
    }

    /// The client, except on a listen server, whose ticks are the server's.
    fn client(&self) -> Option<&Client> {
        self.client.as_deref().filter(|_| self.server.is_none()).map(|client| &**client)
    }

    /// The tick's number.
    pub fn number(&self) -> Tick {
        self.server().map(Server::tick).or_else(|| self.client()?.tick()).unwrap_or_default()
    }

    /// The tick's length, which is zero until a client has heard from its server.
    pub fn delta(&self) -> Duration {
        let rate = self.server().map(Server::tick_rate).or_else(|| self.client()?.tick_rate());
        rate.map(Hertz::interval).unwrap_or_default()
    }

    /// Whether a client is replaying this tick after a rollback.
    pub fn is_replay(&self) -> bool {
        self.client().is_some_and(Client::is_replay)
    }

    /// The server's [commands](crate::BodyCommands::command_body) of this type for an entity. Apply the commands before
    /// moving the entity. A client has only the commands for the entities that it owns.
    pub fn commands<M: Replicate>(&self, entity: Entity) -> impl Iterator<Item = &M> {
        let id = self.entities.id(entity);
        let on_server = self.server().zip(id).into_iter().flat_map(|(server, id)| server.commands(id));
        on_server.chain(self.client().zip(id).into_iter().flat_map(|(client, id)| client.commands(id)))
    }

    /// The [actions](crate::Act) of this type that a body's owner takes in this tick, unless they have been refused.
    /// Apply the actions before moving the body. A client has only its own actions.
    pub fn actions<A: Replicate>(&self, body: Entity) -> impl Iterator<Item = &A> {
        let id = self.entities.id(body);
        let on_server = self.server().zip(id).into_iter().flat_map(|(server, id)| server.actions(id));
        on_server.chain(self.client().zip(id).into_iter().flat_map(|(client, id)| client.actions(id)))
    }

    /// Every entity as it was before this tick, to collide with. A client extrapolates the entities that it does not
    /// predict.
    pub fn others(&self) -> Scene<'_> {
        self.server().map(Server::others).or_else(|| self.client().map(Client::others)).unwrap_or_default()
    }
}

/// A run condition for [`Simulate`](crate::Simulate): true while a client runs an earlier tick again.
#[doc(alias = "rollback", alias = "resimulation")]
pub fn is_replay(tick: ThisTick) -> bool {
    tick.is_replay()
}

/// A run condition that is true on one tick in each `period` of game time: the same ticks on both sides, and in replays. Use
/// it in [`Simulate`](crate::Simulate) in place of Bevy's `on_timer`, which would count replayed ticks again.
#[doc(alias = "on_timer")]
pub fn every(period: Duration) -> impl FnMut(Res<Time>) -> bool + Clone {
    move |time| time.elapsed().as_nanos() % period.as_nanos().max(1) < time.delta().as_nanos()
}
