//! All of one client's state on the server, from its first datagram to its last.

mod budget;
mod host_inputs;
mod input_buffer;
mod outbox;
mod packet_reader;
mod packet_writer;
mod rate_limits;
mod table;
mod unreliable_events;
mod verdicts;

use core::net::SocketAddr;
use std::collections::BTreeSet;
use std::time::Duration;

use budget::ClientBudget;
pub(crate) use budget::UpstreamRoom;
use host_inputs::HostInputs;
use input_buffer::InputBuffer;
use outbox::Outbox;
pub(crate) use packet_reader::{PacketOutcome, PacketReader};
pub(crate) use packet_writer::{PacketBuffers, PacketWriter, RoundOutcome, RoundTerms};
use rate_limits::RateLimits;
pub(crate) use table::{PeerBatch, Peers};
pub(crate) use unreliable_events::UnreliableEvents;
use verdicts::ClientActions;

use crate::base::{
    ChannelBinding, ClientId, ClientSlot, Hertz, MAX_CLIENT_MESSAGE_BYTES, NetId, PathProperties, PeerId, Position,
    Room, Tick, Time, Viewpoint, prefetch,
};
use crate::link::{BulkReceiver, BulkSender, ClientClock, Delivery, Link, Rates, Receipt, UnreliableMessages};
use crate::messages::{Alias, ClientAssets, GracefulClose, MessageKind, OrderedState, Recipient, open_group};
use crate::server::delta_cache::RecordSource;
use crate::server::world::Released;

/// A peer, and which of the server's transports reaches it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    pub transport: usize,
    pub peer: PeerId,
}

pub(crate) enum PeerPhase {
    AwaitingHello,
    AwaitingLogin,
    Playing,
    Closing(GracefulClose),
}

/// A client's area of interest: its rooms and viewpoints.
#[derive(Default)]
pub(crate) struct ClientInterest {
    /// Sorted.
    pub rooms: Vec<Room>,
    pub viewpoints: Vec<Viewpoint>,
    /// Where the viewpoints were at the end of the last tick.
    pub view_positions: Vec<Position>,
    /// Whether every entity must be checked against this client.
    pub needs_full_check: bool,
    pub has_moved_rooms: bool,
}

impl ClientInterest {
    pub fn set_rooms(&mut self, mut rooms: Vec<Room>) {
        rooms.sort_unstable();
        rooms.dedup();
        if self.rooms != rooms {
            (self.rooms, self.needs_full_check, self.has_moved_rooms) = (rooms, true, true);
        }
    }
}

/// What a transport says of a new connection.
#[derive(Clone, Copy)]
pub(crate) struct Endpoint {
    pub route: Route,
    pub binding: ChannelBinding,
    pub address: Option<SocketAddr>,
    pub path: PathProperties,
}

/// One connection, and everything that the server keeps for it.
pub(crate) struct Peer {
    pub id: ClientId,
    pub slot: ClientSlot,
    pub endpoint: Endpoint,
    pub opened_at: Time,
    pub phase: PeerPhase,
    pub name: String,
    pub account: Option<Box<str>>,
    /// What the client gave to be known by when it reconnects.
    pub resume_token: Option<[u8; 32]>,
    /// How often the client sends.
    pub send_rate: Hertz,
    pub link: Link,
    /// Those of the packet that was read last.
    pub unreliable_in: UnreliableMessages,
    pub assets: ClientAssets,
    pub budget: ClientBudget,
    pub rate_limits: RateLimits,

    pub interest: ClientInterest,
    pub outbox: Outbox,
    /// No record is sent until this message is delivered: the welcome, or the latest tables. The client needs it to
    /// read records.
    pub records_after: Receipt,
    pub downloads: BulkSender,
    pub uploads: BulkReceiver,

    pub inputs: InputBuffer,
    /// Takes the place of `inputs`, for a listen server's own player.
    pub host_inputs: Option<HostInputs>,
    /// The newest input tick in the last packet that had inputs, and that packet's arrival time. Cleared once reported.
    pub last_input: Option<(Tick, Time)>,
    pub last_report_at: Time,
    /// The number of corrections that the client last reported.
    pub corrections: u64,
    pub clock: ClientClock,
    pub actions: ClientActions,
    pub writes_read: u64,
    /// The entities that the client has written to since the last send.
    pub unanswered_writes: BTreeSet<NetId>,
    /// The number of events, writes and actions that were not the client's to send.
    pub ignored: u64,
}

impl Peer {
    fn new(id: ClientId, slot: ClientSlot, endpoint: Endpoint, send_rate: Hertz, now: Time) -> Self {
        Self {
            id,
            slot,
            endpoint,
            opened_at: now,
            phase: PeerPhase::AwaitingHello,
            name: String::new(),
            account: None,
            resume_token: None,
            send_rate,
            link: Link::new(now, endpoint.path, MAX_CLIENT_MESSAGE_BYTES),
            unreliable_in: UnreliableMessages::default(),
            assets: ClientAssets::default(),
            budget: ClientBudget::default(),
            rate_limits: RateLimits::default(),
            interest: ClientInterest::default(),
            outbox: Outbox::default(),
            records_after: Receipt::default(),
            downloads: BulkSender::default(),
            uploads: BulkReceiver::default(),
            inputs: InputBuffer::default(),
            host_inputs: None,
            last_input: None,
            last_report_at: now,
            corrections: 0,
            clock: ClientClock::default(),
            actions: ClientActions::default(),
            writes_read: 0,
            unanswered_writes: BTreeSet::new(),
            ignored: 0,
        }
    }

    /// A frame reads most of a peer, and would otherwise wait for one line at a time.
    fn prefetch_fields(&self) {
        prefetch::whole::<Self>(&self.ignored, std::mem::offset_of!(Self, ignored));
    }

    #[inline]
    pub fn is_playing(&self) -> bool {
        matches!(self.phase, PeerPhase::Playing)
    }

    pub fn recipient(&mut self) -> Recipient<'_> {
        Recipient { link: &mut self.link, assets: &mut self.assets }
    }

    fn outbox_and_recipient(&mut self) -> (&mut Outbox, Recipient<'_>) {
        (&mut self.outbox, Recipient { link: &mut self.link, assets: &mut self.assets })
    }

    /// Moves the client's baselines by the packets that have been acked or lost, and adds to `released` each version that it
    /// no longer holds.
    pub fn apply_fates(&mut self, released: &mut Released) {
        let mut fates = self.link.fates.drain(..);
        while let Some((packet, fate)) = fates.next() {
            fates.as_slice().first().inspect(|(next, _)| self.outbox.prefetch_carried(*next));
            self.outbox.on_fate(packet, fate, released);
        }
        drop(fates);
        self.outbox.apply_large_record_acks(&self.link.ordered_out, released);
        self.outbox.release_waiting(&self.link);
    }

    /// Makes sure that the client has an entity before it reads the ordered lane's next message. With `is_fresh`, it
    /// must have the newest version. Returns false if the client does not see the entity.
    pub fn announce(&mut self, entity: NetId, is_fresh: bool, source: &mut RecordSource) -> bool {
        let Some(watcher) = source.world.watcher(entity, self.slot) else { return false };
        self.announce_alias(watcher.alias, is_fresh, source);
        true
    }

    /// As [`announce`](Self::announce), for an entity that the client is known to watch.
    pub fn announce_alias(&mut self, alias: Alias, is_fresh: bool, source: &mut RecordSource) {
        let (outbox, mut recipient) = self.outbox_and_recipient();
        outbox.announce(alias, is_fresh, source, &mut recipient);
    }

    /// Queues an entity's ordered components in the tick's group, so that what moves between two entities never shows in both.
    pub fn send_ordered_state(&mut self, alias: Alias, message: &OrderedState, source: &mut RecordSource) {
        open_group(&mut self.link.ordered_out);
        self.announce_alias(alias, false, source);
        message.queue(source.round.schema, &mut self.recipient());
        self.actions.has_ordered_state = true;
    }

    /// Tells the client what came of its writes, by sending each entity as it now is.
    pub fn answer_writes(&mut self, source: &mut RecordSource) {
        while let Some(entity) = self.unanswered_writes.pop_first() {
            if self.announce(entity, true, source) {
                let mut message = MessageKind::Write.start();
                entity.write(&mut message);
                message.write_varint(self.writes_read, MessageKind::COUNT_ORDER);
                self.link.ordered_out.push(message.finish(), Delivery::Prompt);
            }
        }
    }

    /// The round trip, plus the waits for the longest run of lost packets that is likelier than `chance`.
    pub fn round_trip_with_losses(&self, chance: f32, rates: Rates) -> Duration {
        const MAX_LOST_IN_A_ROW: f32 = 32.0;
        let [down, up] = self.link.losses().map(|loss| loss.packets_for(chance).min(MAX_LOST_IN_A_ROW) as u32);
        let waits = rates.tick.time_of(Tick(rates.max_ticks_per_round())) * down + self.send_rate.interval() * up;
        self.link.worst_round_trip() + waits
    }

    /// A bound that a message to the client and its answer hardly ever exceed, even with losses.
    pub fn worst_round_trip(&self, rates: Rates) -> Duration {
        self.round_trip_with_losses(0.002, rates)
    }
}
