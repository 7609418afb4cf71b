//! What every client is told as it joins, and again when it changes: the id tables and the game's settings.

use std::sync::Arc;

use super::peer::{Peer, PeerPhase, Peers};
use crate::codec::TypeIndex;
use crate::link::Delivery;
use crate::messages::{Handshake, ValueMessage};
use crate::schema::{Declarations, Entry, ProtocolError, Schema, TableWriter};

/// Keeps a message of names far below the limit on a value's size.
const ENTRIES_PER_MESSAGE: usize = 256;

/// The encoded id tables and settings, kept for clients that join later.
#[derive(Default)]
pub(crate) struct Tables {
    writer: TableWriter,
    /// Every table entry so far, as the messages that a newcomer is sent.
    pub messages: Vec<Arc<[u8]>>,
    pub digest: u64,
    settings: Vec<(TypeIndex, ValueMessage)>,
}

impl Tables {
    /// Adds declarations to the schema, and tells the clients that have the tables already.
    pub fn extend(&mut self, more: Declarations, schema: &mut Schema, peers: &mut Peers) -> Result<(), ProtocolError> {
        let outcome = self.writer.extend(schema, more);
        let entries = self.writer.take_fresh(schema);
        self.digest = Handshake::digest_tables(self.digest, &entries);
        let is_type = |entry: &Entry| matches!(entry, Entry::Type { .. });
        // A type's entry can be large, so each goes alone.
        for batch in entries.chunk_by(|a, b| !is_type(a) && !is_type(b)).flat_map(|run| run.chunks(ENTRIES_PER_MESSAGE))
        {
            let message = Handshake::Tables(batch.to_vec()).encode();
            for peer in peers.iter_mut() {
                if let PeerPhase::AwaitingLogin | PeerPhase::Playing = peer.phase {
                    peer.records_after = peer.link.ordered_out.push(message.clone(), Delivery::Patient);
                }
            }
            self.messages.push(message);
        }
        outcome
    }

    /// Sends the settings to every player, unless they are unchanged.
    pub fn set_settings(&mut self, index: TypeIndex, message: ValueMessage, schema: &Schema, peers: &mut Peers) {
        if !self.settings.iter().any(|(other, current)| *other == index && current.has_value_of(&message)) {
            peers.players_mut().for_each(|player| message.queue_for(&mut player.recipient(), schema));
            self.settings.retain(|(other, _)| *other != index);
            self.settings.push((index, message));
        }
    }

    pub fn send_settings(&self, peer: &mut Peer, schema: &Schema) {
        self.settings.iter().for_each(|(_, message)| message.queue_for(&mut peer.recipient(), schema));
    }
}
