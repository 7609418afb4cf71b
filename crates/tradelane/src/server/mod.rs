//! The server. Its parts, each of which imports only those before it:
//!
//! | Module | Job |
//! |---|---|
//! | `spatial_index` | Finds which clients are in range of which entities. |
//! | `world` | The entities, and their versions. |
//! | `delta_cache` | Encodes the difference between two versions once for all clients. |
//! | `peer` | All of one client's state. |
//! | `inbox` | A frame's packets, sorted by client. |
//! | `lag_compensation` | The recent past, and the index of where bodies are. |
//! | `interest` | Decides who sees what. |
//! | `publish` | Turns the game's writes into versions and dirty marks. |
//! | `actions`, `events` | Actions that wait for the game's answer, and events that wait for the end of a tick. |
//! | `receive`, `joining`, `leaving`, `send` | Take the parts above through a frame. |
//!
//! The methods that a game calls are in `crate::api`.

// Layers, lowest first: config, spatial_index, world, delta_cache, ticker, quantiser, login, notice, peer, inbox, admission, tables, lag_compensation, drivers, interest, publish, actions, events, scene | leaving | joining | receive | send
mod actions;
mod admission;
mod config;
mod delta_cache;
mod drivers;
mod events;
mod inbox;
mod interest;
mod joining;
mod lag_compensation;
mod leaving;
mod login;
mod notice;
mod peer;
mod publish;
mod quantiser;
mod receive;
mod scene;
mod send;
mod spatial_index;
mod tables;
mod ticker;
mod world;

use actions::ActionQueue;
pub(crate) use actions::NOT_OWNED;
pub use actions::Request;
use admission::Admission;
pub use admission::Denial;
pub use config::ServerConfig;
use delta_cache::RecordEncoder;
pub(crate) use drivers::Driver;
use drivers::Drivers;
use events::{EventQueue, PendingEvent};
use inbox::{Inbox, ReadState};
pub(crate) use interest::Filter;
use interest::Interest;
pub use interest::Sighting;
pub(crate) use lag_compensation::RewindLimits;
use lag_compensation::{BeforeStep, RewindHistory};
pub use login::{Login, PendingLogin};
pub(crate) use notice::NoticeWatcher;
pub use notice::ServerNotice;
use peer::Peers;
pub(crate) use peer::{Peer, PeerPhase};
use publish::Publisher;
use quantiser::Quantiser;
use send::RoundScheduler;
use tables::Tables;
use ticker::Ticker;
pub(crate) use world::OwnerLink;
use world::World;
pub use world::{Owner, Visibility};

use crate::base::{ClientId, NoticeQueue, Transport, Workers};
use crate::error::SendError;
use crate::messages::{Disconnect, ValueHead, ValueMessage};
use crate::schema::{Event, Role, Schema, To};
use crate::sim::{SceneMemory, StepSchedule};
use crate::value::View;

/// The authority over a game's state, which it replicates to its clients.
///
/// The game owns its state and writes it here, where a quantised copy is kept. Each frame:
///
/// 1. [`receive`](Self::receive), with the time.
/// 2. [`poll`](Self::poll) until it gives `None`.
/// 3. For as long as [`next_tick`](Self::next_tick) gives a tick, run it: answer each
///    [`next_action`](Self::next_action), [`step`](Self::step) the players' bodies and [`set`](Self::set) whatever
///    else may have changed.
/// 4. [`send`](Self::send), then sleep until [`next_tick_at`](Self::next_tick_at).
///
/// To stop, call [`shutdown`](Self::shutdown) and go on until [`is_drained`](Self::is_drained).
#[doc(alias("authority", "replication", "dedicated server"))]
pub struct Server {
    pub(crate) config: ServerConfig,
    pub(crate) ticker: Ticker,
    pub(crate) schema: Schema,
    pub(crate) tables: Tables,
    pub(crate) quantiser: Quantiser,

    pub(crate) world: World,
    pub(crate) interest: Interest,
    pub(crate) publisher: Publisher,
    pub(crate) encoder: RecordEncoder,
    pub(crate) events: EventQueue,

    pub(crate) actions: ActionQueue,
    pub(crate) schedule: StepSchedule,
    pub(crate) drivers: Drivers,
    pub(crate) history: RewindHistory,
    pub(crate) before_step: BeforeStep,
    pub(crate) scene_memory: SceneMemory,

    pub(crate) transports: Vec<Box<dyn Transport>>,
    /// The index of the transport that a binding has made for its host's own player.
    pub(crate) host_transport: Option<usize>,
    inbox: Inbox,
    /// For each thread that reads the inbox.
    read_states: Vec<ReadState>,
    pub(crate) admission: Admission,
    pub(crate) notice_watchers: Vec<NoticeWatcher<Self>>,
    pub(crate) peers: Peers,
    pub(crate) scheduler: RoundScheduler,
    pub(crate) workers: Workers,
    pub(crate) notices: NoticeQueue<ServerNotice>,
    /// If the server works by frames, the players to remove after this frame's send.
    pub(crate) frame_end: Option<Vec<(ClientId, Disconnect)>>,
}

impl Server {
    /// A server with no registered types.
    pub(crate) fn empty(config: ServerConfig) -> Self {
        Self {
            ticker: Ticker::new(config.rates(), config.start_tick),
            schema: Schema::default(),
            tables: Tables::default(),
            quantiser: Quantiser::default(),
            world: World::default(),
            interest: Interest::new(config.hysteresis),
            publisher: Publisher::default(),
            encoder: RecordEncoder::default(),
            events: EventQueue::default(),
            actions: ActionQueue::default(),
            schedule: StepSchedule::default(),
            drivers: Drivers::default(),
            history: RewindHistory::new(config.past_ticks(), config.tick_rate),
            before_step: BeforeStep::default(),
            scene_memory: SceneMemory::default(),
            transports: Vec::new(),
            host_transport: None,
            inbox: Inbox::default(),
            read_states: Vec::new(),
            admission: Admission::default(),
            notice_watchers: Vec::new(),
            peers: Peers::default(),
            scheduler: RoundScheduler::new(config.upstream),
            workers: Workers::default(),
            notices: NoticeQueue::default(),
            frame_end: None,
            config,
        }
    }

    /// Queues the event or command whose words are in the quantiser, in [`View::Others`].
    pub(crate) fn queue_captured(&mut self, head: ValueHead, to: To) -> Result<(), SendError> {
        let (ValueHead { index, target, .. }, words) = (head, self.quantiser.words(View::Others));
        let message = ValueMessage::new(head, words, &self.schema, &mut self.encoder.scratch.message)?;
        self.events.push(PendingEvent { to, among: None, target, message }, &mut self.peers)?;
        if self.schema[index].declared.role == Role::ServerEvent {
            self.notices.push_event(Event::new(index, target, words), ServerNotice::Sent);
        }
        Ok(())
    }
}
