//! The client's methods for large payloads.

use std::sync::Arc;

use crate::client::{Client, Status};
use crate::error::SendError;
use crate::link::{BulkId, BulkProgress, BulkTag, Priority};

impl Client {
    /// Sends a payload in the bandwidth that inputs, actions and events leave. It arrives whole or is cancelled, in no order
    /// with events, and [`BulkDelivered`](crate::ClientNotice::BulkDelivered) says when it has. Leaving the game does not
    /// wait for it.
    ///
    /// The payloads on their way may add up to [`max_upload_bytes`](Self::max_upload_bytes).
    pub fn send_bulk(
        &mut self,
        tag: BulkTag,
        bytes: impl Into<Arc<[u8]>>,
        priority: Priority,
    ) -> Result<BulkId, SendError> {
        let (bytes, limit) = (bytes.into(), self.max_upload_bytes().ok_or(SendError::NotJoined)?);
        if bytes.len() > limit {
            return Err(SendError::UploadTooLarge { bytes: bytes.len(), limit });
        }
        self.session.connection.uploads.push(tag, bytes, priority, limit).ok_or(SendError::BulkBacklog)
    }

    /// The server's [limit](crate::ServerConfig::max_upload_bytes), while the client is in the game.
    pub fn max_upload_bytes(&self) -> Option<usize> {
        matches!(self.status(), Status::Joined(_)).then_some(self.session.connection.max_upload_bytes)
    }

    /// Changes a payload's priority. Returns false if it has arrived or was cancelled.
    pub fn set_bulk_priority(&mut self, id: BulkId, priority: Priority) -> bool {
        self.session.connection.uploads.set_priority(id, priority)
    }

    /// Stops a payload. Returns false if it is too late, in which case it arrives.
    pub fn cancel_bulk(&mut self, id: BulkId) -> bool {
        self.session.connection.uploads.cancel(id, &mut self.session.connection.link.bulk_out)
    }

    /// How far one of this client's payloads has got, until it has arrived or is cancelled.
    pub fn upload_progress(&self, id: BulkId) -> Option<BulkProgress> {
        self.session.connection.uploads.progress(id)
    }

    /// The server's payloads that have started to arrive.
    pub fn bulk_progress(&self) -> impl Iterator<Item = BulkProgress> {
        self.session.connection.downloads.progress()
    }
}
