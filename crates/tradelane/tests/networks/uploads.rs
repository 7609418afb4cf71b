//! Large messages in both directions, and the actions that must not wait for them.

use crate::support::*;

#[derive(Replicate)]
struct Blob(Vec<u8>);

#[derive(Replicate, Default, Debug, PartialEq)]
struct Ammo(u32);

/// It spawns a [`Prop`].
#[derive(Replicate)]
struct Shoot;

impl Action for Shoot {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        let bullet = forecast.spawn()?;
        forecast.set(bullet, &Prop(0))
    }
}

#[derive(Default)]
struct Range {
    spends_ammo: bool,
    bullets: Vec<NetId>,
    blobs: [usize; 2],
    verdicts: Vec<ActionId>,
    server_notices: Vec<ServerNotice>,
    client_notices: Vec<ClientNotice>,
}

impl Game for Range {
    fn server_frame(&mut self, server: &mut Server) {
        while let Some(notice) = server.poll() {
            match notice {
                ServerNotice::Event { .. } => self.blobs[Direction::Up as usize] += 1,
                ServerNotice::Joined(_) | ServerNotice::Sent(_) => {}
                other => self.server_notices.push(other),
            }
        }
    }

    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        while let Some(request) = server.next_action() {
            self.bullets.push(server.spawn().unwrap());
            if self.spends_ammo {
                server.set(request.body(), &Ammo(self.bullets.len() as u32)).unwrap();
            }
            server.accept(request, &self.bullets[self.bullets.len() - 1..]).unwrap();
        }
        self.bullets.iter().for_each(|&bullet| server.set(bullet, &Prop(tick.0)).unwrap());
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        if let Some(body) = client.owned::<Ammo>() {
            client.set_input(body, &1u8).unwrap();
            client.input::<u8>(body).unwrap();
        }
    }

    fn client_frame(&mut self, _: Guest, client: &mut Client) {
        while let Some(notice) = client.poll() {
            match notice {
                ClientNotice::Event(_) => self.blobs[Direction::Down as usize] += 1,
                ClientNotice::Verdict(verdict) => self.verdicts.push(verdict.action),
                ClientNotice::BulkDelivered { .. } | ClientNotice::Undelivered { .. } => {
                    self.client_notices.push(notice)
                }
                _ => {}
            }
        }
        assert_eq!(
            client.iter::<Prop>().count(),
            self.verdicts.len() + client.pending_actions(),
            "each bullet shows once"
        );
    }
}

fn open(link: Link, config: ServerConfig, seed: u64) -> (Sim, Guest, NetId, Range) {
    let protocol = protocol().ordered_component::<Ammo>().action::<Shoot>().input::<u8>();
    let mut sim = Sim::new(protocol.client_event::<Blob>().server_event::<Blob>(), config, seed).unwrap();
    let (guest, body, mut range) = (sim.join(link).unwrap(), sim.server.spawn().unwrap(), Range::default());
    sim.server.set_owner(body, sim.id(guest)).and(sim.server.set(body, &Ammo(0))).unwrap();
    sim.run(seconds(10.0), &mut range);
    (sim, guest, body, range)
}

fn noise(len: usize) -> Vec<u8> {
    (0..len as u32).map(|at| (at.wrapping_mul(0x9E37_79B9) >> 24) as u8).collect()
}

/// Fires, and returns the seconds until the verdict.
fn shoot(sim: &mut Sim, guest: Guest, body: NetId, range: &mut Range) -> f64 {
    let (action, start) = (sim[guest].act(body, &Shoot).unwrap(), sim.now());
    while range.verdicts.last() != Some(&action) {
        assert!(sim.id(guest).is_some());
        sim.step(range);
    }
    sim.now().since(start).as_secs_f64()
}

#[test]
fn a_shot_is_answered_at_once_while_200_kb_cross_a_slow_link_either_way() {
    let mut cases = Cases::default();
    for name in ["events up", "bulk up", "events down", "bulk down"] {
        let (mut sim, guest, body, mut range) = open(link("delay 20ms rate 512kbit"), ServerConfig::default(), 1);
        let (usual, id) = (shoot(&mut sim, guest, body, &mut range), sim.id(guest).unwrap());
        match name {
            "events up" => (0..4).for_each(|_| sim[guest].send_event(&Blob(noise(50_000))).unwrap()),
            "bulk up" => _ = sim[guest].send_bulk(BulkTag(0), noise(200_000), Priority(0)).unwrap(),
            "events down" => (0..4).for_each(|_| sim.server.send_event(id, &Blob(noise(50_000))).unwrap()),
            _ => _ = sim.server.send_bulk(id, BulkTag(0), noise(200_000), Priority(0)).unwrap(),
        }
        let (start, mut longest) = (sim.now(), 0.0_f64);
        while !range.blobs.contains(&4) && range.server_notices.is_empty() {
            longest = longest.max(shoot(&mut sim, guest, body, &mut range));
        }
        let took = sim.now().since(start).as_secs_f64();
        cases.check(longest < 0.2 && took < 5.0, format!("{name}: {longest:.3} s for {usual:.3}, all in {took:.1} s"));
    }
    cases.assert_all_met();
}

#[test]
fn verdicts_that_overtake_come_once_and_in_order_on_bad_links_and_their_bullets_fly() {
    for (seed, words) in (0..12).zip(["rough rate 512kbit", "lossy rate 512kbit"].into_iter().cycle()) {
        let (mut sim, guest, body, mut range) = open(link(words), ServerConfig::default(), seed);
        (0..2).for_each(|_| sim.server.send_event(To::All, &Blob(noise(250_000))).unwrap());
        let mut actions = Vec::new();
        for _ in 0..20 {
            actions.push(sim[guest].act(body, &Shoot).unwrap());
            sim.run(seconds(0.1), &mut range);
        }
        sim.run(seconds(2.0), &mut range);
        let oldest =
            range.bullets.iter().map(|&bullet| sim[guest].get::<Prop>(bullet).unwrap_or_default().0).min().unwrap();
        assert!(
            range.verdicts == actions && range.blobs == [0, 0] && sim.server.tick().0 - oldest < 60,
            "{words}, {seed}: {} verdicts, {:?}, {oldest}",
            range.verdicts.len(),
            range.blobs
        );
        sim.run(seconds(40.0), &mut range);
        assert_eq!((range.verdicts, range.blobs), (actions, [0, 2]), "{words}, {seed}");
    }
}

#[test]
fn a_verdict_that_changes_an_ordered_component_keeps_its_order_with_events() {
    let (mut sim, guest, body, mut range) = open(link("delay 20ms rate 512kbit"), ServerConfig::default(), 1);
    sim.server.send_event(sim.id(guest).unwrap(), &Blob(noise(50_000))).unwrap();
    range.spends_ammo = true;
    shoot(&mut sim, guest, body, &mut range);
    assert_eq!((range.blobs, sim[guest].get(body)), ([0, 1], Some(Ammo(1))));
}

#[test]
fn an_upload_can_be_followed_overtaken_and_cancelled_on_any_link() {
    for (seed, words) in (0..).zip(["clean", "rough", "lossy", "wifi"]) {
        let (mut sim, guest, _, mut range) =
            open(link(&format!("{words} rate 800kbit")), ServerConfig::default(), seed);
        let id = sim.id(guest).unwrap();
        let [first, second, third] =
            [1, 2, 3].map(|tag| sim[guest].send_bulk(BulkTag(tag), noise(300_000), Priority(0)).unwrap());
        sim.run(seconds(2.5), &mut range);
        let (sent, got) = (sim[guest].upload_progress(first).unwrap(), sim.server.upload_progress(id).next().unwrap());
        assert!(0 < sent.done_bytes && sent.done_bytes <= got.done_bytes && got.total_bytes == 300_000, "{words}");
        assert!(sim[guest].set_bulk_priority(third, Priority(1)) && sim[guest].cancel_bulk(first));
        sim.run(seconds(30.0), &mut range);
        use ServerNotice::{Bulk, BulkCancelled};
        let [
            BulkCancelled { tag: BulkTag(1), .. },
            Bulk { tag: BulkTag(3), .. },
            Bulk { client, tag: BulkTag(2), bytes },
        ] = &range.server_notices[..]
        else {
            panic!("{words}: {} notices", range.server_notices.len())
        };
        assert!(*client == id && *bytes == noise(300_000));
        assert!(matches!(range.client_notices[..], [_, ClientNotice::BulkDelivered { id, .. }] if id == second));
    }
}

#[test]
fn uploads_keep_to_the_servers_limit_and_one_that_is_cut_short_is_reported() {
    let config = ServerConfig { max_upload_bytes: 100_000, ..Default::default() };
    let (mut sim, guest, _, mut range) = open(Link::clean(), config, 1);
    let upload = |sim: &mut Sim, bytes| sim[guest].send_bulk(BulkTag(0), noise(bytes), Priority(0)).map(drop);
    let too_large = upload(&mut sim, 100_001).unwrap_err().to_string();
    assert_eq!(too_large, "the payload has 100001 bytes, and the server takes at most 100000");
    assert_eq!(
        [60_000, 40_001, 40_000].map(|bytes| upload(&mut sim, bytes)),
        [Ok(()), Err(SendError::BulkBacklog), Ok(())]
    );
    sim.run(seconds(3.0), &mut range);
    assert_eq!((range.server_notices.len(), upload(&mut sim, 100_000)), (2, Ok(())));
    sim[guest].disconnect();
    sim.run(seconds(3.0), &mut range);
    assert!(matches!(range.client_notices[..], [_, _, ClientNotice::Undelivered { messages: 1 }]));
    assert_eq!(upload(&mut sim, 1), Err(SendError::NotJoined));

    let beyond = ServerConfig { max_upload_bytes: limits::MAX_BULK_BACKLOG_BYTES + 1, ..Default::default() };
    assert_eq!(Server::new(Protocol::new(), beyond).unwrap_err().to_string(), "max_upload_bytes is at most 67108864");
}

#[test]
fn a_player_who_shoots_and_uploads_does_not_jam_a_thin_way_up() {
    let (mut sim, guest, body, mut range) = open(link("delay 20ms"), ServerConfig::default(), 1);
    sim.cable(guest).set_one_way(Direction::Up, link("delay 20ms rate 64kbit"));
    sim[guest].send_bulk(BulkTag(0), noise(1 << 20), Priority(0)).unwrap();
    for half_seconds in 0..120 {
        if half_seconds == 30 {
            sim.cable(guest).take_queue_waits(Direction::Up);
        }
        sim[guest].act(body, &Shoot).unwrap();
        sim.run(seconds(0.5), &mut range);
    }
    let waits = sim.cable(guest).take_queue_waits(Direction::Up).iter().map(Duration::as_secs_f64).collect();
    let (queue_p95, done) =
        (percentile(waits, 95), sim.server.upload_progress(sim.id(guest).unwrap()).next().unwrap().done_bytes);
    assert!(queue_p95 < 0.5 && done > 40_000 && range.verdicts.len() >= 118, "{queue_p95} s, {done} B");
}

#[test]
fn a_download_does_not_starve_an_upload() {
    let (mut sim, guest, _, mut range) = open(link("delay 20ms rate 1mbit"), ServerConfig::default(), 1);
    sim.cable(guest).set_one_way(Direction::Down, link("delay 20ms rate 256kbit"));
    sim.server.send_bulk(sim.id(guest).unwrap(), BulkTag(0), noise(4 << 20), Priority(0)).unwrap();
    sim[guest].send_bulk(BulkTag(0), noise(4 << 20), Priority(0)).unwrap();
    sim.run(seconds(30.0), &mut range);
    let [up, down] = [sim.server.upload_progress(sim.id(guest).unwrap()).next(), sim[guest].bulk_progress().next()]
        .map(|one| one.unwrap().done_bytes);
    assert!(up > 400_000 && down > 400_000, "{up} B up, {down} B down");
}

#[test]
fn a_download_is_not_listed_once_the_connection_has_ended() {
    let (mut sim, guest, _, mut range) = open(link("delay 20ms rate 256kbit"), ServerConfig::default(), 1);
    sim.server.send_bulk(sim.id(guest).unwrap(), BulkTag(0), noise(1 << 20), Priority(0)).unwrap();
    sim.run(seconds(1.0), &mut range);
    assert_eq!(sim[guest].bulk_progress().count(), 1);
    sim[guest].disconnect();
    sim.run(seconds(3.0), &mut range);
    assert_eq!(sim[guest].bulk_progress().count(), 0);
}

#[test]
fn an_upload_that_fills_its_rounds_queues_no_more_than_a_download_when_capacity_falls_tenfold() {
    let mut cases = Cases::default();
    for mbit in [3, 5, 10] {
        let (mut sim, guest, _, mut range) = open(link(&format!("delay 25ms rate {mbit}mbit")), Default::default(), 1);
        sim[guest].send_bulk(BulkTag(0), noise(8 << 20), Priority(0)).unwrap();
        sim.run(seconds(8.0), &mut range);
        let done_bytes = sim.cable(guest).stats(Direction::Up).delivered_wire_bytes;
        sim.cable(guest).set_one_way(Direction::Up, link(&format!("delay 25ms rate {}kbit", mbit.min(5) * 100)));
        sim.run(seconds(20.0), &mut range);
        let queue = sim.cable(guest).take_queue_waits(Direction::Up).into_iter().max().unwrap();
        let is_met = queue < seconds(1.5) && done_bytes > 300_000 * 8;
        cases.check(is_met, format!("{mbit} Mbit/s: {done_bytes} B, and then a queue of {queue:.2?}"));
    }
    cases.assert_all_met();
}

#[test]
fn the_largest_upload_and_a_like_download_wait_for_a_game_that_polls_late() {
    let (mut sim, guest, ..) = open(link("delay 5ms"), ServerConfig::default(), 1);
    let (id, payload) = (sim.id(guest).unwrap(), noise(sim[guest].max_upload_bytes().unwrap()));
    sim[guest].send_bulk(BulkTag(0), payload.clone(), Priority(0)).unwrap();
    sim.server.send_bulk(id, BulkTag(0), payload.clone(), Priority(0)).unwrap();
    sim.run(seconds(25.0), &mut ());
    let mut notices = std::iter::from_fn(|| sim.server.poll());
    assert!(notices.any(|notice| matches!(notice, ServerNotice::Bulk { bytes, .. } if bytes == payload)));
    let mut notices = std::iter::from_fn(|| sim[guest].poll());
    assert!(notices.any(|notice| matches!(notice, ClientNotice::Bulk { bytes, .. } if bytes == payload)));
}
