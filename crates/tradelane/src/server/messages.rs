//! The server's methods for what every client is told: settings and tables.

use super::Server;
use super::connections::Phase;
use crate::error::SendError;
use crate::link::ValueHead;
use crate::link::{Delivery, Handshake, ValueMessage};
use crate::schema::{Entry, Protocol, ProtocolError, Role};
use crate::value::{Replicate, View};

/// Keeps a message of names far below the limit on a value's size.
const ENTRIES_PER_MESSAGE: usize = 256;

impl Server {
    /// Gives the game's configuration to every player, now and as they join.
    pub fn set_settings<S: Replicate>(&mut self, settings: &S) -> Result<(), SendError> {
        let index = self.schema.require::<S>(Role::Settings)?;
        self.capture(settings, View::Others)?;
        let message = self.message(ValueHead::new(index, None, self.tick()))?;
        if !self.settings.iter().any(|(other, current)| *other == index && current.has_value_of(&message)) {
            self.connections
                .iter_mut()
                .filter(|connection| matches!(connection.phase, Phase::Playing))
                .for_each(|player| message.queue(&self.schema, &mut player.link));
            self.settings.retain(|(other, _)| *other != index);
            self.settings.push((index, message));
        }
        Ok(())
    }

    /// Adds modules, types and asset names in mid-game. A player whose own protocol lacks one of
    /// the modules or types is disconnected, and told which. Registering a type that is in use in another way is an error.
    pub fn extend_protocol(&mut self, more: Protocol) -> Result<(), ProtocolError> {
        let outcome = self.tables.extend(&mut self.schema, more);
        self.send_table_growth();
        outcome
    }

    /// Of the value that was last captured for others.
    pub(super) fn message(&self, head: ValueHead) -> Result<ValueMessage, SendError> {
        ValueMessage::new(head, &self.words[View::Others as usize], &self.schema)
    }

    fn send_table_growth(&mut self) {
        let entries = self.tables.take_fresh(&self.schema);
        let is_type = |entry: &Entry| matches!(entry, Entry::Type { .. });
        // A type's entry can be large, so each goes alone.
        for batch in entries.chunk_by(|a, b| !is_type(a) && !is_type(b)).flat_map(|run| run.chunks(ENTRIES_PER_MESSAGE))
        {
            let message = Handshake::Tables(batch.to_vec()).encode();
            for connection in self.connections.iter_mut() {
                if let Phase::AwaitingLogin | Phase::Playing = connection.phase {
                    connection.records_after = connection.link.outgoing.push(message.clone(), Delivery::Patient);
                }
            }
            self.table_messages.push(message);
        }
    }
}
