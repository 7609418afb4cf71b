//! Reading what clients send.

use super::Server;
use super::inbox::ReadState;
use super::notice::ServerNotice;
use super::peer::{Endpoint, PacketOutcome, PacketReader, Peer, PeerPhase, Route};
use crate::base::{Bandwidth, ClientSlot, MAX_DATAGRAM_BYTES, Time, Transport, TransportEvent};
use crate::codec::{BitReader, Malformed};
use crate::link::Channel;
use crate::messages::{Control, Disconnect, Ending, FieldWrite, Handshake, MessageKind, Refusal, read_value};
use crate::schema::{Role, read_plain};

/// Roughly what one thread takes to read a packet, and to apply the ack of one record, in nanoseconds.
const PACKET_NANOS: usize = 1200;
const ACK_NANOS: usize = 2;

/// What to do with a connection after one of its datagrams.
enum AfterDatagram {
    CarryOn,
    /// Close the connection, answering first if the client asked for that.
    HangUp {
        answer: bool,
    },
}

impl Server {
    pub(crate) fn read_transports(&mut self) {
        // An event borrows its transport, and handling it needs the rest of the server.
        let mut transports = std::mem::take(&mut self.transports);
        for (index, transport) in transports.iter_mut().enumerate() {
            while self.read_event(index, transport.as_mut()) {}
        }
        self.transports = transports;
        self.read_inbox();
    }

    fn read_event(&mut self, index: usize, transport: &mut dyn Transport) -> bool {
        let route = |peer| Route { transport: index, peer };
        match transport.poll() {
            None => return false,
            Some(TransportEvent::Connected { peer, binding, mut address }) => {
                // A socket that takes both families gives an IPv4 address in IPv6's form.
                address.iter_mut().for_each(|address| address.set_ip(address.ip().to_canonical()));
                let refusal = match transport.path_to(peer).usable() {
                    Ok(path) if self.open(Endpoint { route: route(peer), binding, address, path }) => None,
                    Ok(_) => Some(Refusal::Full.into()),
                    Err(cause) => Some(Disconnect::Network(cause).into()),
                };
                if let Some(refusal) = refusal {
                    transport.send(peer, &Control::Close(refusal).encode());
                    transport.close(peer);
                }
            }
            Some(TransportEvent::Closed { peer, cause }) => {
                let Some(slot) = self.peers.slot_at(route(peer)) else { return true };
                self.read_earlier_packets(slot);
                self.forget(slot, cause.into());
            }
            Some(TransportEvent::Datagram { peer, bytes, waited }) => {
                let Some(slot) = self.peers.slot_at(route(peer)) else { return true };
                match self.read_datagram(slot, bytes, self.ticker.now.earlier_by(waited)) {
                    Ok(AfterDatagram::CarryOn) => {}
                    Ok(AfterDatagram::HangUp { answer }) => {
                        if answer {
                            transport.send(peer, &Control::Closed.encode());
                        }
                        transport.close(peer);
                    }
                    Err(ending) => self.end(slot, ending),
                }
            }
        }
        true
    }

    fn read_datagram(&mut self, slot: ClientSlot, datagram: &[u8], arrived: Time) -> Result<AfterDatagram, Ending> {
        let control = Control::decode(datagram);
        if matches!(control, Ok(None)) && datagram.len() <= MAX_DATAGRAM_BYTES {
            self.inbox.add(slot, datagram, arrived);
            if self.inbox.is_full() {
                self.read_inbox();
            }
            return Ok(AfterDatagram::CarryOn);
        }
        self.read_earlier_packets(slot);
        self.peers[slot].admit_datagram(datagram, arrived)?;
        match control? {
            None => {}
            Some(Control::Hello(version, tables)) => self.on_hello(slot, version, tables)?,
            Some(Control::Flushing) => self.peers[slot].link.on_peer_flushing(arrived),
            Some(Control::Close(ending)) => {
                self.forget(slot, sanitise_ending(ending));
                return Ok(AfterDatagram::HangUp { answer: true });
            }
            Some(Control::Closed) => {
                self.forget(slot, Disconnect::Left.into());
                return Ok(AfterDatagram::HangUp { answer: false });
            }
            Some(Control::WrongVersion(_)) => return Err(Malformed::Unexpected("a server's datagram").into()),
        }
        Ok(AfterDatagram::CarryOn)
    }

    /// Keeps what a client sends in order, ahead of something that does not go through the inbox.
    fn read_earlier_packets(&mut self, slot: ClientSlot) {
        if self.inbox.has_packets_of(slot) {
            self.read_inbox();
        }
    }

    fn read_inbox(&mut self) {
        if self.inbox.len() == 0 {
            return;
        }
        let (mut inbox, mut states) = (std::mem::take(&mut self.inbox), std::mem::take(&mut self.read_states));
        let threads = self.workers.count_for(inbox.len() * PACKET_NANOS + self.scheduler.records_sent * ACK_NANOS);
        states.resize_with(states.len().max(threads), ReadState::default);
        let (world, round) = (&self.world, self.ticker.round(&self.schema));
        self.workers.spread(threads, states.iter_mut(), self.peers.batches(), |state, batch| {
            let ReadState { scratch, unfinished, released } = state;
            inbox.read(batch, &mut PacketReader { world, round, scratch }, (unfinished, released));
        });

        let (ReadState { scratch, unfinished, released }, others) =
            states.split_first_mut().expect("there is a thread");
        others.iter_mut().for_each(|other| unfinished.append(&mut other.unfinished));
        unfinished.sort_unstable_by_key(|&(place, _)| place);
        for (place, outcome) in unfinished.drain(..) {
            let (slot, packet, arrived) = inbox.get(place);
            let outcome = outcome.unwrap_or_else(|| {
                let (peer, round) = (&mut self.peers[slot], self.ticker.round(&self.schema));
                let outcome = PacketReader { world: &self.world, round, scratch }.read(peer, packet, arrived);
                peer.apply_fates(released);
                outcome
            });
            let has_messages = outcome.map(|outcome| outcome == PacketOutcome::Messages);
            if let Err(ending) =
                has_messages.and_then(|has_any| if has_any { self.take_messages(slot, arrived) } else { Ok(()) })
            {
                self.end(slot, ending);
            }
        }
        states.iter_mut().for_each(|state| self.world.versions.release_each(state.released.drain(..), |id| id));
        inbox.clear();
        (self.inbox, self.read_states) = (inbox, states);
    }

    /// Handles what a client's last packet has left on its peer.
    fn take_messages(&mut self, slot: ClientSlot, arrived: Time) -> Result<(), Ending> {
        let peer = &mut self.peers[slot];
        while let Some((id, tag)) = peer.downloads.next_delivered(&peer.link.bulk_out) {
            self.notices.push(ServerNotice::BulkDelivered { client: peer.id, id, tag });
        }
        if let PeerPhase::Closing(_) = peer.phase {
            return Ok(());
        }
        let (unreliable, ignored) = (std::mem::take(&mut peer.unreliable_in), peer.ignored);
        for channel in [Channel::Ordered, Channel::Actions] {
            while let Some(message) = self.peers[slot].link.next_message(channel)? {
                self.read_rate_limited(slot, arrived, |server| {
                    server.read_message(slot, &mut BitReader::new(&message))
                })?;
            }
        }
        while let Some(piece) = self.peers[slot].link.next_message(Channel::Bulk)? {
            self.read_upload(slot, &piece, arrived)?;
        }
        for message in unreliable.iter() {
            let mut input = BitReader::new(message);
            MessageKind::read(&mut input)?;
            self.read_rate_limited(slot, arrived, |server| Ok(server.read_event_message(slot, &mut input, true)?))?;
        }
        let peer = &mut self.peers[slot];
        peer.unreliable_in = unreliable;
        // They count once, as an outage holds back all that an honest client says of an entity that it has lost meanwhile.
        if peer.ignored > ignored { peer.count_lie(arrived) } else { Ok(()) }
    }

    /// Counts a message against its sender's limit, and reads it.
    fn read_rate_limited(
        &mut self,
        slot: ClientSlot,
        arrived: Time,
        read: impl FnOnce(&mut Self) -> Result<(), Ending>,
    ) -> Result<(), Ending> {
        self.peers[slot].rate_limits.count_message(arrived, &self.config)?;
        read(self)
    }

    fn read_message(&mut self, slot: ClientSlot, input: &mut BitReader) -> Result<(), Ending> {
        let peer = &mut self.peers[slot];
        match (MessageKind::read(input)?, &peer.phase) {
            (MessageKind::Handshake, PeerPhase::AwaitingLogin) => match read_plain(input)? {
                Handshake::Login { name, credentials, send_rate, resume_token } => {
                    (peer.send_rate, peer.resume_token) = (peer.send_rate.min(send_rate), resume_token);
                    self.on_login_message(slot, name, credentials)
                }
                _ => Err(Malformed::Unexpected("a server's message").into()),
            },
            (MessageKind::Handshake, PeerPhase::Playing) => {
                let Handshake::Downstream { bytes_per_s } = read_plain(input)? else {
                    return Err(Malformed::Unexpected("a second login").into());
                };
                peer.budget.asked = bytes_per_s.map(Bandwidth::from_bytes_per_s);
                Ok(())
            }
            (MessageKind::Value, _) => Ok(self.read_event_message(slot, input, false)?),
            (MessageKind::Write, PeerPhase::Playing) => Ok(self.read_write(slot, input)?),
            (MessageKind::Action, PeerPhase::Playing) => {
                Ok(self.actions.read(input, peer, &self.world, self.ticker.round(&self.schema))?)
            }
            _ => Err(Malformed::Unexpected("a message of this kind").into()),
        }
    }

    fn read_event_message(
        &mut self,
        slot: ClientSlot,
        input: &mut BitReader,
        is_unreliable: bool,
    ) -> Result<(), Malformed> {
        let peer = &mut self.peers[slot];
        if !matches!(peer.phase, PeerPhase::Playing) {
            return Err(Malformed::Unexpected("an event before the login"));
        }
        let buffers = (&mut self.quantiser.by_view[0], &mut peer.link.counted_in);
        let event = read_value(&[Role::ClientEvent], self.ticker.tick, &self.schema, input, buffers)?.filter(|event| {
            let flags = self.schema[event.index].declared.flags;
            let may_aim_at = |target| {
                self.world.owner(target) == Some(slot) || (flags.aims_at_any && self.world.is_seen_by(target, slot))
            };
            flags.is_unreliable == is_unreliable && event.target().is_none_or(may_aim_at)
        });
        match event {
            Some(mut event) => {
                peer.assets.translate_event(&mut event, &self.schema)?;
                self.notices.push_event(event, |event| ServerNotice::Event { client: peer.id, event });
            }
            None => peer.ignored += 1,
        }
        Ok(())
    }

    fn read_upload(&mut self, slot: ClientSlot, piece: &[u8], arrived: Time) -> Result<(), Ending> {
        let Peer { id: client, phase: PeerPhase::Playing, uploads, rate_limits, .. } = &mut self.peers[slot] else {
            return Err(Malformed::Unexpected("a payload before the login").into());
        };
        let (client, Some(ended)) = (*client, uploads.read(piece, self.config.max_upload_bytes)?) else {
            return Ok(());
        };
        rate_limits.count_message(arrived, &self.config)?;
        match ended {
            (tag, Some(bytes)) => {
                let len = bytes.len();
                self.notices.push_bulk(ServerNotice::Bulk { client, tag, bytes }, len);
            }
            (tag, None) => self.notices.push(ServerNotice::BulkCancelled { client, tag }),
        }
        Ok(())
    }

    fn read_write(&mut self, slot: ClientSlot, input: &mut BitReader) -> Result<(), Malformed> {
        let peer = &mut self.peers[slot];
        let write = FieldWrite::read(peer.id, &self.schema, &peer.assets, input)?;
        peer.writes_read += 1;
        if self.world.is_seen_by(write.entity, slot) {
            peer.unanswered_writes.insert(write.entity);
        }
        if self.world.owner(write.entity) == Some(slot) && !write.is_empty() {
            let heap_bytes = write.heap_bytes();
            self.notices.push_holding(ServerNotice::Write(write), heap_bytes);
        } else {
            peer.ignored += 1;
        }
        Ok(())
    }
}

/// A client may not claim that the server kicked or refused it.
fn sanitise_ending(ending: Ending) -> Ending {
    match ending {
        Ending::Refused(Refusal::TimedOut)
        | Ending::Disconnected(Disconnect::Mismatch(_) | Disconnect::BadData(_) | Disconnect::Lost) => ending,
        _ => Disconnect::Left.into(),
    }
}
