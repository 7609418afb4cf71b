//! Many players behind one policer or shallow queue, where the only sign of congestion is the loss that they cause each other.

use crate::support::*;

const UNLIKE_LINKS: &[&str] = &["delay 10ms", "typical", "delay 80ms", "wifi", "delay 40ms"];

fn policer(mbit: u32, burst_kb: u32) -> Link {
    link(&format!("police rate {mbit}mbit burst {burst_kb}kb"))
}

/// Players who take `links` in turn.
fn join_all(rig: &mut Rig, line: &Bottleneck, players: usize, links: &[&str]) -> Vec<Guest> {
    let links = links.iter().cycle().take(players);
    let guests = links.map(|words| rig.join_through(link(words), Some(line))).collect();
    rig.run(1.0);
    guests
}

/// What players got of a line, in shares of its rate.
#[derive(Debug)]
struct Sharing {
    sent: f64,
    delivered: f64,
    fairness: f64,
    /// Of the player whose states are stalest.
    age_p95: f64,
}

fn measure(rig: &mut Rig, guests: &[Guest], mbit: u32, time: f64) -> Sharing {
    let (flows, rate) = (rig.measure_all(guests, time, |rig| rig.run(time)), 125_000.0 * f64::from(mbit));
    let shares = Vec::from_iter(flows.iter().map(|flow| flow.delivered_bytes_per_s / rate));
    Sharing {
        sent: flows.iter().map(|flow| flow.sent_bytes_per_s / rate).sum(),
        delivered: shares.iter().sum(),
        fairness: jain_index(&shares),
        age_p95: flows.iter().map(|flow| flow.age_p95).fold(0.0, f64::max),
    }
}

impl Sharing {
    fn is_settled(&self) -> bool {
        self.sent < 1.25 && self.delivered > 0.85 && self.fairness > 0.95 && self.age_p95 < 0.2
    }
}

#[test]
fn two_downloads_do_not_take_the_loss_that_they_cause_for_random() {
    let mut cases = Cases::default();
    for words in ["rate 2mbit limit 10", "police rate 2mbit burst 30kb"] {
        let (mut rig, line) = (Rig::new(20, 1), Bottleneck::new(link(words), 1));
        let guests = [(); 2].map(|()| {
            let guest = rig.join_through(link("delay 20ms"), Some(&line));
            rig.download_endlessly(guest);
            rig.run(10.0);
            guest
        });
        let flows = rig.measure_all(&guests, 60.0, |rig| rig.run(60.0));
        let [sent, delivered] = [|flow: &Flow| flow.sent_bytes_per_s, |flow: &Flow| flow.delivered_bytes_per_s]
            .map(|rate| flows.iter().map(rate).sum::<f64>());
        cases.check(delivered > 0.75 * sent && delivered > 200_000.0, format!("{words}: {flows:.3?}"));
    }
    cases.assert_all_met();
}

#[test]
fn downloads_that_start_together_neither_flood_a_policer_nor_make_states_stale() {
    let mut cases = Cases::default();
    for (players, mbit, burst_kb) in [(3, 4, 20), (5, 4, 100), (10, 10, 100), (20, 10, 100), (40, 20, 250)] {
        for (seed, words) in (1..).zip(["delay 25ms", "typical", "delay 10ms", "delay 80ms"]) {
            let (mut rig, line) = (Rig::new(50, seed), Bottleneck::new(policer(mbit, burst_kb), seed));
            let guests = join_all(&mut rig, &line, players, &[words]);
            guests.iter().for_each(|&guest| rig.download_endlessly(guest));
            let [first, later] = [10.0, 20.0].map(|time| measure(&mut rig, &guests, mbit, time));
            let is_met = first.sent < 1.4 && first.age_p95 < 0.2 && later.is_settled();
            cases.check(is_met, format!("{players} on {words}, {mbit} Mbit/s: {first:.2?}, and then {later:.2?}"));
        }
    }
    cases.assert_all_met();
}

#[test]
fn downloads_on_unlike_links_that_start_one_by_one_get_equal_shares() {
    let mut cases = Cases::default();
    // The second policer's burst lasts four seconds, and the third has less than a packet a round for each player.
    let lines = [(12, 40, policer(40, 500)), (20, 10, policer(10, 5000)), (30, 6, policer(6, 50))];
    for (players, mbit, line) in lines.into_iter().chain([(10, 10, link("rate 10mbit limit 40"))]) {
        let (mut rig, line) = (Rig::new(50, 1), Bottleneck::new(line, 1));
        let guests = join_all(&mut rig, &line, players, UNLIKE_LINKS);
        for &guest in &guests {
            rig.download_endlessly(guest);
            rig.run(0.3);
        }
        let [first, later] = [10.0, 20.0].map(|time| measure(&mut rig, &guests, mbit, time));
        let is_met = first.age_p95 < 0.2 && later.is_settled();
        cases.check(is_met, format!("{players} on {mbit} Mbit/s: {first:.2?}, and then {later:.2?}"));
    }
    cases.assert_all_met();
}

#[test]
fn loss_that_stays_because_a_policer_keeps_slowing_is_not_taken_for_random_for_long() {
    let (mut rig, line) = (Rig::new(50, 1), Bottleneck::new(policer(32, 200), 1));
    let guests = join_all(&mut rig, &line, 20, UNLIKE_LINKS);
    guests.iter().for_each(|&guest| rig.download_endlessly(guest));
    rig.run(10.0);
    for mbit in [24, 16, 12, 8, 6] {
        line.set(policer(mbit, 200));
        rig.run(0.4);
    }
    rig.run(10.0);
    let sharing = measure(&mut rig, &guests, 6, 30.0);
    assert!(sharing.is_settled(), "{sharing:.2?}");
}

#[test]
fn a_policer_with_room_for_half_of_the_states_freezes_no_player() {
    let (mut rig, line) = (Rig::new(400, 1), Bottleneck::new(policer(5, 100), 1));
    let guests = join_all(&mut rig, &line, 20, UNLIKE_LINKS);
    rig.run(10.0);
    let sharing = measure(&mut rig, &guests, 5, 20.0);
    assert!(sharing.sent < 1.25 && sharing.fairness > 0.95 && sharing.age_p95 < 0.5, "{sharing:.2?}");
}

#[test]
fn random_loss_after_a_shared_policer_slows_a_download_for_seconds_only() {
    let mut cases = Cases::default();
    for (seed, loss) in [(1, 15), (2, 30), (3, 50)] {
        let (mut rig, line) = (Rig::new(50, seed), Bottleneck::new(policer(4, 20), seed));
        let guests = join_all(&mut rig, &line, 5, &["delay 25ms"]);
        guests.iter().for_each(|&guest| rig.download_endlessly(guest));
        rig.run(20.0);
        let (guest, wider) = (guests[0], Bottleneck::new(link("rate 4mbit"), seed));
        rig.sim.cable(guest).set(link(&format!("delay 25ms loss {loss}%")));
        rig.sim.cable(guest).set_bottleneck(Direction::Down, &wider);
        let [first, later] = [10.0, 20.0].map(|time| rig.measure(guest, time));
        let is_met = first.age_p95 < 0.6 && later.sent_bytes_per_s > 0.6 * 500_000.0;
        cases.check(is_met, format!("{loss}%: {first:.3?}, and then {later:.3?}"));
    }
    cases.assert_all_met();
}

#[test]
fn a_line_that_is_just_too_small_for_the_states_lets_all_in_and_spreads_its_loss() {
    let mut cases = Cases::default();
    for words in ["police rate 10mbit burst 5kb", "rate 100mbit limit 32"] {
        let (mut rig, line) = (Rig::new(20, 1), Bottleneck::new(link(words), 1));
        let guests = join_all(&mut rig, &line, 40, &["delay 25ms"]);
        let flows = rig.measure_all(&guests, 20.0, |rig| rig.run(20.0));
        let [dropped, age] = [|flow: &Flow| flow.dropped, |flow: &Flow| flow.age_p95]
            .map(|figure| flows.iter().map(figure).fold(0.0, f64::max));
        let is_met = (0.02..0.35).contains(&dropped) && age < 0.2;
        cases.check(is_met, format!("{words}: at worst {dropped:.2} dropped, and states {age:.2} s old"));
    }
    cases.assert_all_met();
}
