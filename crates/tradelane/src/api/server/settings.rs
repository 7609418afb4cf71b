//! The server's methods for what every client is told: settings and tables.

use crate::api::protocol::Protocol;
use crate::error::SendError;
use crate::messages::{ValueHead, ValueMessage};
use crate::schema::{ProtocolError, Role};
use crate::server::Server;
use crate::value::{Replicate, View};

impl Server {
    /// Gives the game's configuration to every player, now and as they join.
    pub fn set_settings<S: Replicate>(&mut self, settings: &S) -> Result<(), SendError> {
        let index = self.schema.require::<S>(Role::Settings)?;
        self.capture(settings, View::Others)?;
        let message = ValueMessage::new(
            ValueHead::new(index, None, self.tick()),
            self.quantiser.words(View::Others),
            &self.schema,
            &mut self.encoder.scratch.message,
        )?;
        self.tables.set_settings(index, message, &self.schema, &mut self.peers);
        Ok(())
    }

    /// Adds modules, types and asset names in mid-game. A player whose own protocol lacks one of
    /// the modules or types is disconnected, and told which. Registering a type that is in use in another way is an error.
    pub fn extend_protocol(&mut self, more: Protocol) -> Result<(), ProtocolError> {
        self.tables.extend(more.declarations, &mut self.schema, &mut self.peers)
    }
}
