//! All of a client but its transport, and how its connection begins and ends.

use std::any::TypeId;
use std::collections::BTreeMap;

use super::stage::{ClientStage, When};
use super::{ClientConfig, ClientNotice, Status};
use crate::action::PendingActions;
use crate::bandwidth::Bandwidth;
use crate::error::SetupError;
use crate::event::Event;
use crate::history::LeftOutArena;
use crate::history::Playback;
use crate::ids::NetId;
use crate::inbox::Inbox;
use crate::link::{Clock, Control, Disconnect, Ending, Farewell, Link, Refusal};
use crate::predict::{Controls, Predictor};
use crate::replicate::{Mirror, Shown};
use crate::schema::{Protocol, Schema, TableReader};
use crate::stream::{BulkReceiver, BulkSender};
use crate::time::{Calendar, Tick, Time};
use crate::transport::{ChannelBinding, PeerId, Transport, TransportEvent};
use crate::value::Adjustments;
use crate::wire::BitWriter;

/// Room for the largest entity in the longest codes.
const MAX_SERVER_MESSAGE_BYTES: usize = 8 << 20;

pub(super) enum Phase {
    /// The transport has no connection yet.
    Connecting,
    /// Repeating `Hello` until the server sends a packet.
    Greeting,
    /// Taking in the tables.
    Negotiating,
    /// The login has been sent.
    Open,
    Closing(Farewell),
    Closed,
}

pub(super) struct Session {
    pub config: ClientConfig,
    pub status: Status,
    pub phase: Phase,
    pub server: Option<(PeerId, ChannelBinding)>,
    pub has_wire: bool,
    started_at: Option<Time>,
    pub now: Time,
    pub link: Link,
    pub tables: TableReader,
    pub schema: Schema,
    pub settings: BTreeMap<TypeId, Event>,
    /// From the server's offer on.
    pub clock: Option<Clock>,
    /// The newest tick that the server is known to have run.
    pub heard: Tick,
    /// The last tick that the client ran.
    pub tick: Option<Tick>,
    /// Whether that tick is being run, and whether this frame may still have a replay.
    pub is_in_tick: bool,
    pub may_replay: bool,
    /// Whether the game has run a replay since it last asked for a tick.
    pub has_replayed: bool,
    /// From when it has joined and knows the server's clock.
    pub is_playing: bool,
    pub calendar: Calendar,
    /// The last tick of the last pause.
    pub resumed_on: Tick,
    pub mirror: Mirror,
    pub playback: Playback,
    left_out: LeftOutArena,
    pub predictor: Predictor,
    pub controls: Controls,
    pub actions: PendingActions,
    /// For the ordered channel and the one for actions, the messages of a group whose end has not come, and their bytes.
    pub groups: [Option<(Vec<Vec<u8>>, usize)>; 2],
    pub notices: Inbox<ClientNotice>,
    /// Whether the game is part of the way through the notices.
    pub is_polling: bool,
    pub bulk: BulkReceiver,
    pub uploads: BulkSender,
    pub max_upload_bytes: usize,
    pub adjustments: Adjustments,
    pub events_without_target: u64,
    /// The limit that the server was last asked for.
    pub downstream_asked: Option<Bandwidth>,
    /// The wire bytes that events and bulk may take now. It goes below zero after a large one.
    pub credit: f64,
    pub has_skipped_round: bool,
    pub last_round: Option<(Time, Option<u64>)>,
    pub last_report_at: Time,
    pub packet: BitWriter,
}

impl Session {
    pub fn new(protocol: Protocol, config: ClientConfig, has_wire: bool) -> Result<Self, SetupError> {
        config.check()?;
        Ok(Self {
            config,
            status: Status::Joining,
            phase: Phase::Connecting,
            server: None,
            has_wire,
            started_at: None,
            now: Time::ZERO,
            link: Link::new(Time::ZERO, MAX_SERVER_MESSAGE_BYTES),
            tables: TableReader::new(protocol)?,
            schema: Schema::default(),
            settings: BTreeMap::new(),
            clock: None,
            heard: Tick(0),
            tick: None,
            is_in_tick: false,
            may_replay: false,
            has_replayed: false,
            is_playing: false,
            calendar: Calendar::default(),
            resumed_on: Tick(0),
            mirror: Mirror::default(),
            playback: Playback::default(),
            left_out: LeftOutArena::default(),
            controls: Controls::default(),
            actions: PendingActions::default(),
            groups: Default::default(),
            predictor: Predictor::default(),
            notices: Inbox::default(),
            is_polling: false,
            bulk: BulkReceiver::default(),
            uploads: BulkSender::default(),
            max_upload_bytes: 0,
            adjustments: Adjustments::default(),
            events_without_target: 0,
            downstream_asked: None,
            credit: 0.0,
            has_skipped_round: false,
            last_round: None,
            last_report_at: Time::ZERO,
            packet: BitWriter::default(),
        })
    }

    pub fn receive(&mut self, now: Time, transport: &mut dyn Transport) {
        self.close_tick();
        (self.now, self.may_replay) = (self.now.max(now), true);
        self.notices.trim();
        self.mirror.ghosts.clear();
        self.left_out.clear();
        self.is_polling = false;
        while self.read_event(transport) {}

        let started_at = *self.started_at.get_or_insert(self.now);
        match self.status {
            Status::Joining if self.now.since(started_at) > self.config.timeout => self.end(Refusal::TimedOut.into()),
            Status::Joined(_) if self.link.silence(self.now) > self.config.timeout => self.end(Disconnect::Lost.into()),
            _ => {}
        }
        self.advance();
    }

    fn read_event(&mut self, transport: &mut dyn Transport) -> bool {
        match (transport.poll(), &self.phase) {
            (None, _) => return false,
            (Some(TransportEvent::Connected { peer, binding, .. }), Phase::Connecting) => {
                (self.server, self.phase) = (Some((peer, binding)), Phase::Greeting);
            }
            (Some(TransportEvent::Connected { peer, .. }), Phase::Closed) => transport.close(peer),
            (Some(TransportEvent::Connected { .. }), _) | (Some(_), Phase::Closed) => {}
            (Some(TransportEvent::Datagram { .. }), Phase::Connecting) => {}
            (Some(TransportEvent::Closed { cause, .. }), _) => self.forget(cause.into()),
            (Some(TransportEvent::Datagram { peer, bytes, waited }), _) => {
                match self.read_datagram(bytes, self.now.earlier_by(waited)) {
                    Ok(None) => {}
                    Ok(Some(ending)) => {
                        self.forget(ending);
                        transport.send(peer, &Control::Closed.encode());
                        transport.close(peer);
                    }
                    Err(ending) => self.end(ending),
                }
            }
        }
        true
    }

    /// Leaves the game, and starts telling the server why.
    pub fn end(&mut self, ending: Ending) {
        let flush = matches!((&self.status, &ending), (Status::Joined(_), Ending::Disconnected(Disconnect::Left)));
        let farewell = Farewell::new(&Control::Close(ending.clone()));
        let farewell = if flush { farewell.flushing(self.now, &self.link, 0) } else { farewell };
        if self.announce_end(ending) {
            self.phase = if self.server.is_some() { Phase::Closing(farewell) } else { Phase::Closed };
        }
    }

    /// Ends a connection whose other end is gone or done.
    fn forget(&mut self, ending: Ending) {
        self.announce_end(ending);
        self.close();
    }

    pub fn close(&mut self) {
        let messages = match (std::mem::replace(&mut self.phase, Phase::Closed), &self.status) {
            (Phase::Closing(farewell), _) => farewell.undelivered(&self.link),
            (Phase::Open, Status::Disconnected(Disconnect::Kicked(_) | Disconnect::Shutdown)) => {
                self.link.undelivered_game_messages()
            }
            _ => 0,
        };
        self.bulk = BulkReceiver::default();
        let messages = messages + std::mem::take(&mut self.uploads).count();
        self.notices.extend((messages > 0).then_some(ClientNotice::Undelivered { messages }));
    }

    /// Returns false if the connection had ended already.
    fn announce_end(&mut self, ending: Ending) -> bool {
        let notice = match self.status {
            Status::Joining => {
                self.status = Status::Refused(ending.clone().into_refusal());
                ClientNotice::Refused(ending.into_refusal())
            }
            Status::Joined(_) => {
                self.playback.flush_events(&mut self.notices);
                self.status = Status::Disconnected(ending.clone().into_disconnect());
                ClientNotice::Disconnected(ending.into_disconnect())
            }
            Status::Refused(_) | Status::Disconnected(_) => return false,
        };
        self.notices.push(notice);
        true
    }

    pub fn shown(&self, entity: NetId) -> Option<&Shown> {
        self.mirror.get(entity).or_else(|| self.mirror.ghosts.get(&entity)?.front().filter(|_| self.is_polling))
    }

    pub fn stage(&self, when: When) -> Option<ClientStage<'_>> {
        let Self { schema, mirror, playback, predictor, left_out, .. } = self;
        Some(ClientStage {
            schema,
            mirror,
            playback,
            predictor,
            rates: self.rates()?,
            when,
            left_out,
            is_smoothed: true,
        })
    }

    pub fn poll(&mut self) -> Option<ClientNotice> {
        let mut notice = self.notices.pop();
        self.is_polling = notice.is_some();
        match &mut notice {
            Some(ClientNotice::Event(event) | ClientNotice::Sent(event)) => {
                event.build(&self.schema, &|entity| self.shown(entity).is_some())
            }
            Some(ClientNotice::Despawned(entity)) => {
                _ = self.mirror.ghosts.get_mut(entity).and_then(|ghosts| ghosts.pop_front())
            }
            _ => {}
        }
        notice
    }

    pub fn is_drained(&self) -> bool {
        matches!(self.phase, Phase::Closed)
    }
}
