//! Predicted spawns.

use std::collections::BTreeMap;
use std::time::Duration;

use tradelane::glam::DVec2;
use tradelane::{
    Action, ActionError, Client, ClientNotice, Forecast, NetId, Predicted, Protocol, Replicate, Server, ServerConfig,
    Step, Tick, Time,
};
use tradelane_sim::{Game, Guest, Link};

use crate::rink::*;

const BOLT_SPEED: f64 = 30.0;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Bolt {
    #[replicate(step = 0.001, rate = velocity)]
    position: DVec2,
    #[replicate(step = 0.01)]
    velocity: DVec2,
    ticks_left: u32,
}

impl Predicted for Bolt {
    type Input = ();
    type Context = ();

    fn step(&mut self, _: &(), step: &mut Step<()>) {
        self.position += self.velocity * step.delta.as_secs_f64();
        self.ticks_left = self.ticks_left.saturating_sub(1);
    }
}

#[derive(Replicate, Default)]
struct Ammo(u8);

#[derive(Replicate)]
struct Fire {
    ticks: u32,
    is_allowed: bool,
}

impl Fire {
    fn bolt(&self, shooter: &Puck) -> Bolt {
        Bolt { position: shooter.position, velocity: DVec2::Y * BOLT_SPEED, ticks_left: self.ticks }
    }
}

impl Action for Fire {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        // Changing one of the body's components must not hide the prediction of another.
        forecast.set(forecast.body(), &Ammo(0))?;
        let (shooter, bolt) = (forecast.get(forecast.body()).ok_or("no body")?, forecast.spawn()?);
        forecast.set(bolt, &self.bolt(&shooter))
    }
}

/// The bolts in flight that each frame drew.
type Frames = Vec<Vec<(NetId, DVec2)>>;

struct Gallery {
    play: Play,
    bolts: BTreeMap<NetId, Bolt>,
    frames: BTreeMap<Guest, Frames>,
}

impl Game for Gallery {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        while let Some(request) = server.next_action() {
            let Some(fire) = request.get::<Fire>().filter(|fire| fire.is_allowed) else {
                server.refuse(request, "jammed").unwrap();
                continue;
            };
            let entity = server.spawn().unwrap();
            server.set_owner(entity, request.client()).unwrap();
            self.bolts.insert(entity, fire.bolt(&self.play.pucks[&request.body()]));
            server.accept(request, &[entity]).unwrap();
        }
        self.play.server_tick(server, tick);
        self.bolts.retain(|&entity, bolt| {
            server.step(entity, bolt, &()).unwrap();
            bolt.ticks_left > 0 || server.despawn(entity).is_err()
        });
    }

    fn client_frame(&mut self, guest: Guest, client: &mut Client) {
        self.play.client_frame(guest, client);
    }

    fn client_tick(&mut self, guest: Guest, client: &mut Client, tick: Tick) {
        self.play.client_tick(guest, client, tick);
        client.predict_all::<Bolt>(&()).unwrap();
    }

    fn client_draw(&mut self, guest: Guest, client: &mut Client, now: Time) {
        self.play.client_draw(guest, client, now);
        assert!(client.iter::<Bolt>().count() <= 1, "a bolt is here twice");
        let flying = client.drawn().iter::<Bolt>().filter(|(_, bolt)| bolt.ticks_left > 0);
        self.frames.entry(guest).or_default().push(flying.map(|(entity, bolt)| (entity, bolt.position)).collect());
    }
}

/// Fires once, just as the server moves the shooter without its knowing. Returns what the shooter and a watcher drew.
fn fire(link: Link, seed: u64, fire: Fire) -> (Rink, [(Guest, Frames); 2]) {
    let mut rink = Rink::with(
        Protocol::new().predicted::<Bolt>().action::<Fire>().ordered_component::<Ammo>(),
        ServerConfig::default(),
        seed,
    );
    let watcher = rink.watcher(Link::clean());
    let (shooter, body) = rink.player(link, Stick::RIGHT);
    rink.puck(body).position.x += 0.5;
    rink.sim[shooter].act(body, &fire).unwrap();
    let muzzle = rink.sim[shooter].predicted::<Puck>(body).unwrap().position;
    let shown: Vec<_> = rink.sim[shooter].drawn().iter::<Bolt>().collect();
    assert!(matches!(shown[..], [(_, bolt)] if bolt.position.abs_diff_eq(muzzle, 0.001)));

    let Rink { mut sim, play } = rink;
    let mut gallery = Gallery { play, bolts: BTreeMap::new(), frames: BTreeMap::new() };
    sim.run(Duration::from_secs(4), &mut gallery);
    assert!(sim[shooter].entities().eq([body]) && sim[shooter].drawn().iter::<Bolt>().count() == 0);
    (Rink { sim, play: gallery.play }, [shooter, watcher].map(|guest| (guest, gallery.frames.remove(&guest).unwrap())))
}

#[test]
fn p4_a_projectile_that_lives_from_no_time_to_two_round_trips_is_one_and_never_jumps() {
    let mut handovers = 0;
    for (link, ticks) in [Link::clean(), Link::rough(), Link::lossy()]
        .into_iter()
        .flat_map(|link| (0..72).map(move |ticks| (link, ticks)))
    {
        let (rink, [(shooter, frames), _]) = fire(link, ticks.into(), Fire { ticks, is_allowed: true });
        let flight: Vec<_> = frames.iter().map_while(|bolts| bolts.first()).collect();
        let case = format!("{ticks} ticks on {link:?}");
        assert!(frames.iter().all(|bolts| bolts.len() <= 1), "{case}");
        assert!(frames[flight.len()..].iter().all(Vec::is_empty), "it came back after {case}");
        assert!(
            (flight.len() as f64 / 144.0 * 60.0 - f64::from(ticks)).abs() <= 3.0,
            "{} frames of {case}",
            flight.len()
        );
        for pair in flight.windows(2).skip(3) {
            assert!((pair[1].1 - pair[0].1).abs_diff_eq(DVec2::Y * BOLT_SPEED / 144.0, 0.03), "{pair:?} in {case}");
            handovers += usize::from(pair[0].0.is_provisional() && !pair[1].0.is_provisional());
        }
        assert!(rink.corrections(shooter).iter().any(|correction| correction.component.is::<Puck>()));
    }
    assert!(handovers > 120, "{handovers}");
}

#[test]
fn a_real_projectile_replaces_the_provisional_one_within_a_frame_and_others_see_only_that() {
    let (rink, [(shooter, _), (_, watched)]) = fire(Link::lossy(), 1, Fire { ticks: 100, is_allowed: true });
    let replaced_at = rink.time_of(shooter, |notice| matches!(notice, ClientNotice::Replaced { .. }));
    let notices = rink.play.screens[&shooter].notices.iter().filter(|(now, _)| *now == replaced_at);
    let story: Vec<_> = notices.map(|(_, notice)| format!("{notice:?}")).collect();
    let story: Vec<_> = ["Replaced", "Spawned", "Despawned(NetId(provisional", "Verdict"]
        .map(|start| story.iter().position(|notice| notice.starts_with(start)))
        .into();
    assert!(story[0].is_some() && story.is_sorted(), "{story:?}");
    assert!(watched.concat().len() > 200 && watched.concat().iter().all(|(entity, _)| !entity.is_provisional()));
}

#[test]
fn p4_a_refused_projectile_vanishes_with_its_verdict() {
    for link in [Link::clean(), Link::lossy()] {
        let (rink, [(shooter, frames), (_, watched)]) = fire(link, 1, Fire { ticks: 1000, is_allowed: false });
        let is_refusal =
            |notice: &ClientNotice| matches!(notice, ClientNotice::Verdict(one) if one.outcome == Err("jammed".into()));
        let refused_at = rink.time_of(shooter, is_refusal);
        let times = rink.play.screens[&shooter].frames.iter().map(|(now, _)| *now);
        assert!(times.zip(frames).all(|(now, bolts)| bolts.len() == usize::from(now < refused_at)));
        assert!(watched.concat().is_empty());
    }
}
