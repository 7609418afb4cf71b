//! A server's methods, grouped by topic. This file has the main loop.

mod actions;
mod audience;
mod bulk;
mod driving;
mod entities;
mod events;
mod inspecting;
mod players;
mod rewinding;
mod settings;
mod stepping;
mod ticking;

pub use inspecting::ServerStats;
pub use players::Player;

use crate::api::protocol::Protocol;
use crate::base::{Threads, Time, Transport};
use crate::error::SetupError;
use crate::server::{Server, ServerConfig, ServerNotice};

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("tick", &self.tick())
            .field("players", &self.players().len())
            .finish_non_exhaustive()
    }
}

impl Server {
    /// A server with no entities and no transport.
    pub fn new(protocol: Protocol, config: ServerConfig) -> Result<Self, SetupError> {
        config.check()?;
        let mut server = Self::empty(config);
        server.extend_protocol(protocol)?;
        Ok(server)
    }

    /// Takes connections from `transport`, as well as from any added before.
    pub fn add_transport(&mut self, transport: impl Transport) {
        self.transports.push(Box::new(transport));
    }

    /// Lets the server spread its work over `threads`, in place of any lent before. It uses them only when there is enough work,
    /// and sends the same datagrams in the same order as it would on one thread. With an
    /// [`upstream`](ServerConfig::upstream) limit it writes packets on one thread, as each takes from what is left.
    pub fn lend_threads(&mut self, threads: impl Threads) {
        self.workers.0 = Some(Box::new(threads));
    }

    /// Whether the server has been [lent threads](Self::lend_threads).
    pub fn has_threads(&self) -> bool {
        self.workers.0.is_some()
    }

    /// Sets the time, and reads all that the transports have. Time that goes backwards stands still.
    pub fn receive(&mut self, now: impl Into<Time>) {
        self.ticker.set_time(now.into());
        self.notices.trim();
        self.scene_memory.left_out.clear();
        self.read_transports();
        self.enforce_timeouts();
        self.advance_waiting_logins();
    }

    /// The next notice, oldest first.
    pub fn poll(&mut self) -> Option<ServerNotice> {
        let mut notice = self.notices.pop()?;
        match &mut notice {
            // A player may not refer to an entity that it does not see.
            ServerNotice::Event { client, event } => {
                event.build(&self.schema, &|entity| self.is_seen_by(entity, *client))
            }
            ServerNotice::Sent(event) => event.build(&self.schema, &|entity| self.contains(entity)),
            _ => {}
        }
        let mut watchers = std::mem::take(&mut self.notice_watchers);
        watchers.iter_mut().for_each(|watch| watch(self, &notice));
        self.notice_watchers = watchers;
        Some(notice)
    }

    /// Shows each notice to a function too, as the game [polls](Self::poll) it. This is for code beside the game, such as a log.
    pub fn watch_notices(&mut self, watch: impl FnMut(&Self, &ServerNotice) + Send + Sync + 'static) {
        self.notice_watchers.push(Box::new(watch));
    }

    /// Ends the frame, and sends whatever is due.
    pub fn send(&mut self) {
        self.end_frame();
        self.transports.iter_mut().for_each(|transport| transport.flush());
    }
}
