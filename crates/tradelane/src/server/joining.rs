//! How a connection becomes a player.
//!
//! ```text
//! AwaitingHello --Hello--> AwaitingLogin --Login--> Playing --> Closing --> gone
//!                          (sent the tables)        (sent the settings and Welcome)
//! ```

use super::Server;
use super::admission::Login;
use super::notice::ServerNotice;
use super::peer::{Endpoint, PeerPhase};
use crate::base::{ClientSlot, MAX_JOINING};
use crate::link::Delivery;
use crate::messages::{Calendar, Ending, Handshake, PROTOCOL_VERSION, Refusal};
use crate::schema::Mismatch;

impl Server {
    /// Returns false if there is no room for the connection.
    pub(super) fn open(&mut self, endpoint: Endpoint) -> bool {
        let has_room = self.peers.len() - self.peers.players.len() < MAX_JOINING;
        if has_room && self.peers.slot_at(endpoint.route).is_none() {
            self.peers.open(endpoint, self.ticker.rates.client_send, self.ticker.now);
        }
        has_room
    }

    pub(super) fn on_hello(&mut self, slot: ClientSlot, version: u16) -> Result<(), Ending> {
        if !matches!(self.peers[slot].phase, PeerPhase::AwaitingHello) {
            return Ok(());
        }
        if version != PROTOCOL_VERSION {
            return Err(
                Refusal::Mismatch(Mismatch::ProtocolVersion { server: PROTOCOL_VERSION, client: version }).into()
            );
        }
        self.admission.check_capacity(self.free_seats())?;
        let peer = &mut self.peers[slot];
        peer.phase = PeerPhase::AwaitingLogin;
        let lane = &mut peer.link.ordered_out;
        lane.push(Handshake::Offer { tick: self.ticker.tick.0, rates: self.ticker.rates }.encode(), Delivery::Prompt);
        for message in &self.tables.messages {
            lane.push(message.clone(), Delivery::Patient);
        }
        lane.push(Handshake::AwaitingLogin.encode(), Delivery::Prompt);
        Ok(())
    }

    fn free_seats(&self) -> usize {
        self.config.max_players.saturating_sub(self.peers.players.len())
    }

    pub(super) fn on_login_message(
        &mut self,
        slot: ClientSlot,
        name: String,
        credentials: &[u8],
    ) -> Result<(), Ending> {
        let (free_seats, peer) = (self.free_seats(), &mut self.peers[slot]);
        let (client, Endpoint { binding, address, .. }) = (peer.id, peer.endpoint);
        self.admission.check_login(&Login { client, name: &name, credentials, binding, address, free_seats })?;

        self.tables.send_settings(peer, &self.schema);
        if self.ticker.calendar != Calendar::default() {
            peer.link.ordered_out.push(Handshake::Calendar(self.ticker.calendar).encode(), Delivery::Prompt);
        }
        let welcome = Handshake::Welcome { client: client.0, max_upload_bytes: self.config.max_upload_bytes as u64 };
        peer.records_after = peer.link.ordered_out.push(welcome.encode(), Delivery::Prompt);
        (peer.name, peer.phase, peer.interest.needs_full_check) = (name, PeerPhase::Playing, true);
        self.peers.players.insert(client, slot);
        self.notices.push(ServerNotice::Joined(client));
        Ok(())
    }
}
