//! Ids, time, limits and the `Transport` trait, with small containers that know nothing of networking.

mod address;
mod bandwidth;
mod bit_set;
mod fast_path;
mod ids;
pub mod limits;
mod memory_transport;
mod notice_queue;
mod path;
pub(crate) mod prefetch;
mod space;
mod text;
mod threads;
mod time;
mod transport;

pub use address::subscriber_of;
pub use bandwidth::{Bandwidth, BandwidthError};
pub(crate) use bit_set::BitSet;
pub(crate) use fast_path::FastPath;
pub(crate) use ids::ClientSlot;
pub use ids::{ClientId, NetId};
pub(crate) use limits::{
    FLOOD_BURST, LIE_BURST, LOST_PARENT_TICKS, MAX_ACKS_PAST_A_MESSAGE, MAX_ACTION_SPAWNS, MAX_ASSETS,
    MAX_BULK_BACKLOG_BYTES, MAX_BULK_PAYLOADS, MAX_CATCH_UP, MAX_CHAIN, MAX_CLIENT_MESSAGE_BYTES, MAX_COMMAND_LEAD,
    MAX_COMMANDS, MAX_CREDENTIAL_BYTES, MAX_DATAGRAM_BYTES, MAX_DATAGRAMS_PER_SEND, MAX_DELAYED_EVENTS,
    MAX_DRIVEN_BODIES, MAX_ENTITIES, MAX_EXTRAPOLATION, MAX_FLUSH, MAX_FLUSH_STALL, MAX_INPUT_BYTES, MAX_INPUT_LEAD,
    MAX_JOINING, MAX_JOINING_PER_ADDRESS, MAX_NAME_BYTES, MAX_NESTING, MAX_NUMBERS, MAX_ORDERED_BACKLOG_BYTES,
    MAX_PENDING_ACTIONS, MAX_PLAYER_NAME_BYTES, MAX_PREDICTED, MAX_REFUSAL_BYTES, MAX_REPLAY, MAX_REWIND, MAX_TIMEOUT,
    MAX_TORN_AWAY, MAX_TYPES, MAX_UNRELIABLE_BACKLOG_BYTES, MAX_UNRELIABLE_EVENT_BYTES, MAX_VIEWPOINTS,
    MAX_WORLD_SPEED,
};
pub use memory_transport::{MemoryConnector, MemoryTransport};
pub(crate) use notice_queue::{Notice, NoticeQueue};
pub(crate) use path::USUAL_OVERHEAD_BYTES;
pub use path::{PathKind, PathProperties};
pub use space::{Position, Room, Viewpoint};
pub use text::Printable;
pub(crate) use text::{clip, is_valid_player_name};
pub use threads::Threads;
pub(crate) use threads::Workers;
pub use time::{ClockKind, Clocks, Hertz, Tick, Time, TimerId, Timers};
pub(crate) use time::{Moment, nanos};
pub use transport::{ChannelBinding, CloseCause, PeerId, Transport, TransportEvent};
