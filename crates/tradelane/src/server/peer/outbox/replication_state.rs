//! What one client has been sent of one entity.

use crate::link::PacketNumber;
use crate::server::world::VersionId;
use crate::value::View;

/// What keeps an entity's records out of packets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hold {
    Nothing,
    /// A record too large for a packet, which is bound for the ordered lane.
    LargeRecord,
    /// An undelivered message: the entity's last despawn, those from the client's previous rooms, or the verdict on the
    /// action that spawned it.
    Messages,
}

/// Whether the client has an entity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Known {
    /// No record has been sent.
    No,
    /// A record has been sent, but none has been acked.
    Maybe,
    /// The client has it, or will have by the ordered lane's next message.
    Yes,
}

/// A packet number's low bits, which tell apart all packets in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ShortNumber(u32);

impl From<PacketNumber> for ShortNumber {
    #[inline]
    fn from(number: PacketNumber) -> Self {
        Self(number as u32)
    }
}

impl ShortNumber {
    #[inline]
    pub fn since(self, earlier: Self) -> u32 {
        self.0.wrapping_sub(earlier.0)
    }
}

/// One client's state for one entity. Every record sent or acked touches one, so it is kept small.
#[repr(C, align(16))]
pub(super) struct ReplicationState {
    pub view: View,
    pub known: Known,
    /// Whether to send a record even if nothing has changed, so that the client can check its prediction.
    pub must_send: bool,
    pub hold: Hold,
    /// A version that the client is known to keep. It holds a reference count.
    pub baseline: Option<VersionId>,
    /// Earlier packets are about an older version, another view or the alias's previous entity.
    pub first_valid_packet: ShortNumber,
    /// The packet with the last record. Before any record, the packet that was next when the entity came into view.
    pub last_sent_in: ShortNumber,
}

const _: () = assert!(size_of::<ReplicationState>() == 16);

impl ReplicationState {
    #[inline]
    pub fn needs_record(&self, published: VersionId) -> bool {
        self.hold == Hold::Nothing && (self.baseline != Some(published) || self.must_send)
    }

    /// Whether the entity's next record has `view`, is not held back, and changes no field here but `last_sent_in`.
    #[inline(always)]
    pub fn is_routine(&self, view: View) -> bool {
        // The four fields are compared as one word.
        u32::from_le_bytes([self.view as u8, self.known as u8, self.must_send.into(), self.hold as u8])
            == u32::from_le_bytes([view as u8, Known::Yes as u8, false.into(), Hold::Nothing as u8])
    }

    /// Whether `packet`, which came before `next`, is `first_valid_packet` or later.
    #[inline]
    pub fn is_valid_packet(&self, packet: ShortNumber, next: ShortNumber) -> bool {
        next.since(packet) <= next.since(self.first_valid_packet)
    }
}
