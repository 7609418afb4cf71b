//! A server's methods for bindings.

use std::time::Duration;

use crate::base::{ClientId, NetId, Transport};
use crate::error::EntityError;
use crate::messages::InputTarget;
use crate::schema::Role;
use crate::server::Server;
use crate::value::{Handles, Replicate, View};

impl Server {
    /// For a binding to a game engine: what [`HandleRef`](crate::binding::HandleRef) fields are mapped by.
    pub fn handles(&mut self) -> &mut Handles {
        &mut self.schema.handles
    }

    /// For a binding to a game engine, which gives the server a frame's audiences and events only as the frame ends. From
    /// now on, a frame's ticks end together at [`send`](Self::send), and kicks and a shutdown take effect only after that.
    pub fn work_by_frames(&mut self) {
        self.frame_end.get_or_insert_default();
    }

    /// For a binding to a game engine: a hint that a few dozen scattered entities are about to be [`set`](Self::set). It changes
    /// no result, and makes the writes quicker.
    pub fn prefetch_for_writes(&self, entities: &[NetId]) {
        self.world.prefetch_for_writes(entities);
    }

    /// For a binding to a game engine: sets the [game clock](crate::Clocks::game) of a new server, so that it goes on from the
    /// engine's own.
    pub fn start_game_clock_at(&mut self, time: Duration) {
        self.change_calendar(|calendar| calendar.game = time);
    }

    /// For a binding to a game engine: how much of the time until the next tick has passed, from 0 to 1.
    pub fn tick_fraction(&self) -> f64 {
        if self.is_paused() {
            1.0
        } else {
            self.ticker.lateness().div_duration_f64(self.tick_rate().interval()).min(1.0)
        }
    }

    /// For a binding to a game engine: like [`get`](Self::get), but keeps the skipped fields of `value`. Returns false, and leaves
    /// it alone, if the entity has no `T`.
    pub fn get_into<T: Replicate>(&self, entity: NetId, value: &mut T) -> bool {
        let component = self.schema.find::<T>(Role::Component);
        let words = component.and_then(|component| self.world.written(entity, component, View::Owner));
        words.map(|words| self.schema.restore(words, View::Owner).keeping_hidden().update(value)).is_some()
    }

    /// For a binding to a game engine: whether the component `T` has a field that refers to an entity.
    pub fn has_references<T: Replicate>(&self) -> bool {
        self.schema.find::<T>(Role::Component).is_some_and(|component| self.schema[component].has_references)
    }

    /// For a binding to a game engine: whether a teleport of the entity has been marked since the last send.
    pub fn has_teleported(&self, entity: NetId) -> bool {
        self.world.get(entity).is_some_and(|entity| entity.has_teleported)
    }

    /// For a binding to a game engine: the secret that a player's client sends with each login, if it is
    /// [resumable](crate::Client::make_resumable).
    pub fn resume_token(&self, client: ClientId) -> Option<[u8; 32]> {
        self.peers.player(client)?.resume_token
    }

    /// For a binding to a game engine: adds the transport of the host's own player.
    pub fn add_host_transport(&mut self, transport: impl Transport) {
        self.host_transport = Some(self.transports.len());
        self.add_transport(transport);
    }

    /// For a binding to a game engine: whether a player has come by the [host's transport](Self::add_host_transport).
    pub fn is_host(&self, client: ClientId) -> bool {
        self.peers.player(client).is_some_and(|peer| Some(peer.endpoint.route.transport) == self.host_transport)
    }

    /// For a binding to a game engine whose host plays in the server's own world, and so predicts nothing. That player's
    /// actions then run on the next tick, and its inputs come from [`take_host_input`](Self::take_host_input). Call it on each frame.
    pub fn set_host(&mut self, client: ClientId) {
        let Some(peer) = self.peers.player_mut(client) else { return };
        let (slot, is_paused) = (peer.slot, self.ticker.calendar.is_paused);
        // As on a client, a pause drops presses.
        peer.host_inputs.get_or_insert_default().retain(|body| !is_paused && self.world.owner(body) == Some(slot));
    }

    /// For a binding to a game engine: gives a body of the [host](Self::set_host)'s its input for its next step, and sets the
    /// `press` fields of `input` back to false. It does nothing for any other body.
    pub fn take_host_input<I: Replicate>(&mut self, body: NetId, input: &mut I) -> Result<(), EntityError> {
        let target = InputTarget { entity: body, input: self.schema.require::<I>(Role::Input)? };
        let Some(slot) = self.world.owner(body).filter(|&slot| self.peers[slot].host_inputs.is_some()) else {
            return Ok(());
        };
        self.capture(input, View::Others)?;
        if let Some(inputs) = &mut self.peers[slot].host_inputs {
            inputs.set(target, &mut self.quantiser.by_view[View::Others as usize], &self.schema);
        }
        input.release_presses();
        Ok(())
    }
}
