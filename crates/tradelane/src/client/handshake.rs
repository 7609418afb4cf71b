//! Reading the server's side of the handshake, and its later changes to the tables and the clocks.

use super::Session;
use super::connection::Phase;
use super::notice::{ClientNotice, Status};
use crate::base::{ClientId, MAX_BULK_BACKLOG_BYTES, Tick};
use crate::codec::Malformed;
use crate::link::{ClockSync, Delivery};
use crate::messages::{Disconnect, Ending, Handshake};
use crate::schema::{Entry, TableError};
use crate::value::AssetScope;

impl Session {
    pub(super) fn read_handshake(&mut self, message: Handshake) -> Result<(), Ending> {
        match (message, &self.connection.phase, &self.timing.clock) {
            (Handshake::Offer { tick, mut rates }, _, None) => {
                rates.client_send =
                    rates.client_send.min(self.connection.config.max_send_rate.unwrap_or(rates.client_send));
                (self.timing.heard, self.timing.clock) =
                    (Tick(tick), Some(ClockSync::new(self.timing.now, rates, self.connection.has_wire)));
            }
            (Handshake::Tables(entries), _, Some(_)) => self.read_tables(entries)?,
            (Handshake::SameTables, Phase::Negotiating, Some(_)) => {
                let (_, entries) = self
                    .connection
                    .earlier_tables
                    .take()
                    .ok_or(Malformed::Unexpected("tables that were not offered"))?;
                self.read_tables(entries)?;
            }
            (Handshake::Assets(names), Phase::Open, _) => self.read_assets(names)?,
            (Handshake::AwaitingLogin, Phase::Negotiating, Some(clock)) => {
                let credentials = self
                    .connection
                    .server
                    .map(|(_, binding)| self.connection.config.credentials.make(binding))
                    .unwrap_or_default();
                let (name, send_rate) = (self.connection.config.name.clone(), clock.rates.client_send);
                let resume_token = self.connection.resume_token().map(|token| token.0);
                let login = Handshake::Login { name, credentials, send_rate, resume_token }.try_encode();
                self.connection
                    .link
                    .ordered_out
                    .push(login.map_err(|cause| Disconnect::BadData(cause.to_string()))?, Delivery::Prompt);
                (self.connection.phase, self.connection.earlier_tables) = (Phase::Open, None);
            }
            (Handshake::Calendar(calendar), Phase::Open, _) => {
                let before = std::mem::replace(&mut self.timing.calendar, calendar);
                if before.is_paused {
                    self.predictor.fired.postpone_for_pause([before.since, calendar.since]);
                    self.timing.resumed_on = calendar.since.min(self.timing.heard);
                }
            }
            (Handshake::Welcome { client, max_upload_bytes }, Phase::Open, _)
                if self.connection.status == Status::Joining =>
            {
                self.connection.max_upload_bytes = max_upload_bytes.min(MAX_BULK_BACKLOG_BYTES as u64) as usize;
                self.connection.status = Status::Joined(ClientId(client));
                self.connection.link.restart_silence(self.timing.now);
                self.notices.push(ClientNotice::Joined(ClientId(client)));
            }
            _ => return Err(Malformed::Unexpected("this step of the handshake").into()),
        }
        Ok(())
    }

    fn read_tables(&mut self, entries: Vec<Entry>) -> Result<(), Ending> {
        for entry in entries {
            self.connection.table_log.push(entry.clone());
            self.tables.read(entry, &mut self.schema).map_err(|error| match error {
                TableError::Mismatch(mismatch) => Ending::from(Disconnect::Mismatch(mismatch)),
                TableError::Malformed(cause) => cause.into(),
            })?;
        }
        Ok(())
    }

    fn read_assets(&mut self, names: Vec<String>) -> Result<(), Malformed> {
        for name in names {
            self.schema.assets.learn(name.into(), AssetScope::Private)?;
        }
        if let Status::Joined(_) = self.connection.status {
            self.with_replicas(|replicas, context| {
                replicas.on_assets_added(context);
                Ok(())
            })?;
        }
        Ok(())
    }
}
