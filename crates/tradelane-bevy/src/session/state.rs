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
    /// The app's player is in the game and has the server's resources, though perhaps no entities yet. Or the app is a headless server.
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
    let client = match (&session.request, client) {
        (Some(Some(_)), _) => return Ok(NetState::Joining),
        (None, None) if has_server => return Ok(NetState::Online),
        (Some(None), _) | (None, None) => return Ok(NetState::Offline),
        (None, Some(client)) => client,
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
    let session = world.resource::<Session>();
    let is_in_game = world.contains_resource::<NetClient>() || world.contains_resource::<NetServer>();
    // An observer has just asked to leave. The state changes in the next frame, as the app leaves.
    if session.request.is_some() && is_in_game && !session.is_leaving {
        return;
    }
    super::changes::rejoin_if_lost(world);
    let state = state_of(world.resource(), world.get_resource(), world.contains_resource::<NetServer>());
    match &state {
        Err(reason) if world.get_resource() != Some(reason) => world.insert_resource(reason.clone()),
        Ok(_) if world.contains_resource::<DisconnectReason>() => drop(world.remove_resource::<DisconnectReason>()),
        _ => {}
    }
    let state = state.unwrap_or(NetState::Disconnected);
    // A second attempt that fails at once enters its state again.
    let has_just_failed = std::mem::take(&mut world.resource_mut::<Session>().has_just_failed);
    if *world.resource::<State<NetState>>() != state || has_just_failed {
        world.resource_mut::<NextState<NetState>>().set(state);
    }
}
