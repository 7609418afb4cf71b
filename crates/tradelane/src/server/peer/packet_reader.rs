//! Reading what a client's packet says of that client alone: its acks, its clock and its inputs.
//!
//! A reader only reads the world. The packet's messages concern the whole server, so they are left on the peer.

use std::time::Duration;

use super::{Peer, PeerPhase};
use crate::base::{MAX_DATAGRAM_BYTES, Time};
use crate::codec::{BitReader, Malformed};
use crate::link::{Lane, read_report};
use crate::messages::{Ending, Recipient};
use crate::server::delta_cache::Round;
use crate::server::world::World;

/// A client that has acked nothing for this long may not know which entities it still owns.
const STALE_OWNERSHIP_AFTER: Duration = Duration::from_secs(1);

/// What a packet has left for the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PacketOutcome {
    Nothing,
    /// Messages, or news of delivered bulk payloads. They must be taken before the peer's next packet is read.
    Messages,
}

pub(crate) struct PacketReader<'a> {
    pub world: &'a World,
    /// Its tick is the last that was run.
    pub round: Round<'a>,
    pub scratch: &'a mut [Vec<i64>; 3],
}

impl Peer {
    /// Counts a datagram against the client's limits.
    pub fn admit_datagram(&mut self, datagram: &[u8], arrived: Time) -> Result<(), Ending> {
        self.link.counted_in.add_datagram(datagram);
        self.rate_limits.count_datagram(arrived, self.send_rate)?;
        if datagram.len() <= MAX_DATAGRAM_BYTES { Ok(()) } else { Err(Malformed::TooLarge("a datagram").into()) }
    }

    /// Counts something that was not the client's to send.
    pub fn count_lie(&mut self, arrived: Time) -> Result<(), Ending> {
        if self.link.silence(arrived) < STALE_OWNERSHIP_AFTER {
            self.rate_limits.count_lie(arrived, self.send_rate)?;
        }
        Ok(())
    }
}

impl PacketReader<'_> {
    pub fn read(&mut self, peer: &mut Peer, packet: &[u8], arrived: Time) -> Result<PacketOutcome, Ending> {
        peer.admit_datagram(packet, arrived)?;
        if let PeerPhase::AwaitingHello = peer.phase {
            return Err(Malformed::Unexpected("a packet before the greeting").into());
        }
        let input = &mut BitReader::new(packet);
        let Some(arrival) = peer.link.read_start(arrived, input)? else { return Ok(PacketOutcome::Nothing) };
        let mut has_messages = peer.downloads.has_delivered(&peer.link.bulk_out);
        if !matches!(peer.phase, PeerPhase::Closing(_)) {
            peer.link.date_arrival(&arrival, peer.clock.read(arrived, input)?);
            peer.corrections = peer.corrections.max(read_report(input)?.unwrap_or(0));
            peer.link.read_channels(input, &mut peer.unreliable_in)?;
            has_messages |= peer.link.has_incoming_fragments() || !peer.unreliable_in.is_empty();

            let (start, ignored, slot) = (input.position_bits(), peer.inputs.ignored, peer.slot);
            let (sender, owns) = (&mut Recipient { link: &mut peer.link, assets: &mut peer.assets }, |entity| {
                self.world.owner(entity) == Some(slot)
            });
            let newest = peer.inputs.read(self.round, (input, self.scratch), sender, owns)?;
            newest.inspect(|&newest| peer.inputs.on_packet(arrival.number, newest));
            peer.last_input = newest.map(|tick| (tick, arrived)).or(peer.last_input);
            peer.link.counted_in.add_lane(Lane::Latest, input.position_bits() - start);
            peer.link.accept(arrival.number, arrived);
            if peer.inputs.ignored > ignored {
                peer.count_lie(arrived)?;
            }
        }
        Ok(if has_messages { PacketOutcome::Messages } else { PacketOutcome::Nothing })
    }
}
