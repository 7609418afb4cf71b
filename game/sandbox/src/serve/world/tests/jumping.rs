//! Two star systems. Their fleet is a few lines here, and `tradelane-host` tests the real one.

use std::collections::BTreeMap;

use tradelane::{PathProperties, PeerId, Transport, TransportEvent};
use tradelane_host::{Arrival, Claimed, Destination, News};

use super::*;
use crate::rules::star_system::JUMP_GATE;
use crate::serve::world::offline_players::PLAYER;

const SYSTEMS: [&str; 2] = ["sol", "vega"];
/// The simulated transport connects at once, but QUIC takes a round trip.
const HANDSHAKE: Duration = Duration::from_millis(100);

/// A transport to the first system, or to the one that it is redirected to.
struct Dialled {
    networks: [Network; 2],
    system: usize,
    link: Link,
    made_at: tradelane::Time,
    inner: Option<SimTransport>,
}

impl Transport for Dialled {
    fn poll(&mut self) -> Option<TransportEvent<'_>> {
        let network = &self.networks[self.system];
        (network.now().since(self.made_at) >= HANDSHAKE).then_some(())?;
        self.inner.get_or_insert_with(|| network.connect(self.link).0).poll()
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.inner.iter_mut().for_each(|inner| inner.send(peer, datagram));
    }

    fn close(&mut self, peer: PeerId) {
        self.inner.iter_mut().for_each(|inner| inner.close(peer));
    }

    fn path_to(&self, peer: PeerId) -> PathProperties {
        self.inner.as_ref().map(|inner| inner.path_to(peer)).unwrap_or_default()
    }

    fn redirect(&mut self, address: &str, _: &str) -> bool {
        SYSTEMS.iter().position(|&name| name == address).map(|system| self.system = system).is_some()
    }
}

/// The bots are all the first system's, wherever they play.
struct Universe {
    systems: [Play; 2],
    holders: BTreeMap<String, usize>,
    is_vega_frozen: bool,
}

impl Universe {
    fn new(seed: u64) -> Self {
        let start = |name| Play::start(seed, Setup { system: Some(name), ..Setup::default() }, &Records::default());
        let mut this = Self { systems: SYSTEMS.map(start), holders: BTreeMap::new(), is_vega_frozen: false };
        this.list_vega_as(Destination { address: Some("vega".into()), ..Destination::default() });
        this
    }

    fn list_vega_as(&mut self, vega: Destination) {
        let sol = Destination { address: Some("sol".into()), ..Destination::default() };
        let directory = BTreeMap::from([("sol".into(), sol), ("vega".into(), vega)]);
        self.systems.iter_mut().for_each(|play| play.app.hear(News::Directory(Some(directory.clone()))));
    }

    fn join(&mut self, name: &str, link: Link) {
        let networks = self.systems.each_ref().map(|play| play.network.clone());
        let dial = move || {
            Ok(Dialled { made_at: networks[0].now(), networks: networks.clone(), system: 0, link, inner: None })
        };
        let (play, bots) = (PlayArgs { script: Script::Jump, ..PlayArgs::default() }, &mut self.systems[0].bots);
        bots.push(Bot::new(key_for(name).login_as(name), dial, (play, bots.len() as u64), None).unwrap());
    }

    /// A claim always succeeds, as these bots join only where they are sent.
    fn answer(&mut self, system: usize, identity: &str) -> Claimed {
        let Some(from) = self.holders.insert(identity.into(), system).filter(|&from| from != system) else {
            return Claimed::Held { epoch: 0, arrival: None, records: Vec::new() };
        };
        let saved = self.systems[from].save.reader();
        let record = saved.bytes(PLAYER, identity).unwrap().map(Into::into);
        saved.adopt(Key::new(PLAYER, identity), None);
        Claimed::Held {
            epoch: 0,
            arrival: Some(Arrival::From(SYSTEMS[from].into())),
            records: vec![(PLAYER.into(), record)],
        }
    }

    /// A save and a claim each take a frame.
    fn frame(&mut self) {
        for system in 0..2 - usize::from(self.is_vega_frozen) {
            let (claims, is_save_due) =
                (self.systems[system].app.take_claims(), self.systems[system].app.is_fleet_waiting());
            self.systems[system].run(1.01 / 60.0);
            is_save_due.then(|| self.systems[system].save());
            for claim in claims {
                let answer = self.answer(system, &claim.identity);
                self.systems[system].app.hear(News::Answer(claim, answer));
            }
        }
    }

    #[track_caller]
    fn until(&mut self, most_s: u32, is_done: impl Fn(&Play) -> bool) {
        assert!(
            (0..most_s * 60).any(|_| (self.frame(), is_done(&self.systems[0])).1),
            "it did not happen in {most_s} s"
        );
    }

    fn audit(&self) -> Audit {
        let [sol, vega] = self.systems.each_ref().map(|play| Audit::of(play.app.world()));
        sol.plus(vega)
    }
}

#[test]
fn bots_carry_ore_to_and_fro_and_a_jump_on_a_typical_link_takes_under_a_second() {
    for seed in seeds(0..1) {
        let mut universe = Universe::new(seed);
        ["Ada", "Bea", "Cy"].into_iter().for_each(|name| universe.join(name, Link::typical()));
        universe.until(400, |play| play.bots.iter().all(|bot| bot.stats.jumps.times.len() >= 4));
        let (summary, audit) = (Summary::of(&universe.systems[0].bots), universe.audit());
        assert!(summary.jump_median_ms < Some(1000) && summary.trades >= 6, "{summary} {:?}", summary.jump_median_ms);
        assert!(audit.ok && audit.credits_created > 0, "{audit:?}");
    }
}

#[test]
fn a_pilot_whose_gate_leads_to_a_system_that_is_full_down_or_frozen_keeps_its_ship_and_its_cargo() {
    let mut universe = Universe::new(1);
    universe.list_vega_as(Destination::default());
    universe.join("Ada", Link::typical());
    universe.until(200, |play| play.ship_of(0).is_some_and(|ship| ship.pose.position.distance(JUMP_GATE) < 60.0));
    universe.systems[0].bots[0].behaviour = Behaviour::Puppet(Vec::new());
    let state = |play: &Play| (play.bag(0), play.bots[0].client.get::<Account>(play.body(0)));
    let before = state(&universe.systems[0]);

    let live = Destination { address: Some("vega".into()), ..Destination::default() };
    for (listed, words) in [
        (Destination::default(), "vega cannot be reached just now"),
        (Destination { is_full: true, ..live.clone() }, "vega is full"),
    ] {
        universe.list_vega_as(listed);
        universe.systems[0].ask(0, None, Ask::Jump);
        assert_eq!(universe.systems[0].refusals(0).last().unwrap(), words);
    }

    universe.list_vega_as(live);
    universe.is_vega_frozen = true;
    universe.systems[0].act(0, Ask::Jump);
    universe.until(1, |play| play.bots[0].rejoin.destination() == Some("vega"));
    universe.until(7, |play| play.ship_of(0).is_some() && play.bots[0].client.owned::<Character>().is_some());
    let sol = &universe.systems[0];
    assert!(
        sol.ship_of(0).unwrap().pose.position.distance(JUMP_GATE) < 100.0 && sol.bots[0].stats.jumps.times.is_empty()
    );
    assert!(state(sol) == before && universe.audit().ok);
}
