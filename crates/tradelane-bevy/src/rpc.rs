//! Requests from a player that the server replies to, at once or later.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::time::Duration;

use bevy_app::{App, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::{ClientId, Replicate, SendError, Status};

use crate::base::schedules::NetSystems;
use crate::endpoint::client::NetClient;
use crate::endpoint::serial::Serial;
use crate::events::send::SendEvents;
use crate::events::triggers::{FromClient, FromServer};
use crate::server::players::{Connection, Connections};

/// A request that has a reply. Register it with [`rpc`](crate::ReplicateApp::rpc).
///
/// ```
/// use bevy_ecs::prelude::*;
/// use tradelane::Replicate;
/// use tradelane_bevy::*;
///
/// #[derive(Replicate, Clone)]
/// struct Price(String);
///
/// impl Rpc for Price {
///     type Reply = Option<u32>;
/// }
///
/// fn ask(mut commands: Commands) {
///     commands.call(Price("ore".into()));
/// }
///
/// fn answer(called: On<Called<Price>>, mut commands: Commands) {
///     commands.reply(called.responder, (called.request.0 == "ore").then_some(12));
/// }
///
/// fn show(replied: On<Replied<Price>>) {
///     println!("{} costs {:?}", replied.request.0, replied.reply);
/// }
///
/// bevy_app::App::new().add_plugins(TradelanePlugin::default()).rpc::<Price>().add_observer(answer).add_observer(show);
/// ```
#[doc(alias = "request", alias = "response")]
pub trait Rpc: Replicate + Clone + Send + Sync {
    /// What the server replies with.
    type Reply: Replicate + Clone + Send + Sync;

    /// How long a player waits for the reply, in real time. A later reply is dropped.
    const TIMEOUT: Duration = Duration::from_secs(10);
}

/// Triggered on the server for a player's request.
#[derive(Event)]
#[non_exhaustive]
pub struct Called<R: Rpc> {
    /// The player.
    pub client: ClientId,
    /// What it asks.
    pub request: R,
    /// Pass this to [`reply`](RpcCommands::reply). Keep it, as in a component or a task, to reply later.
    pub responder: Responder<R>,
}

/// Names one request that awaits its reply.
pub struct Responder<R> {
    connection: Entity,
    number: u64,
    request: PhantomData<fn(R)>,
}

impl<R> Clone for Responder<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Responder<R> {}

/// Triggered for the player exactly once for each request.
#[derive(Event)]
#[non_exhaustive]
pub struct Replied<R: Rpc> {
    /// What the player asked.
    pub request: R,
    /// The server's reply, or why there is none.
    pub reply: Result<R::Reply, NoReply>,
}

/// Why a request has no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoReply {
    /// [`Rpc::TIMEOUT`] has passed. The server may still have acted on the request.
    #[error("the server did not reply in time")]
    TimedOut,
    /// The connection has ended. The server may still have acted on the request.
    #[error("the connection ended before the reply")]
    Disconnected,
    /// The request did not leave.
    #[error(transparent)]
    NotSent(#[from] SendError),
}

/// Makes requests, and replies to them.
pub trait RpcCommands {
    /// Sends a request from this app's player. The outcome is a [`Replied`].
    fn call<R: Rpc>(&mut self, request: R);

    /// On the server, replies to a request. Nothing is sent if its player's connection has ended.
    fn reply<R: Rpc>(&mut self, responder: Responder<R>, reply: R::Reply);
}

#[derive(Replicate, Clone)]
pub(crate) struct RpcCall<R> {
    number: u64,
    request: R,
}

#[derive(Replicate, Clone)]
pub(crate) struct RpcReply<R: Rpc> {
    number: u64,
    reply: R::Reply,
}

struct Pending<R> {
    request: R,
    client: Serial,
    deadline: Duration,
}

#[derive(Resource)]
struct Calls<R: Rpc> {
    made: u64,
    pending: BTreeMap<u64, Pending<R>>,
}

fn send<R: Rpc>(world: &mut World, request: &R) -> Result<(), SendError> {
    let name = std::any::type_name::<R>();
    let number = world.get_resource::<Calls<R>>().unwrap_or_else(|| panic!("add `app.rpc::<{name}>()`")).made;
    let deadline = world.resource::<Time<Real>>().elapsed().saturating_add(R::TIMEOUT);
    let mut client = world.get_resource_mut::<NetClient>().ok_or(SendError::NotJoined)?;
    client.send_event(&RpcCall { number, request: request.clone() })?;
    let pending = Pending { request: request.clone(), client: client.serial, deadline };
    let mut calls = world.resource_mut::<Calls<R>>();
    calls.made += 1;
    calls.pending.insert(number, pending);
    Ok(())
}

impl RpcCommands for Commands<'_, '_> {
    fn call<R: Rpc>(&mut self, request: R) {
        self.queue(move |world: &mut World| {
            if let Err(cause) = send(world, &request) {
                world.trigger(Replied { request, reply: Err(cause.into()) });
            }
        });
    }

    fn reply<R: Rpc>(&mut self, Responder { connection, number, .. }: Responder<R>, reply: R::Reply) {
        self.queue(move |world: &mut World| {
            if let Some(&Connection { client, .. }) = world.get(connection) {
                world.commands().send_to_clients(client, None, RpcReply::<R> { number, reply });
            }
        });
    }
}

fn on_call<R: Rpc>(call: On<FromClient<RpcCall<R>>>, connections: Res<Connections>, mut commands: Commands) {
    if let Some(connection) = connections.get(call.client) {
        let responder = Responder { connection, number: call.event.number, request: PhantomData };
        commands.trigger(Called { client: call.client, request: call.event.request.clone(), responder });
    }
}

fn on_reply<R: Rpc>(reply: On<FromServer<RpcReply<R>>>, mut calls: ResMut<Calls<R>>, mut commands: Commands) {
    if let Some(Pending { request, .. }) = calls.pending.remove(&reply.event.number) {
        commands.trigger(Replied { request, reply: Ok(reply.event.reply.clone()) });
    }
}

fn give_up<R: Rpc>(
    (time, client): (Res<Time<Real>>, Option<Res<NetClient>>),
    mut calls: ResMut<Calls<R>>,
    mut commands: Commands,
) {
    let joined = client.filter(|client| matches!(client.status(), Status::Joined(_))).map(|client| client.serial);
    let is_over = |_: &u64, call: &mut Pending<R>| Some(call.client) != joined || call.deadline <= time.elapsed();
    for (_, Pending { request, client, .. }) in calls.pending.extract_if(.., is_over) {
        let cause = if Some(client) == joined { NoReply::TimedOut } else { NoReply::Disconnected };
        commands.trigger(Replied { request, reply: Err(cause) });
    }
}

pub(crate) fn add<R: Rpc>(app: &mut App) {
    app.insert_resource(Calls::<R> { made: 0, pending: BTreeMap::new() })
        .add_observer(on_call::<R>)
        .add_observer(on_reply::<R>)
        .add_systems(PreUpdate, give_up::<R>.after(NetSystems::Receive));
}
