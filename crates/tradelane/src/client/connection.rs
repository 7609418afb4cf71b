//! A client's connection to its server, and how that ends.

use super::config::ClientConfig;
use super::notice::{ClientNotice, Status};
use crate::base::{ChannelBinding, MAX_BULK_BACKLOG_BYTES, NoticeQueue, PathProperties, PeerId, Time, Transport};
use crate::codec::Malformed;
use crate::link::{BulkReceiver, BulkSender, Channel, Link};
use crate::messages::{CloseStep, Control, Disconnect, Ending, GracefulClose, Handshake, Refusal};
use crate::schema::Entry;

/// Room for the largest entity in the longest codes.
const MAX_SERVER_MESSAGE_BYTES: usize = 8 << 20;

pub(crate) enum Phase {
    /// The transport has no connection yet.
    Connecting,
    /// Repeating `Hello` until the server sends a packet.
    Greeting,
    /// Taking in the tables.
    Negotiating,
    /// The login has been sent.
    Open,
    Closing(GracefulClose),
    Closed,
}

/// The link to the server, and how far joining or closing has got.
pub(crate) struct Connection {
    pub config: ClientConfig,
    pub status: Status,
    pub phase: Phase,
    pub server: Option<(PeerId, ChannelBinding)>,
    /// False for a transport within the process.
    pub has_wire: bool,
    pub link: Link,
    pub downloads: BulkReceiver,
    pub uploads: BulkSender,
    /// The server's limit.
    pub max_upload_bytes: usize,
    /// Whether the login has a resume token, and the token if it is an earlier connection's.
    pub is_resumable: bool,
    pub earlier_token: Option<ChannelBinding>,
    /// Every entry of the tables that the server has sent.
    pub table_log: Vec<Entry>,
    /// Those of the connection that this one follows, and their digest. A large game's tables take a quarter of a second to send.
    pub earlier_tables: Option<(u64, Vec<Entry>)>,
    started_at: Option<Time>,
}

impl Connection {
    pub fn new(config: ClientConfig, has_wire: bool) -> Self {
        Self {
            config,
            status: Status::Joining,
            phase: Phase::Connecting,
            server: None,
            has_wire,
            link: Link::new(Time::ZERO, PathProperties::default(), MAX_SERVER_MESSAGE_BYTES),
            downloads: BulkReceiver::default(),
            uploads: BulkSender::default(),
            max_upload_bytes: 0,
            is_resumable: false,
            earlier_token: None,
            table_log: Vec::new(),
            earlier_tables: None,
            started_at: None,
        }
    }

    /// The first connection's channel binding, which only the two ends know and nobody can guess.
    pub fn resume_token(&self) -> Option<ChannelBinding> {
        self.earlier_token.or(self.server.map(|(_, binding)| binding)).filter(|_| self.is_resumable)
    }

    /// Offers the server the tables that an earlier connection was sent.
    pub fn follow(&mut self, earlier: &Self) {
        let own = || {
            (!earlier.table_log.is_empty())
                .then(|| (Handshake::digest_tables(0, &earlier.table_log), earlier.table_log.clone()))
        };
        self.earlier_tables = earlier.earlier_tables.clone().or_else(own);
    }

    pub fn has_joined(&self) -> bool {
        matches!(self.status, Status::Joined(_))
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.phase, Phase::Closed)
    }

    /// The reason to end, if joining or the server's silence has taken too long.
    pub fn check_timeout(&mut self, now: Time) -> Option<Ending> {
        let started_at = *self.started_at.get_or_insert(now);
        match self.status {
            Status::Joining if now.since(started_at) > self.config.timeout => Some(Refusal::TimedOut.into()),
            Status::Joined(_) if self.link.silence(now) > self.config.timeout => Some(Disconnect::Lost.into()),
            _ => None,
        }
    }

    /// Leaves the game, and starts telling the server why.
    pub fn end(&mut self, ending: Ending, now: Time, notices: &mut NoticeQueue<ClientNotice>) {
        let flushes = self.has_joined() && ending == Disconnect::Left.into();
        let closing = GracefulClose::new(&Control::Close(ending.clone()));
        let closing = if flushes { closing.flushing(now, &self.link, 0) } else { closing };
        if self.announce_end(ending, notices) {
            self.phase = if self.server.is_some() { Phase::Closing(closing) } else { Phase::Closed };
        }
    }

    /// Ends a connection whose other end is gone or done.
    pub fn forget(&mut self, ending: Ending, notices: &mut NoticeQueue<ClientNotice>) {
        self.announce_end(ending, notices);
        self.close(notices);
    }

    /// Sends what closing needs now, if the connection is closing. Returns whether packets are still to be sent.
    pub fn continue_closing(
        &mut self,
        now: Time,
        transport: &mut dyn Transport,
        notices: &mut NoticeQueue<ClientNotice>,
    ) -> bool {
        let (Phase::Closing(closing), Some((peer, _))) = (&mut self.phase, self.server) else {
            return !self.is_closed();
        };
        match closing.step(now, &self.link) {
            CloseStep::Flush(reminder) => {
                reminder.into_iter().for_each(|datagram| transport.send(peer, &datagram));
                return true;
            }
            CloseStep::Say(datagram) => transport.send(peer, datagram),
            CloseStep::Wait => {}
            CloseStep::Done => {
                transport.close(peer);
                self.close(notices);
            }
        }
        false
    }

    fn close(&mut self, notices: &mut NoticeQueue<ClientNotice>) {
        let messages = match (std::mem::replace(&mut self.phase, Phase::Closed), &self.status) {
            (Phase::Closing(closing), _) => closing.undelivered(&self.link),
            (Phase::Open, Status::Disconnected(reason)) if reason.is_orderly() => self.link.undelivered_game_messages(),
            _ => 0,
        };
        self.downloads = BulkReceiver::default();
        let messages = messages + std::mem::take(&mut self.uploads).count();
        notices.extend((messages > 0).then_some(ClientNotice::Undelivered { messages }));
    }

    /// Returns false if the connection had ended already.
    fn announce_end(&mut self, ending: Ending, notices: &mut NoticeQueue<ClientNotice>) -> bool {
        let notice = match self.status {
            Status::Joining => {
                self.status = Status::Refused(ending.clone().into_refusal());
                ClientNotice::Refused(ending.into_refusal())
            }
            Status::Joined(_) => {
                self.status = Status::Disconnected(ending.clone().into_disconnect());
                ClientNotice::Disconnected(ending.into_disconnect())
            }
            Status::Refused(_) | Status::Disconnected(_) => return false,
        };
        notices.push(notice);
        true
    }

    pub fn note_delivered_uploads(&mut self, notices: &mut NoticeQueue<ClientNotice>) {
        while let Some((id, tag)) = self.uploads.next_delivered(&self.link.bulk_out) {
            notices.push(ClientNotice::BulkDelivered { id, tag });
        }
    }

    pub fn read_downloads(&mut self, notices: &mut NoticeQueue<ClientNotice>) -> Result<(), Malformed> {
        while let Some(piece) = self.link.next_message(Channel::Bulk)? {
            match self.downloads.read(&piece, MAX_BULK_BACKLOG_BYTES)? {
                Some((tag, Some(bytes))) => {
                    let len = bytes.len();
                    notices.push_bulk(ClientNotice::Bulk { tag, bytes }, len);
                }
                Some((tag, None)) => notices.push(ClientNotice::BulkCancelled(tag)),
                None => {}
            }
        }
        Ok(())
    }
}
