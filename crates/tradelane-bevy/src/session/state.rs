//! The connection as a Bevy state.

use bevy_ecs::prelude::*;
use bevy_state::state::{NextState, State, States};
use tradelane::binding::Globals;
use tradelane::{Disconnect, Refusal, Rejoin, Status};

use super::changes::Session;
use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;

/// Where the app stands with the network, for `OnEnter`, `in_state` and `DespawnOnExit`. The binding sets it.
/// [`NetMode`](crate::NetMode) says which side the app is.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(alias = "connection state")]
pub enum NetState {
    /// The app has not joined or hosted, or has left.
    #[default]
    Offline,
    /// The app is starting a game or joining one, or is reconnecting.
    Joining,
    /// The app's player is in the game and has the server's resources, or the app is a headless server.
    Online,
    /// Joining or hosting has failed, or the connection has ended: [`DisconnectReason`] says why. The world stays as it was
    /// last seen until the app [leaves](crate::NetSession::leave), joins or hosts.
    Disconnected,
}

/// Why the app is [`NetState::Disconnected`]. It exists only in that state, and displays as words for the player.
#[derive(Resource, Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DisconnectReason {
    /// The transport, the client or the server could not be made.
    #[error("{0}")]
    NotStarted(String),
    /// The client never joined.
    #[error(transparent)]
    Refused(Refusal),
    /// The client was in the game.
    #[error(transparent)]
    Ended(Disconnect),
}

/// The state, or the reason for being disconnected.
fn state_of(session: &Session, client: Option<&NetClient>, has_server: bool) -> Result<NetState, DisconnectReason> {
    if let Some(cause) = &session.failure {
        return Err(DisconnectReason::NotStarted(cause.clone()));
    }
    let Some(client) = client else {
        let is_starting = session.request.as_ref().is_some_and(Option::is_some);
        return Ok(if has_server {
            NetState::Online
        } else if is_starting {
            NetState::Joining
        } else {
            NetState::Offline
        });
    };
    match client.status() {
        Status::Joined(_) if client.state.globals.is_some() || !client.is_in_protocol::<Globals>() => {
            Ok(NetState::Online)
        }
        Status::Joined(_) | Status::Joining => Ok(NetState::Joining),
        _ if session.rejoin.as_ref().is_some_and(Rejoin::is_trying) => Ok(NetState::Joining),
        Status::Refused(refusal) => Err(DisconnectReason::Refused(refusal.clone())),
        Status::Disconnected(reason) => Err(DisconnectReason::Ended(reason.clone())),
    }
}

pub(crate) fn update_state(world: &mut World) {
    super::changes::rejoin_if_lost(world);
    let state = state_of(world.resource(), world.get_resource(), world.contains_resource::<NetServer>());
    match &state {
        Err(reason) if world.get_resource() != Some(reason) => world.insert_resource(reason.clone()),
        Ok(_) if world.contains_resource::<DisconnectReason>() => drop(world.remove_resource::<DisconnectReason>()),
        _ => {}
    }
    let state = state.unwrap_or(NetState::Disconnected);
    // A second attempt that fails at once enters its state again.
    let is_new_attempt = std::mem::take(&mut world.resource_mut::<Session>().has_started);
    if *world.resource::<State<NetState>>() != state || is_new_attempt {
        world.resource_mut::<NextState<NetState>>().set(state);
    }
}
