//! The client. Its parts, each of which imports only those before it:
//!
//! | Module | Job |
//! |---|---|
//! | `connection`, `timing` | The link to the server, and the tick that the client is on. |
//! | `prediction` | Its inputs, its predicted states, and rollback. |
//! | `interpolation` | The buffers that other entities are drawn from. |
//! | `replicas` | Its copies of the server's entities. |
//! | `actions` | Its actions that await their verdicts. |
//! | `receive`, `frame`, `packet_writer` | Take the parts above through a frame. |
//!
//! The methods that a game calls are in `crate::api`.

// Layers, lowest first: config, notice, timing, connection, groups, drawn_overrides, prediction, interpolation, replicas, confirmed, actions, packet_writer, scene | handshake | predicted_bodies | frame | receive
mod actions;
mod config;
mod confirmed;
mod connection;
mod drawn_overrides;
mod frame;
mod groups;
mod handshake;
mod interpolation;
mod notice;
mod packet_writer;
mod predicted_bodies;
mod prediction;
mod receive;
mod replicas;
mod scene;
mod timing;

use std::any::TypeId;
use std::collections::BTreeMap;

pub use actions::Forecast;
use actions::PendingActions;
pub(crate) use actions::PredictActionFn;
pub use config::{ClientConfig, Credentials};
pub(crate) use connection::Connection;
use drawn_overrides::DrawnOverrides;
use groups::GroupReader;
use interpolation::Interpolator;
pub use notice::{ClientNotice, Correction, Status};
use packet_writer::{ClientPacketWriter, InputSource};
pub use prediction::PredictionStats;
use prediction::{InputHistory, Predictor};
use receive::EventScratch;
use replicas::Replicas;
pub(crate) use replicas::ShownEntity;
pub(crate) use timing::Timing;

use crate::base::{NetId, NoticeQueue, Time, Transport};
use crate::error::SetupError;
use crate::messages::Ending;
use crate::schema::{Declarations, Event, Schema, TableReader};
use crate::sim::SceneMemory;
use crate::value::Adjustments;

/// One player's connection to a server, and its copy of what that player sees.
///
/// Each frame:
///
/// 1. [`receive`](Self::receive), with the time.
/// 2. [`poll`](Self::poll) until it gives `None`, if the game wants to know what changed.
/// 3. [`set_input`](Self::set_input), and [`act`](Self::act) if the player does.
/// 4. For as long as [`next_tick`](Self::next_tick) gives a tick, [`predict`](Self::predict) the player's body.
/// 5. [`send`](Self::send), then draw what is in [`drawn`](Self::drawn).
///
/// To leave, call [`disconnect`](Self::disconnect) and go on until [`is_drained`](Self::is_drained).
/// A client serves one connection; make another to join again.
#[doc(alias("replica"))]
pub struct Client {
    pub(crate) transport: Box<dyn Transport>,
    pub(crate) session: Session,
}

/// All of a client but its transport, which a datagram borrows while it is being read.
pub(crate) struct Session {
    pub connection: Connection,
    pub timing: Timing,
    /// For the ordered channel, and for the actions channel.
    groups: [GroupReader; 2],
    event_scratch: EventScratch,
    writer: ClientPacketWriter,

    pub tables: TableReader,
    pub schema: Schema,
    pub settings: BTreeMap<TypeId, Event>,

    pub replicas: Replicas,
    pub interpolator: Interpolator,
    pub predictor: Predictor,
    pub overrides: DrawnOverrides,
    pub inputs: InputHistory,
    pub actions: PendingActions,
    scene_memory: SceneMemory,

    pub notices: NoticeQueue<ClientNotice>,
    /// Whether the game is part of the way through the notices.
    is_polling: bool,
    pub adjustments: Adjustments,
    pub events_without_target: u64,
}

impl Session {
    pub fn new(declarations: Declarations, config: ClientConfig, has_wire: bool) -> Result<Self, SetupError> {
        config.check()?;
        Ok(Self {
            connection: Connection::new(config, has_wire),
            timing: Timing::default(),
            groups: Default::default(),
            event_scratch: EventScratch::default(),
            writer: ClientPacketWriter::default(),
            tables: TableReader::new(declarations)?,
            schema: Schema::default(),
            settings: BTreeMap::new(),
            replicas: Replicas::default(),
            interpolator: Interpolator::default(),
            predictor: Predictor::default(),
            overrides: DrawnOverrides::default(),
            inputs: InputHistory::default(),
            actions: PendingActions::default(),
            scene_memory: SceneMemory::default(),
            notices: NoticeQueue::default(),
            is_polling: false,
            adjustments: Adjustments::default(),
            events_without_target: 0,
        })
    }

    pub fn receive(&mut self, now: Time, transport: &mut dyn Transport) {
        self.close_tick();
        (self.timing.now, self.timing.may_replay) = (self.timing.now.max(now), true);
        self.notices.trim();
        self.replicas.despawned.clear();
        self.scene_memory.left_out.clear();
        self.is_polling = false;
        while self.read_event(transport) {}
        if let Some(ending) = self.connection.check_timeout(self.timing.now) {
            self.end(ending);
        }
        self.advance();
    }

    pub fn poll(&mut self) -> Option<ClientNotice> {
        let mut notice = self.notices.pop();
        self.is_polling = notice.is_some();
        match &mut notice {
            Some(ClientNotice::Event(event) | ClientNotice::Sent(event)) => {
                event.build(&self.schema, &|entity| self.shown(entity).is_some())
            }
            Some(ClientNotice::Despawned(entity)) => {
                _ = self.replicas.despawned.get_mut(entity).and_then(|despawned| despawned.pop_front())
            }
            _ => {}
        }
        notice
    }

    pub fn send(&mut self, transport: &mut dyn Transport) {
        self.close_tick();
        if self.connection.continue_closing(self.timing.now, transport, &mut self.notices) {
            let source =
                InputSource { inputs: &mut self.inputs, schema: &self.schema, corrections: self.predictor.corrections };
            self.writer.send(&mut self.connection, &mut self.timing, source, transport);
        }
    }

    /// Leaves the game, and starts telling the server why.
    pub fn end(&mut self, ending: Ending) {
        self.interpolator.flush_events(&mut self.notices);
        self.connection.end(ending, self.timing.now, &mut self.notices);
    }

    /// Ends a connection whose other end is gone or done.
    fn forget(&mut self, ending: Ending) {
        self.interpolator.flush_events(&mut self.notices);
        self.connection.forget(ending, &mut self.notices);
    }

    /// An entity as the game reads it. A despawned one can still be read until its notice has been polled.
    #[inline]
    pub fn shown(&self, entity: NetId) -> Option<&ShownEntity> {
        self.replicas.get(entity).or_else(|| self.replicas.despawned.get(&entity)?.front().filter(|_| self.is_polling))
    }
}
