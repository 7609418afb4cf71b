//! The ordered lane: messages of any size, cut into fragments and delivered once and in order.

use std::collections::VecDeque;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::packet_log::PacketLog;
use super::sent::Fate;
use super::{COUNTER_BITS, PacketNumber, expand};
use crate::base::{MAX_ACKS_PAST_A_MESSAGE, MAX_ORDERED_BACKLOG_BYTES, Time, prefetch};
use crate::codec::{BitReader, BitWriter, Malformed};

const LENGTH_BITS: u32 = 8;
const FRAGMENT_BYTES: usize = 1 << LENGTH_BITS;
/// How many fragments past the oldest unacked one may be sent, and so how many a receiver must buffer.
pub(super) const FRAGMENT_WINDOW: usize = 1024;
/// The bulk channel's window, which is large enough to fill a fast link with a long round trip.
pub(super) const BULK_WINDOW: usize = 4096;
/// The most that a fragment's number, flags and length take, with the flags that end each lane.
const FRAGMENT_HEADER_BITS: usize = 40;
/// Messages up to this size are repeated in every round, which costs less than waiting for a loss.
const SMALL_MESSAGE_BYTES: usize = 64;
const BACKED_UP_BYTES: usize = 512;
const SHORT_MESSAGE_BYTES: usize = 30;
/// What a queued fragment costs beyond its bytes, so that tiny messages cannot dodge the limit.
const FRAGMENT_OVERHEAD_BYTES: usize = 64;

/// When a message is retransmitted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    /// Repeated until acked if it is small, and counted against the backlog limit.
    Prompt,
    /// Sent again only when lost. The caller must limit how much it queues.
    Patient,
}

/// Identifies a message, and all before it, to [`OrderedSender::is_delivered`].
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Receipt(u64);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Due,
    InFlight(PacketNumber),
    Acked,
}

/// A message's bytes. A short one takes no allocation, and a long one is shared by its fragments.
#[derive(Clone)]
pub(crate) enum Message {
    Short { len: u8, bytes: [u8; SHORT_MESSAGE_BYTES] },
    Shared(Arc<[u8]>),
}

impl From<Arc<[u8]>> for Message {
    fn from(shared: Arc<[u8]>) -> Self {
        Self::Shared(shared)
    }
}

impl From<&[u8]> for Message {
    fn from(message: &[u8]) -> Self {
        let mut bytes = [0; SHORT_MESSAGE_BYTES];
        let Some(start) = bytes.get_mut(..message.len()) else { return Self::Shared(message.into()) };
        start.copy_from_slice(message);
        Self::Short { len: message.len() as u8, bytes }
    }
}

impl Deref for Message {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Short { len, bytes } => &bytes[..usize::from(*len)],
            Self::Shared(bytes) => bytes,
        }
    }
}

struct Fragment {
    message: Message,
    start: usize,
    delivery: Delivery,
    progress: Progress,
}

impl Fragment {
    fn bytes(&self) -> &[u8] {
        &self.message[self.start..self.message.len().min(self.start + FRAGMENT_BYTES)]
    }

    fn backlog_bytes(&self) -> usize {
        if self.delivery == Delivery::Prompt { self.bytes().len() + FRAGMENT_OVERHEAD_BYTES } else { 0 }
    }
}

/// How long a fragment has been the oldest that is unacked.
#[derive(Clone, Copy)]
struct Wait {
    fragment: u64,
    since: Time,
    packets_acked: u32,
}

fn backlog_cost(message: &[u8]) -> usize {
    message.len() + message.len().div_ceil(FRAGMENT_BYTES) * FRAGMENT_OVERHEAD_BYTES
}

/// The sending half of a reliable, ordered channel.
#[derive(Default)]
pub(crate) struct OrderedSender {
    window: usize,
    /// Starts at the oldest unacked fragment, whose number is `first`.
    fragments: VecDeque<Fragment>,
    first: u64,
    backlog_bytes: usize,
    /// Backlog that is reserved for events which wait for the next send.
    reserved_bytes: usize,
    carried: PacketLog<u64>,
    /// The index in `fragments` to consider next in this round.
    cursor: usize,
    repeats_left_bytes: usize,
    wait: Option<Wait>,
    /// The fragment numbers of each undelivered group. The peer holds a group back until it has all of it.
    groups: VecDeque<Range<u64>>,
    open_group: Option<Receipt>,
    /// The game's own messages that are not known to be delivered.
    game_messages: VecDeque<Receipt>,
    /// A running total, which shows whether the channel is making progress.
    pub fragments_acked: u64,
}

impl OrderedSender {
    pub(super) fn new(window: usize) -> Self {
        Self { window, ..Self::default() }
    }

    pub fn prefetch(&self) {
        prefetch::ends(&self.fragments);
        self.carried.prefetch();
    }

    pub fn is_empty(&self) -> bool {
        self.fragments.is_empty()
    }

    /// Whether the queued fragments fill the window.
    pub fn is_busy(&self) -> bool {
        self.fragments.len() >= self.window
    }

    pub fn backlog_bytes(&self) -> usize {
        self.backlog_bytes + self.reserved_bytes
    }

    pub fn has_room_for(&self, message: &[u8]) -> bool {
        self.backlog_bytes() + backlog_cost(message) <= MAX_ORDERED_BACKLOG_BYTES
    }

    /// Reserves backlog for a message that is pushed later. Returns false if there is no room.
    pub fn reserve(&mut self, message: &[u8]) -> bool {
        let has_room = self.has_room_for(message);
        self.reserved_bytes += if has_room { backlog_cost(message) } else { 0 };
        has_room
    }

    pub fn release(&mut self, message: &[u8]) {
        self.reserved_bytes -= backlog_cost(message);
    }

    pub fn is_over_limit(&self) -> bool {
        self.backlog_bytes > MAX_ORDERED_BACKLOG_BYTES
    }

    pub fn push(&mut self, message: impl Into<Message>, delivery: Delivery) -> Receipt {
        let message = message.into();
        for start in (0..message.len()).step_by(FRAGMENT_BYTES) {
            let fragment = Fragment { message: message.clone(), start, delivery, progress: Progress::Due };
            self.backlog_bytes += fragment.backlog_bytes();
            self.fragments.push_back(fragment);
        }
        self.last_receipt()
    }

    /// Pushes an event, a write or an action. The game is told if the connection closes before it is delivered.
    pub fn push_for_game(&mut self, message: impl Into<Message>) {
        let receipt = self.push(message, Delivery::Prompt);
        self.game_messages.push_back(receipt);
    }

    pub fn undelivered_game_messages(&self) -> usize {
        self.game_messages.len()
    }

    /// The receipt for everything pushed so far.
    pub fn last_receipt(&self) -> Receipt {
        Receipt(self.first + self.fragments.len() as u64)
    }

    /// Starts a group, with `first` as its first message. A group's messages take effect together, and none counts as
    /// delivered until all are.
    pub fn open_group(&mut self, first: &[u8]) {
        self.open_group = Some(self.last_receipt());
        self.push(first, Delivery::Prompt);
    }

    /// Whether more waits to be sent than a round is sure to carry.
    pub fn is_backed_up(&self) -> bool {
        let mut unsent_bytes = 0;
        self.fragments.iter().rev().take_while(|fragment| fragment.progress == Progress::Due).any(|fragment| {
            unsent_bytes += fragment.bytes().len();
            unsent_bytes > BACKED_UP_BYTES
        })
    }

    pub fn has_open_group(&self) -> bool {
        self.open_group.is_some()
    }

    pub fn close_group(&mut self, last: &[u8]) -> Receipt {
        let end = self.push(last, Delivery::Prompt);
        self.groups.extend(self.open_group.take().map(|start| start.0..end.0));
        end
    }

    /// Whether the peer has taken the message, and every one before it, off the lane.
    pub fn is_delivered(&self, receipt: Receipt) -> bool {
        self.groups.front().map_or(self.first, |group| group.start.min(self.first)) >= receipt.0
    }

    fn current_wait(&self) -> Option<Wait> {
        self.wait.filter(|wait| wait.fragment == self.first)
    }

    /// Whether one fragment has held up the lane for longer than `patience`, while many packets got through.
    pub fn is_stuck(&self, now: Time, patience: Duration) -> bool {
        self.current_wait()
            .is_some_and(|wait| wait.packets_acked > MAX_ACKS_PAST_A_MESSAGE && now.since(wait.since) > patience)
    }

    pub(super) fn start_round(&mut self, now: Time, repeated_bytes: usize) {
        self.cursor = 0;
        self.repeats_left_bytes = repeated_bytes;
        let fresh = Wait { fragment: self.first, since: now, packets_acked: 0 };
        self.wait = self.current_wait().or((!self.is_empty()).then_some(fresh));
    }

    fn is_due(&self, fragment: &Fragment) -> bool {
        match fragment.progress {
            Progress::Due => true,
            Progress::InFlight(_) => {
                fragment.delivery == Delivery::Prompt
                    && fragment.message.len() <= SMALL_MESSAGE_BYTES.min(self.repeats_left_bytes)
            }
            Progress::Acked => false,
        }
    }

    /// Whether this round has more to write.
    pub fn has_due(&mut self) -> bool {
        let end = self.fragments.len().min(self.window);
        self.cursor = (self.cursor..end).find(|&place| self.is_due(&self.fragments[place])).unwrap_or(end);
        self.cursor < end
    }

    /// About how much more this round has to write, counting no further than `enough`.
    pub fn due_bytes(&mut self, enough: usize) -> usize {
        self.has_due();
        let mut bytes = 0;
        for fragment in
            self.fragments.iter().take(self.window).skip(self.cursor).filter(|fragment| self.is_due(fragment))
        {
            bytes += fragment.bytes().len() + 2;
            if bytes >= enough {
                break;
            }
        }
        bytes
    }

    /// Starts fragments while fewer than `allowed_bits` are written, and the packet stays within `until_bits`.
    pub(super) fn write(&mut self, packet: PacketNumber, allowed_bits: usize, until_bits: usize, out: &mut BitWriter) {
        let (mut previous, start) = (None, out.len_bits());
        while out.len_bits() - start < allowed_bits && self.has_due() {
            let (number, fragment) = (self.first + self.cursor as u64, &mut self.fragments[self.cursor]);
            let bytes = fragment.bytes();
            if out.len_bits() + FRAGMENT_HEADER_BITS + bytes.len() * 8 > until_bits {
                return;
            }
            out.write_flag(true);
            match previous.replace(number) {
                Some(previous) => out.write_varint(number - previous - 1, 0),
                None => out.write(number, COUNTER_BITS),
            }
            out.write_flag(fragment.start + bytes.len() == fragment.message.len());
            out.write(bytes.len() as u64 - 1, LENGTH_BITS);
            out.write_bytes(bytes);
            if fragment.progress != Progress::Due {
                self.repeats_left_bytes -= bytes.len();
            }
            fragment.progress = Progress::InFlight(packet);
            self.carried.push(packet, number);
            self.cursor += 1;
        }
    }

    #[inline]
    pub(super) fn on_fate(&mut self, packet: PacketNumber, fate: Fate) {
        if let Some(wait) = &mut self.wait {
            wait.packets_acked += u32::from(fate == Fate::Acked);
        }
        for number in self.carried.items(packet) {
            let Some(place) = number.checked_sub(self.first) else { continue };
            let progress = &mut self.fragments[place as usize].progress;
            match fate {
                Fate::Acked => {
                    self.fragments_acked += u64::from(std::mem::replace(progress, Progress::Acked) != Progress::Acked)
                }
                _ if *progress == Progress::InFlight(packet) => *progress = Progress::Due,
                _ => {}
            }
        }
        if fate != Fate::Overdue {
            self.carried.remove(packet, drop);
        }
        while let Some(fragment) = self.fragments.pop_front_if(|fragment| fragment.progress == Progress::Acked) {
            self.backlog_bytes -= fragment.backlog_bytes();
            self.first += 1;
        }
        while self.groups.pop_front_if(|group| group.end <= self.first).is_some() {}
        while self.game_messages.front().is_some_and(|&receipt| self.is_delivered(receipt)) {
            self.game_messages.pop_front();
        }
    }
}

struct ReceivedFragment {
    bytes: SmallVec<[u8; SMALL_MESSAGE_BYTES]>,
    ends_message: bool,
}

/// The receiving half of a reliable, ordered channel, which reassembles messages.
pub(super) struct OrderedReceiver {
    /// Starts at the fragment that is needed next, whose number is `next`.
    pieces: VecDeque<Option<ReceivedFragment>>,
    next: u64,
    message: Vec<u8>,
    max_message_bytes: usize,
    window: usize,
}

impl OrderedReceiver {
    pub fn new(max_message_bytes: usize, window: usize) -> Self {
        Self { pieces: VecDeque::new(), next: 0, message: Vec::new(), max_message_bytes, window }
    }

    /// Whether the next fragment in order has come.
    pub fn has_next_fragment(&self) -> bool {
        self.pieces.front().is_some_and(Option::is_some)
    }

    pub fn read(&mut self, input: &mut BitReader) -> Result<(), Malformed> {
        let out_of_range = Malformed::OutOfRange("a fragment's number");
        let mut previous = None;
        while input.read_flag()? {
            let number = match previous {
                Some(previous) => previous + 1 + input.read_below(self.window, 0, "a fragment's number")? as u64,
                None => expand(input.read(COUNTER_BITS)?, self.next).ok_or(out_of_range)?,
            };
            previous = Some(number);
            let ends_message = input.read_flag()?;
            let len = 1 + input.read(LENGTH_BITS)? as usize;
            let mut bytes = SmallVec::with_capacity(len);
            input.read_bytes(len, &mut bytes)?;
            let Some(place) = number.checked_sub(self.next).map(|place| place as usize) else { continue };
            if place >= self.window {
                return Err(out_of_range);
            }
            self.pieces.resize_with(self.pieces.len().max(place + 1), || None);
            self.pieces[place].get_or_insert(ReceivedFragment { bytes, ends_message });
        }
        Ok(())
    }

    pub fn next_message(&mut self) -> Result<Option<Vec<u8>>, Malformed> {
        while let Some(piece) = self.pieces.pop_front_if(|piece| piece.is_some()).flatten() {
            self.next += 1;
            self.message.extend_from_slice(&piece.bytes);
            if self.message.len() > self.max_message_bytes {
                return Err(Malformed::TooLarge("a message"));
            }
            if piece.ends_message {
                return Ok(Some(std::mem::take(&mut self.message)));
            }
        }
        Ok(None)
    }
}
