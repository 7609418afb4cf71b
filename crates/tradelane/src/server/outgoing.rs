//! Writing a round of packets for one client.

use super::Server;
use super::connections::Phase;
use crate::link::{Disconnect, FarewellStep, MAX_DATAGRAM_BITS, REPORT_EVERY, ServerHeader};
use crate::replicate::{Round, Seat};

/// What does not fit waits for the next round, where it goes first.
const MAX_PACKETS_PER_ROUND: usize = 64;

impl Server {
    pub(super) fn send_to(&mut self, seat: Seat, sends_state: bool) {
        let Some(last_round_at) = self.connections.get(seat).map(|connection| connection.last_round_at) else { return };
        let (connection, now) = (&mut self.connections[seat], self.ticker.now);
        let (transport, peer) = (&mut self.transports[connection.route.transport], connection.route.peer);
        match &mut connection.phase {
            Phase::AwaitingHello => return,
            Phase::AwaitingLogin | Phase::Playing => {}
            Phase::Closing(farewell) => match farewell.step(now, connection.link.outgoing.is_empty()) {
                FarewellStep::Flush => {}
                FarewellStep::Say(datagram) => return transport.send(peer, datagram),
                FarewellStep::Wait => return,
                FarewellStep::Done => {
                    transport.close(peer);
                    self.connections.remove(seat);
                    return;
                }
            },
        }
        // Acks and events keep flowing while the game runs no ticks.
        if sends_state || now.since(last_round_at) >= self.ticker.rates.server_send.interval() * 2 {
            connection.last_round_at = now;
            connection.link.start_round(now);
            self.replicator.settle(seat, &mut connection.link);
            let is_ready = matches!(connection.phase, Phase::Playing)
                && connection.link.outgoing.is_delivered(connection.records_after);
            let with_records = sends_state && is_ready;
            if with_records && !self.start_records(seat) {
                return self.end(seat, Disconnect::TooSlow.into());
            }
            self.write_round(seat, with_records);
        }
    }

    fn start_records(&mut self, seat: Seat) -> bool {
        let (connection, tick) = (&mut self.connections[seat], self.ticker.tick);
        connection.inputs.driven(tick, self.ticker.rates.tick).for_each(|entity| self.replicator.confirm(seat, entity));
        self.replicator.start_round(seat, tick, &mut connection.link)
    }

    fn write_round(&mut self, seat: Seat, with_records: bool) {
        let Self { connections, replicator, transports, ticker, schema, packet: out, .. } = self;
        let (connection, now) = (&mut connections[seat], ticker.now);
        let (link, route) = (&mut connection.link, connection.route);
        let round = Round { tick: ticker.tick, tick_rate: ticker.rates.tick, schema };
        let mut header = ServerHeader { tick: ticker.tick, lateness: ticker.lateness(), inputs_on_time: None };
        if connection.inputs.driven(round.tick, round.tick_rate).next().is_some()
            && now.since(connection.last_report_at) >= REPORT_EVERY
        {
            (connection.last_report_at, header.inputs_on_time) = (now, Some(connection.inputs.on_time));
        }

        for written in 0..MAX_PACKETS_PER_ROUND {
            let has_records = with_records && replicator.has_records(seat);
            if written > 0 && !(link.may_burst() && (has_records || link.outgoing.has_due())) {
                break;
            }
            let number = link.start_packet(now, out);
            header.write(out);
            header.inputs_on_time = None;
            // While records wait, the ordered lane gets at most half of the packets.
            let yields = has_records && written % 2 == 1;
            link.write_ordered(number, if yields { 0 } else { MAX_DATAGRAM_BITS }, out);
            if with_records {
                replicator.write_records(seat, round, number, link, out);
            }
            transports[route.transport].send(route.peer, link.finish_packet(out));
        }
    }
}
