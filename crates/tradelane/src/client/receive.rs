//! Reading what the server sends.

use std::sync::Arc;

use super::Session;
use super::connection::Phase;
use super::groups::Grouped;
use super::notice::{ClientNotice, Status};
use super::replicas::{ReadContext, Replicas};
use crate::base::{MAX_COMMANDS, MAX_DATAGRAM_BYTES, NetId, Time, Transport, TransportEvent};
use crate::codec::{BitReader, Malformed};
use crate::link::{Channel, Lane, ServerHeader, UnreliableMessages};
use crate::messages::{
    ActionHeader, Control, Disconnect, Ending, MessageKind, PROTOCOL_VERSION, Refusal, Verdict, VerdictMessage,
    read_value,
};
use crate::schema::{Event, Mismatch, Role, read_plain};
use crate::sim::StepMessage;
use crate::value::View;

/// What a packet's unreliable events are read with. It keeps its capacity from one packet to the next.
#[derive(Default)]
pub(super) struct EventScratch {
    messages: UnreliableMessages,
    /// The events that wait for the rest of the packet: each one's place in `messages`, and the event if it could be read yet.
    waiting: Vec<(usize, Option<Event>)>,
}

impl Session {
    /// Returns false if the transport has nothing more.
    pub(super) fn read_event(&mut self, transport: &mut dyn Transport) -> bool {
        match (transport.poll(), &self.connection.phase) {
            (None, _) => return false,
            (Some(TransportEvent::Connected { peer, binding, .. }), Phase::Connecting) => {
                (self.connection.server, self.connection.phase) = (Some((peer, binding)), Phase::Greeting);
                match transport.path_to(peer).usable() {
                    Ok(path) => self.connection.link.path = path,
                    Err(cause) => {
                        self.forget(Disconnect::Network(cause).into());
                        transport.close(peer);
                    }
                }
            }
            (Some(TransportEvent::Connected { peer, .. }), Phase::Closed) => transport.close(peer),
            (Some(TransportEvent::Connected { .. }), _) | (Some(_), Phase::Closed) => {}
            (Some(TransportEvent::Datagram { .. }), Phase::Connecting) => {}
            (Some(TransportEvent::Closed { cause, .. }), _) => self.forget(cause.into()),
            (Some(TransportEvent::Datagram { peer, bytes, waited }), _) => {
                match self.read_datagram(bytes, self.timing.now.earlier_by(waited)) {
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

    /// `Ok(Some)` if the server ended the connection, and `Err` if the client must.
    pub fn read_datagram(&mut self, datagram: &[u8], arrived: Time) -> Result<Option<Ending>, Ending> {
        self.connection.link.counted_in.add_datagram(datagram);
        if datagram.len() > MAX_DATAGRAM_BYTES {
            return Err(Malformed::TooLarge("a datagram").into());
        }
        match Control::decode(datagram)? {
            None => self.read_packet(&mut BitReader::new(datagram), arrived).map(|()| None),
            Some(Control::Flushing) => {
                self.connection.link.on_peer_flushing(arrived);
                Ok(None)
            }
            Some(Control::Close(ending)) => Ok(Some(ending)),
            Some(Control::Closed) => Ok(Some(Disconnect::Lost.into())),
            Some(Control::WrongVersion(server)) => {
                Ok(Some(Refusal::Mismatch(Mismatch::ProtocolVersion { server, client: PROTOCOL_VERSION }).into()))
            }
            Some(Control::Hello(..)) => Err(Malformed::Unexpected("a client's datagram").into()),
        }
    }

    fn read_packet(&mut self, input: &mut BitReader, arrived: Time) -> Result<(), Ending> {
        let Some(arrival) = self.connection.link.read_start(arrived, input)? else { return Ok(()) };
        self.connection.link.fates.drain(..).for_each(|(packet, fate)| self.inputs.on_fate(packet, fate));
        self.connection.note_delivered_uploads(&mut self.notices);
        match self.connection.phase {
            Phase::Closing(_) => return Ok(()),
            Phase::Greeting => self.connection.phase = Phase::Negotiating,
            _ => {}
        }
        // Until the offer has come, there is no tick to expand the header's low bits from.
        let header = ServerHeader::read(self.timing.clock.is_some().then_some(self.timing.heard), input)?;
        if let (Some(clock), Some(header)) = (&mut self.timing.clock, &header) {
            clock.observe(arrived, header, &arrival);
            self.connection.link.date_arrival(&arrival, header.sent_at(clock.rates.tick));
            self.timing.heard = self.timing.heard.max(header.tick);
            if let Some(on_time) = header.inputs_on_time.filter(|_| header.tick == self.timing.heard) {
                self.inputs.on_report(header.tick, on_time);
            }
        }
        let EventScratch { mut messages, mut waiting } = std::mem::take(&mut self.event_scratch);
        self.connection.link.read_channels(input, &mut messages)?;
        // An event whose target is here is delivered now, ahead of any despawn in this packet. The rest wait for its spawns.
        for (place, message) in messages.iter().enumerate() {
            let event = self.decode_event(message);
            let is_aimed_here =
                event.as_ref().and_then(Event::target).is_some_and(|one| self.replicas.get(one).is_some());
            if is_aimed_here { self.deliver_unreliable(event) } else { waiting.push((place, event)) }
        }
        let mut has_news = false;
        for channel in [Channel::Ordered, Channel::Actions] {
            while let Some(message) = self.connection.link.next_message(channel)? {
                has_news |= self.read_or_hold(channel, message)?;
            }
        }
        if let Some(header) =
            header.filter(|header| header.tick == self.timing.heard && !self.timing.calendar.is_paused)
        {
            self.actions.postpone(header.tick, header.actions_run, &mut self.predictor);
        }
        if has_news {
            self.refresh_forecast();
        }

        let start = input.position_bits();
        let is_whole = input.at_padding() || {
            let tick = header.ok_or(Malformed::Unexpected("a record before the offer"))?.tick;
            self.with_replicas(|replicas, context| replicas.read_records(tick, input, context))?
        };
        header
            .filter(|_| is_whole && self.schema.motion.is_some())
            .inspect(|header| self.interpolator.on_round(header.tick));
        self.connection.link.counted_in.add_lane(Lane::Latest, input.position_bits() - start);
        for (place, event) in waiting.drain(..) {
            let event = event.or_else(|| self.decode_event(messages.iter().nth(place)?));
            self.deliver_unreliable(event);
        }
        self.event_scratch = EventScratch { messages, waiting };
        self.connection.read_downloads(&mut self.notices)?;
        if is_whole {
            self.connection.link.accept(arrival.number, arrived);
        }
        Ok(())
    }

    pub fn with_replicas<R>(
        &mut self,
        read: impl FnOnce(&mut Replicas, &mut ReadContext) -> Result<R, Malformed>,
    ) -> Result<R, Malformed> {
        let (Some(clock), Status::Joined(_)) = (&self.timing.clock, &self.connection.status) else {
            return Err(Malformed::Unexpected("an entity before the welcome"));
        };
        let (schema, notices, counters) = (&self.schema, &mut self.notices, &mut self.connection.link.counted_in);
        let (interpolator, predictor) = (&mut self.interpolator, &self.predictor);
        read(&mut self.replicas, &mut ReadContext { schema, clock, interpolator, predictor, notices, counters })
    }

    /// Returns whether the message was read by itself, rather than as part of a group.
    fn read_or_hold(&mut self, channel: Channel, message: Vec<u8>) -> Result<bool, Ending> {
        match self.groups[channel as usize].add(message)? {
            Grouped::Alone(message) => return self.read_message(&mut BitReader::new(&message)).map(|()| true),
            Grouped::Held => {}
            Grouped::Complete(messages, mut verdicts) => {
                // Of a verdict and its copy, the one that comes first counts.
                verdicts.retain(|verdict| !self.actions.is_answered(verdict.action));
                if channel == Channel::Ordered || !verdicts.is_empty() {
                    self.read_group(messages, verdicts)?;
                }
            }
        }
        Ok(false)
    }

    pub fn read_message(&mut self, input: &mut BitReader) -> Result<(), Ending> {
        match MessageKind::read(input)? {
            MessageKind::Handshake => self.read_handshake(read_plain(input)?)?,
            MessageKind::Value => self.read_value(input)?,
            MessageKind::Record => {
                let tick = MessageKind::read_tick(self.timing.heard, input)?;
                // If the record's baseline is gone, a record in another view has replaced it.
                self.with_replicas(|replicas, context| replicas.read_records(tick, input, context))?;
            }
            MessageKind::OrderedState => {
                self.with_replicas(|replicas, context| replicas.read_ordered_state(input, context))?
            }
            MessageKind::Write => self.with_replicas(|replicas, context| {
                replicas.on_writes_settled(NetId::read(input)?, input.read_varint(MessageKind::COUNT_ORDER)?, context);
                Ok(())
            })?,
            MessageKind::Departures => {
                let tick = MessageKind::read_tick(self.timing.heard, input)?;
                self.with_replicas(|replicas, context| replicas.read_departures(tick, input, context))?;
            }
            MessageKind::Group | MessageKind::Action => {
                return Err(Malformed::Unexpected("a message of this kind").into());
            }
        }
        Ok(())
    }

    /// Takes in a group's messages and its verdicts, all in one frame.
    fn read_group(&mut self, messages: Vec<Vec<u8>>, verdicts: Vec<VerdictMessage>) -> Result<(), Ending> {
        let (mut answers, mut replaced) = (Vec::new(), Vec::new());
        for VerdictMessage { action, late_by, outcome } in verdicts {
            let mut pending = self.actions.take(action).ok_or(Malformed::Unexpected("a verdict on no action"))?;
            let ActionHeader { tick, body, .. } = pending.header;
            match outcome {
                Ok(_) => pending.move_to(tick + late_by, &mut self.predictor),
                Err(_) => self.predictor.schedule.move_action(body, action, pending.expected_on, None),
            }
            let pairs = pending.spawned.into_iter().zip(outcome.iter().flatten());
            replaced.extend(pairs.filter_map(|(provisional, &real)| Some((provisional, real?))));
            answers.push(Verdict { action, outcome: outcome.map(drop) });
        }
        for &(provisional, real) in &replaced {
            self.notices.push(ClientNotice::Replaced { provisional, real });
            self.predictor.rename(provisional, real);
        }
        messages.iter().try_for_each(|message| self.read_message(&mut BitReader::new(message)))?;
        replaced.iter().for_each(|&(_, real)| self.interpolator.show_at_once(real));
        self.refresh_forecast();
        self.notices.extend(answers.into_iter().map(ClientNotice::Verdict));
        Ok(())
    }

    fn on_command(&mut self, mut command: Event) {
        let (Some(body), Some(tick)) = (command.target(), command.tick) else { return };
        if self.predictor.schedule.count() < MAX_COMMANDS {
            command.build(&self.schema, &|entity| self.replicas.get(entity).is_some());
            self.predictor.schedule.add(tick, body, StepMessage { value: Arc::new(command), action: None });
            self.predictor.tracks_of(body).for_each(|track| track.revise(tick));
        }
    }

    fn read_value(&mut self, input: &mut BitReader) -> Result<(), Malformed> {
        let has_joined = self.connection.has_joined();
        let roles: &[Role] =
            if has_joined { &[Role::Settings, Role::ServerEvent, Role::Command] } else { &[Role::Settings] };
        let value = self.read_known_value(roles, input)?;
        let value = value.filter(|value| value.target().is_none_or(|target| self.replicas.get(target).is_some()));
        let mut value = value.ok_or(Malformed::Unexpected("an event that cannot be delivered"))?;
        let declared = &self.schema[value.index].declared;
        match declared.role {
            Role::ServerEvent => self.deliver_event(value),
            Role::Command => self.on_command(value),
            _ => {
                value.build(&self.schema, &|_| true);
                self.settings.insert(declared.type_id, value);
                self.notices.extend(has_joined.then_some(ClientNotice::SettingsChanged));
            }
        }
        Ok(())
    }

    /// Fires an event from the server, unless it has been predicted.
    fn deliver_event(&mut self, event: Event) {
        let (present, context) = (self.timing.tick.unwrap_or(self.timing.heard), (&self.schema, self.timing.rate()));
        if let Some(event) = self.predictor.fired.on_received(event, present, context) {
            self.interpolator.deliver(event, &mut self.notices);
        }
    }

    fn decode_event(&mut self, message: &[u8]) -> Option<Event> {
        let mut input = BitReader::new(message);
        MessageKind::read(&mut input).ok()?;
        self.read_known_value(&[Role::ServerEvent], &mut input).ok()?
    }

    /// `None` also if the value names an asset that is not known here, as an unreliable event that has overtaken the name may.
    fn read_known_value(&mut self, roles: &[Role], input: &mut BitReader) -> Result<Option<Event>, Malformed> {
        let buffers = (&mut self.predictor.words, &mut self.connection.link.counted_in);
        let Some(mut value) = read_value(roles, self.timing.heard, &self.schema, input, buffers)? else {
            return Ok(None);
        };
        let mut is_known = true;
        self.schema[value.index]
            .shape(View::Others)
            .each_asset(&mut value.words, &mut |id| is_known &= self.schema.assets.name(*id).is_some());
        Ok(is_known.then_some(value))
    }

    /// An unreliable event may have overtaken anything that it needs, so one that cannot be read is counted, and is no error.
    fn deliver_unreliable(&mut self, event: Option<Event>) {
        let is_here = |target| self.replicas.get(target).is_some_and(|shown| !shown.is_local);
        match event.filter(|event| self.connection.has_joined() && event.target().is_none_or(is_here)) {
            Some(event) => self.deliver_event(event),
            None => self.events_without_target += 1,
        }
    }
}
