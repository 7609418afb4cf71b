//! The server's methods for the budget, and for payloads that use what is left of it.

use std::sync::Arc;

use crate::base::{Bandwidth, ClientId, MAX_BULK_BACKLOG_BYTES};
use crate::error::SendError;
use crate::link::{BulkId, BulkProgress, BulkTag, Priority};
use crate::server::Server;

impl Server {
    /// Changes [`ServerConfig::upstream`](crate::ServerConfig::upstream).
    pub fn set_upstream(&mut self, upstream: impl Into<Option<Bandwidth>>) {
        self.scheduler.upstream.limit = upstream.into();
    }

    /// Sends a payload in the bandwidth that a player's state leaves. It arrives whole or is cancelled,
    /// in no order with events. Many players can share one `Arc`. A kick or a shutdown does not wait for it.
    pub fn send_bulk(
        &mut self,
        client: ClientId,
        tag: BulkTag,
        bytes: impl Into<Arc<[u8]>>,
        priority: Priority,
    ) -> Result<BulkId, SendError> {
        let (bytes, peer) = (bytes.into(), self.peers.player_mut(client).ok_or(SendError::NotJoined)?);
        if bytes.len() > MAX_BULK_BACKLOG_BYTES {
            return Err(SendError::DownloadTooLarge(bytes.len()));
        }
        peer.downloads.push(tag, bytes, priority, MAX_BULK_BACKLOG_BYTES).ok_or(SendError::BulkBacklog)
    }

    /// Changes a payload's priority. Returns false if it has arrived or was cancelled.
    pub fn set_bulk_priority(&mut self, client: ClientId, id: BulkId, priority: Priority) -> bool {
        self.peers.player_mut(client).is_some_and(|peer| peer.downloads.set_priority(id, priority))
    }

    /// Stops a payload. Returns false if it is too late, in which case it arrives.
    pub fn cancel_bulk(&mut self, client: ClientId, id: BulkId) -> bool {
        self.peers.player_mut(client).is_some_and(|peer| peer.downloads.cancel(id, &mut peer.link.bulk_out))
    }

    /// How far a payload has got, until it has arrived or is cancelled.
    pub fn bulk_progress(&self, client: ClientId, id: BulkId) -> Option<BulkProgress> {
        self.peers.player(client)?.downloads.progress(id)
    }

    /// The payloads that have started to arrive from a player.
    pub fn upload_progress(&self, client: ClientId) -> impl Iterator<Item = BulkProgress> {
        self.peers.player(client).into_iter().flat_map(|peer| peer.uploads.progress())
    }
}
