//! Sharing a bottleneck, with TCP and with other players.

use crate::support::*;

const SHARED_LINE: &str = "delay 20ms rate 2mbit limit 50";

/// A player who joins before the download in the same house begins, or at some time after.
fn join_beside_tcp(rig: &mut Rig, tcp_lead: Option<f64>) -> Guest {
    let line = Bottleneck::new(link(&format!("{SHARED_LINE} tcp {}", u8::from(tcp_lead.is_some()))), 1);
    if let Some(lead) = tcp_lead {
        // A bottleneck's flows start with its first packet.
        let mut pipe = tradelane_sim::Pipe::new(Link::default(), 0);
        pipe.set_bottleneck(&line);
        pipe.push(rig.sim.now(), &[]);
        rig.run(lead);
    }
    let guest = rig.join_through(link("delay 20ms"), Some(&line));
    rig.run(2.0);
    line.set(link(&format!("{SHARED_LINE} tcp 1")));
    guest
}

#[test]
fn a_download_gets_its_share_beside_tcp_and_leaves_tcp_a_third() {
    let mut cases = Cases::default();
    for (tcp_lead, wait) in (0..8).map(f64::from).flat_map(|step| [(None, step * 1.7), (Some(3.0 + step), 0.0)]) {
        let mut rig = Rig::new(0, 1);
        let guest = join_beside_tcp(&mut rig, tcp_lead);
        rig.run(wait);
        rig.send(guest, 500_000);
        let took = rig.time(|rig| rig.town.payloads_received == 1);
        rig.download_endlessly(guest);
        let flow = rig.measure(guest, 60.0);
        let is_met =
            took < 12.0 && flow.tcp_bytes_per_s > 250_000.0 / 3.0 && flow.delivered_bytes_per_s > 250_000.0 / 5.0;
        cases.check(is_met, format!("{tcp_lead:?}, {wait}: {took:.1} s, then {flow:.3?}"));
    }
    cases.assert_all_met();
}

#[test]
fn a_crowd_stays_fresh_beside_tcp() {
    let mut cases = Cases::default();
    for (walkers, tcp_lead) in
        [100, 200].into_iter().flat_map(|walkers| [None, Some(4.0), Some(7.0)].map(|lead| (walkers, lead)))
    {
        let mut alone = Rig::new(walkers, 1);
        let guest = alone.join(link("delay 20ms"));
        let needed = alone.measure(guest, 10.0).sent_bytes_per_s;
        let mut rig = Rig::new(walkers, 1);
        let guest = join_beside_tcp(&mut rig, tcp_lead);
        let flow = rig.measure(guest, 60.0);
        let is_met =
            flow.age_max < 0.7 && flow.sent_bytes_per_s > 0.8 * needed && flow.tcp_bytes_per_s > 250_000.0 / 3.0;
        cases.check(is_met, format!("{walkers} need {needed:.0}, {tcp_lead:?}: {flow:.3?}"));
    }
    cases.assert_all_met();
}

#[test]
fn the_queue_is_short_again_once_tcp_has_gone() {
    let mut cases = Cases::default();
    for lasts in [10.0, 13.0, 17.0] {
        let mut rig = Rig::new(200, 1);
        let guest = rig.join_downstream(link("delay 20ms rate 2mbit limit 100"));
        rig.download_endlessly(guest);
        let changes = [(5.0, "tcp 1"), (5.0 + lasts, "")];
        let changes =
            changes.map(|(after, more)| (seconds(after), link(&format!("delay 20ms rate 2mbit limit 100 {more}"))));
        rig.sim.cable(guest).schedule_one_way(Direction::Down, changes);
        rig.run(5.0 + lasts + 10.0);
        let flow = rig.measure(guest, 20.0);
        cases.check(flow.queue_p95 < 0.1 && flow.delivered_bytes_per_s > 220_000.0, format!("{lasts} s: {flow:.3?}"));
    }
    cases.assert_all_met();
}

#[test]
fn four_players_share_a_bottleneck_fairly_whenever_they_start() {
    let mut cases = Cases::default();
    for (kbit, stagger) in
        [600, 2000, 8000, 20_000].into_iter().flat_map(|kbit| [(kbit, 0.0), (kbit, 3.3), (kbit, 10.0)])
    {
        let (mut rig, line) = (Rig::new(0, 1), Bottleneck::new(link(&format!("rate {kbit}kbit")), 1));
        let guests = [(); 4].map(|()| {
            let guest = rig.join_through(link("delay 25ms"), Some(&line));
            rig.download_endlessly(guest);
            rig.run(stagger);
            guest
        });
        rig.run(10.0);
        let flows = rig.measure_all(&guests, 30.0, |rig| rig.run(30.0));
        let shares: Vec<_> = flows.iter().map(|flow| flow.delivered_bytes_per_s / 125.0 / f64::from(kbit)).collect();
        // On the slowest link, flows now and then take each other for TCP until their next probe.
        let most_queue = if kbit < 1000 { 0.6 } else { 0.2 };
        let (fairness, queue) = (jain_index(&shares), flows[0].queue_p95);
        let is_met = fairness >= 0.9 && shares.iter().sum::<f64>() > 0.85 && queue < most_queue;
        cases.check(is_met, format!("{kbit} kbit/s, {stagger} s apart: {fairness:.3} of {shares:.2?}, {queue:.3} s"));
    }
    cases.assert_all_met();
}

#[test]
fn downloads_on_links_that_reorder_leave_room_for_each_others_states() {
    let stalest = (0..24).map(|seed| {
        let (players, walkers) = ([3, 8][seed % 2], [100, 300][seed / 2 % 2]);
        // Twice what the states need.
        let rate = 60 * (90 + 6 * walkers) * players;
        let (mut rig, line) = (Rig::new(walkers, seed as u64), Bottleneck::new(link(&format!("rate {rate}bps")), 1));
        let guests = Vec::from_iter((0..players).map(|_| rig.join_through(Link::rough(), Some(&line))));
        guests.iter().for_each(|&guest| rig.download_endlessly(guest));
        rig.run(15.0);
        let flows = rig.measure_all(&guests, 15.0, |rig| rig.run(15.0));
        flows.iter().map(|flow| flow.age_p95).fold(0.0, f64::max)
    });
    let stalest = Vec::from_iter(stalest);
    println!("{stalest:.2?}");
    assert!(percentile(stalest.clone(), 80) < 0.8 && percentile(stalest, 100) < 1.5);
}

#[test]
fn a_line_too_slow_for_a_packet_a_round_each_keeps_a_queue_of_about_a_second() {
    let mut cases = Cases::default();
    for players in [1, 6, 24] {
        let (mut rig, line) = (Rig::new(20, 1), Bottleneck::new(link("rate 20mbit"), 1));
        let guests = Vec::from_iter((0..players).map(|_| rig.join_through(link("delay 25ms"), Some(&line))));
        rig.run(5.0);
        line.set(link(&format!("rate {}kbit limit 5000", players * 17)));
        rig.run(25.0);
        let flow = rig.measure(guests[0], 60.0);
        cases.check(flow.queue_p95 < 2.0 && flow.delivered_bytes_per_s > 1000.0, format!("{players}: {flow:.3?}"));
    }
    cases.assert_all_met();
}
