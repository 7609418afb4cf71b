//! The engine's fixed limits, each with what happens when it is reached.
//!
//! Sizes of values are counted in *numbers*: each integer, float, bool, enum tag and collection
//! length is one, and so is every 8 bytes of text.

use std::time::Duration;

/// The longest datagram handed to a transport. A longer one from a peer ends its connection.
pub const MAX_DATAGRAM_BYTES: usize = 1100;

/// The least that a transport may declare as its longest datagram. Below it, joining fails with a reason that says so.
pub const MIN_DATAGRAM_BYTES: usize = 800;

/// Live entities on one server. Beyond it, spawning is an error.
pub const MAX_ENTITIES: usize = 1 << 22;

/// Numbers in one entity, event or settings value. Beyond it, the write is an error and the earlier
/// value stays.
pub const MAX_NUMBERS: usize = 1 << 18;

/// Levels of nested types. Beyond it, making a server or client is an error.
pub const MAX_NESTING: usize = 16;

/// Registered types of every role. Beyond it, making a server or a client is an error.
pub const MAX_TYPES: usize = 4096;

/// Distinct asset names in one server's run. Beyond it, writing a new one is an error.
pub const MAX_ASSETS: usize = 1 << 16;

/// The length of an asset's, module's or type's name. Beyond it, using the name is an error.
pub const MAX_NAME_BYTES: usize = 255;

/// The length of a player's name. Beyond it, making a client is an error.
pub const MAX_PLAYER_NAME_BYTES: usize = 64;

/// The length of login credentials. Beyond it, the client gives up with a refusal that says so.
pub const MAX_CREDENTIAL_BYTES: usize = 8192;

/// The coded size of one event from a client. Beyond it, sending is an error.
pub const MAX_CLIENT_MESSAGE_BYTES: usize = 1 << 16;

/// Unacknowledged bytes in one connection's ordered lane. Beyond it a direct send is an error, and
/// a client that cannot take a broadcast is disconnected as too slow.
pub const MAX_ORDERED_BACKLOG_BYTES: usize = 8 << 20;

/// Packets that a client may ack while its oldest ordered message stays unacked. Beyond it, and once the message has
/// waited for two timeouts, the client is disconnected as too slow. A limit on time alone would also punish outages and
/// bad luck.
pub const MAX_ACKS_PAST_A_MESSAGE: u32 = 600;

/// The coded size of an unreliable event. Beyond it, sending is an error.
pub const MAX_UNRELIABLE_EVENT_BYTES: usize = 256;

/// Unreliable events that wait for one connection's next send. Beyond it, more are dropped and counted.
pub const MAX_UNRELIABLE_BACKLOG_BYTES: usize = 16 << 10;

/// Bulk payloads on their way to one client. Beyond either limit, sending is an error.
pub const MAX_BULK_BACKLOG_BYTES: usize = 64 << 20;

/// See [`MAX_BULK_BACKLOG_BYTES`].
pub const MAX_BULK_PAYLOADS: usize = 16_384;

/// Entities in one chain of ownership, or of attachments. Beyond it, setting an owner or a parent is an error.
pub const MAX_CHAIN: usize = 16;

/// The ticks for which the server's scene remembers a despawned parent's last pose, so that its children can be
/// detached in place. After that a child has no pose in the world until the game gives it one.
pub const LOST_PARENT_TICKS: u32 = 60;

/// One client's viewpoints. Beyond it, setting them is an error.
pub const MAX_VIEWPOINTS: usize = 16;

/// Torn-away entities that a client keeps. Beyond it, the oldest is despawned.
pub const MAX_TORN_AWAY: usize = 1 << 16;

/// The coded size of one input. Beyond it, predicting is an error.
pub const MAX_INPUT_BYTES: usize = 128;

/// Bodies that one client gives inputs at once. Beyond it, giving another is an error.
pub const MAX_DRIVEN_BODIES: usize = 4;

/// Components that one client predicts at once, over all entities. Beyond it, predicting another is an error.
pub const MAX_PREDICTED: usize = 1024;

/// One client's actions that await their verdicts. Beyond it, acting is an error, and a client that sends more
/// is disconnected.
pub const MAX_PENDING_ACTIONS: usize = 128;

/// Entities that one action spawns. Beyond it, predicting or accepting the action is an error.
pub const MAX_ACTION_SPAWNS: usize = 64;

/// The length of the reason for refusing an action. A longer one is cut.
pub const MAX_REFUSAL_BYTES: usize = 120;

/// How far ahead a command may be given. Beyond it, giving the command is an error.
pub const MAX_COMMAND_LEAD: Duration = Duration::from_secs(10);

/// Commands that a client keeps for its predictions. Beyond it, more are ignored, and their effects arrive as corrections.
pub const MAX_COMMANDS: usize = 4096;

/// Events that a client delays until the drawn time reaches their tick. Beyond it, the oldest fires early.
pub const MAX_DELAYED_EVENTS: usize = 4096;

/// How long a moving entity is extrapolated past its newest state. After that it stands still.
pub const MAX_EXTRAPOLATION: Duration = Duration::from_millis(250);

/// The longest rewind that can be configured. Beyond it, making a server is an error.
pub const MAX_REWIND: Duration = Duration::from_secs(4);

/// How much faster than game time the world's clock may run. Beyond it, setting the speed is an error.
pub const MAX_WORLD_SPEED: f64 = 1e6;

/// How far ahead of the server an input may be. One that is further ahead is ignored and counted.
pub const MAX_INPUT_LEAD: Duration = Duration::from_secs(2);

/// How far back a client can replay. A server state that is older cannot be compared, and is ignored.
pub const MAX_REPLAY: Duration = Duration::from_secs(4);

/// How much missed time is made up with extra ticks. The rest is skipped.
pub const MAX_CATCH_UP: Duration = Duration::from_millis(250);

/// Datagrams that a client may send in each of its rounds, which is twice the most that an honest client writes. A
/// client that exceeds this rate by more than [`FLOOD_BURST`] is disconnected.
pub const MAX_DATAGRAMS_PER_SEND: usize = 16;

/// The burst allowance for a client's datagrams: as many as its rate limit allows in this time.
pub const FLOOD_BURST: Duration = Duration::from_secs(4);

/// The burst allowance for [data that a client has no right to send](crate::Player::ignored). Such data may come at
/// half of the client's send rate, with a packet's inputs counting once, and its messages once. A client that exceeds that rate by this long's
/// worth is disconnected.
pub const LIE_BURST: Duration = Duration::from_secs(10);

/// How long leaving, a kick or a shutdown waits for the last reliable messages while none of their bytes is acked. A
/// silence that began earlier counts too. Beyond it, the connection closes and the sender gets an `Undelivered` notice.
pub const MAX_FLUSH_STALL: Duration = Duration::from_secs(5);

/// How long leaving, a kick or a shutdown waits in all, with the same outcome as [`MAX_FLUSH_STALL`].
pub const MAX_FLUSH: Duration = Duration::from_secs(60);

/// Connections that have not finished joining. Beyond it, newcomers are refused as by a full server.
pub const MAX_JOINING: usize = 1024;
/// Those of them that are from one [subscriber](crate::subscriber_of), unless it is loopback.
pub const MAX_JOINING_PER_ADDRESS: usize = 256;

/// Memory for notices that were not polled before the next `receive`. Beyond it, the oldest are
/// dropped and counted.
pub const MAX_UNPOLLED_BYTES: usize = 4 << 20;

/// The same limit for the bulk payloads among those notices, which are counted apart as one may be far larger.
pub const MAX_UNPOLLED_BULK_BYTES: usize = 2 * MAX_BULK_BACKLOG_BYTES;

/// The longest timeout that can be configured: after a longer silence, the 16-bit ticks and packet
/// numbers on the wire would be ambiguous. Beyond it, making a server or client is an error.
pub const MAX_TIMEOUT: Duration = Duration::from_secs(90);
