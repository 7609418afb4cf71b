//! How a connection becomes a player.
//!
//! ```text
//! AwaitingHello --Hello--> AwaitingLogin --Login--> Playing --> Closing --> gone
//!                          (sent the tables)        (sent the settings and Welcome)
//! ```
//!
//! A connection whose login waits for a hook is still in `AwaitingLogin`.

use super::Server;
use super::admission::Applicant;
use super::notice::ServerNotice;
use super::peer::{Endpoint, PeerPhase};
use crate::base::{ClientSlot, MAX_JOINING, MAX_JOINING_PER_ADDRESS, Time, is_valid_player_name, subscriber_of};
use crate::codec::Malformed;
use crate::link::Delivery;
use crate::messages::{Calendar, Ending, Handshake, PROTOCOL_VERSION, Refusal};
use crate::schema::Mismatch;

impl Server {
    /// Returns false if there is no room for the connection.
    pub(super) fn open(&mut self, endpoint: Endpoint) -> bool {
        let subscriber = |endpoint: &Endpoint| endpoint.address.map(|address| subscriber_of(address.ip()));
        let own = subscriber(&endpoint).filter(|own| !own.is_loopback());
        let joining = self.peers.iter().filter(|peer| !peer.is_playing() && subscriber(&peer.endpoint) == own).count();
        let has_room = self.peers.len() - self.peers.players.len() < MAX_JOINING
            && (own.is_none() || joining < MAX_JOINING_PER_ADDRESS);
        if has_room && self.peers.slot_at(endpoint.route).is_none() {
            self.peers.open(endpoint, self.ticker.rates.client_send, self.ticker.now);
        }
        has_room
    }

    pub(super) fn on_hello(&mut self, slot: ClientSlot, version: u16, known_tables: Option<u64>) -> Result<(), Ending> {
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
        if known_tables == Some(self.tables.digest) {
            lane.push(Handshake::SameTables.encode(), Delivery::Prompt);
        } else {
            self.tables.messages.iter().for_each(|message| _ = lane.push(message.clone(), Delivery::Patient));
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
        credentials: Vec<u8>,
    ) -> Result<(), Ending> {
        if !is_valid_player_name(&name) {
            return Err(Malformed::Unexpected("a blank name, or one with control characters,").into());
        }
        if self.admission.waiting.contains_key(&self.peers[slot].id) {
            return Err(Malformed::Unexpected("a second login").into());
        }
        self.advance_login(Applicant::new(slot, name, credentials))
    }

    /// Goes on with the logins whose answers have come.
    pub(crate) fn advance_waiting_logins(&mut self) {
        for (_, applicant) in Vec::from_iter(self.admission.waiting.extract_if(.., |_, one| one.is_answered())) {
            let slot = applicant.slot;
            self.advance_login(applicant).unwrap_or_else(|ending| self.end(slot, ending));
        }
    }

    fn advance_login(&mut self, mut applicant: Applicant) -> Result<(), Ending> {
        let (free_seats, slot) = (self.free_seats(), applicant.slot);
        let peer = &mut self.peers[slot];
        let client = peer.id;
        if !self.admission.advance(&mut applicant, peer, free_seats, self.ticker.now.since(Time::ZERO))? {
            self.admission.waiting.insert(client, applicant);
            return Ok(());
        }

        self.tables.send_settings(peer, &self.schema);
        if self.ticker.calendar != Calendar::default() {
            peer.link.ordered_out.push(Handshake::Calendar(self.ticker.calendar).encode(), Delivery::Prompt);
        }
        let welcome = Handshake::Welcome { client: client.0, max_upload_bytes: self.config.max_upload_bytes as u64 };
        peer.records_after = peer.link.ordered_out.push(welcome.encode(), Delivery::Prompt);
        (peer.name, peer.account) = (applicant.name, applicant.account.map(Into::into));
        (peer.phase, peer.interest.needs_full_check) = (PeerPhase::Playing, true);
        self.peers.players.insert(client, slot);
        self.notices.push(ServerNotice::Joined(client));
        Ok(())
    }
}
