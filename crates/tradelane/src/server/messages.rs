//! The server's methods for what every client is told: settings and tables.

use super::Server;
use super::connections::Phase;
use crate::error::SendError;
use crate::ids::NetId;
use crate::link::{Delivery, Handshake, ValueMessage};
use crate::schema::{Entry, Protocol, ProtocolError, Role, TypeIndex};
use crate::value::{Replicate, View};

/// Keeps a message of names far below the limit on a value's size.
const ENTRIES_PER_MESSAGE: usize = 256;

impl Server {
    /// Gives the game's configuration to every player, now and as they join.
    pub fn set_settings<S: Replicate>(&mut self, settings: &S) -> Result<(), SendError> {
        let (index, message) = self.message(Role::Settings, None, settings)?;
        if !self.settings.iter().any(|(_, current)| current.bytes == message.bytes) {
            self.connections
                .iter_mut()
                .filter(|connection| matches!(connection.phase, Phase::Playing))
                .for_each(|player| message.queue(&mut player.link));
            self.settings.retain(|(other, _)| *other != index);
            self.settings.push((index, message));
        }
        Ok(())
    }

    /// Adds modules, types and asset names in mid-game. A player whose own protocol lacks one of
    /// the modules or types is disconnected, and told which.
    pub fn extend_protocol(&mut self, more: Protocol) -> Result<(), ProtocolError> {
        self.tables.extend(&mut self.schema, more)?;
        self.send_table_growth();
        Ok(())
    }

    /// Leaves the words in `self.words` too.
    pub(super) fn message<T: Replicate>(
        &mut self,
        role: Role,
        target: Option<NetId>,
        value: &T,
    ) -> Result<(TypeIndex, ValueMessage), SendError> {
        let index = self.schema.require::<T>(role)?;
        self.capture(value, View::Others)?;
        // The value may have brought new asset names, which must go ahead of it.
        self.send_table_growth();
        Ok((index, ValueMessage::new(index, target, &self.words[View::Others as usize], &self.schema)?))
    }

    pub(super) fn send_table_growth(&mut self) {
        let entries = self.tables.take_fresh(&self.schema);
        let is_type = |entry: &Entry| matches!(entry, Entry::Type { .. });
        // A type's entry can be large, so each goes alone.
        for batch in entries.chunk_by(|a, b| !is_type(a) && !is_type(b)).flat_map(|run| run.chunks(ENTRIES_PER_MESSAGE))
        {
            let message = Handshake::Tables(batch.to_vec()).encode();
            for connection in self.connections.iter_mut() {
                if let Phase::AwaitingLogin | Phase::Playing = connection.phase {
                    let receipt = connection.link.outgoing.push(message.clone(), Delivery::Patient);
                    if is_type(&batch[0]) {
                        connection.records_after = receipt;
                    }
                }
            }
            self.table_messages.push(message);
        }
    }
}
