//! One bot's main loop, which is all that any client needs.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use tradelane::{Client, ClientConfig, ClientNotice, NetId, Pose, Posed, PredictionStats, Time, Transport};
use tradelane_kit::{Carried, Character, Died, Flight, Health, Inventory, Rejoin, Ship};
use tradelane_voxel::{ChunkPool, ClientWorld, ViewConfig, ViewDistance};

use super::builder::Builder;
use super::flier::Flier;
use super::trader::Trader;
use super::walker::Walker;
use crate::cli::{PlayArgs, Script};
use crate::recording::{Moment, Sink, Subject, Tape};
use crate::rules::blocks::KINDS;
use crate::rules::items::Bag;
use crate::rules::physics::Physics;
use crate::rules::{self, Ask};

pub enum Mind {
    Walker(Walker),
    Flier(Flier),
    Builder(Builder),
    Trader(Trader),
    /// The test has the controls, and these notices.
    #[cfg(all(test, feature = "server"))]
    Puppet(Vec<ClientNotice>),
}

/// How a bot first found its character.
#[derive(Serialize, Clone)]
pub struct Arrival {
    pub name: String,
    pub position: [f64; 3],
    pub items: u64,
    /// The lane that it was in, at a helm or on a deck.
    pub lane: Option<u8>,
}

/// What a bot has been through, over all of its connections.
#[derive(Default)]
pub struct Log {
    pub has_joined: bool,
    pub arrival: Option<Arrival>,
    /// The length of the path that the server has confirmed.
    pub distance_m: f64,
    pub played: Duration,
    pub deaths: u64,
    /// Of the connections before this one.
    pub earlier: Vec<PredictionStats>,
    last_confirmed: Option<(NetId, Pose)>,
}

pub struct Bot {
    pub client: Client,
    pub world: ClientWorld,
    pub mind: Mind,
    pub rejoin: Rejoin,
    pub log: Log,
    name: String,
    view: ViewDistance,
    physics: Physics,
    tape: Tape,
}

fn empty_land(distance: ViewDistance) -> (Physics, ClientWorld) {
    // Each bot is sent its own land, but a flock would spend most of its thread decoding the same chunks.
    static POOL: LazyLock<ChunkPool> = LazyLock::new(ChunkPool::default);
    let config = ViewConfig { distance, has_light: false, ..Default::default() };
    let world = ClientWorld::new(KINDS.types.clone(), config).with_pool(POOL.clone());
    (Physics::new(world.blocks()), world)
}

impl Bot {
    /// `dial` makes the transport for each of its connections.
    pub fn new<T: Transport>(
        login: ClientConfig,
        mut dial: impl FnMut() -> Result<T> + Send + Sync + 'static,
        (play, seed): (PlayArgs, u64),
        recording: Option<Sink>,
    ) -> Result<Self> {
        let (name, view) = (login.name.clone(), play.view);
        let tape = Tape::start(recording, || Subject::Bot { name: name.clone(), play, seed, timeout: login.timeout })?;
        let (taps, login) = (tape.clone(), ClientConfig { max_send_rate: Some(play.send_rate.into()), ..login });
        let mut connect =
            move || anyhow::Ok(Client::new(rules::protocol(), taps.tap_login(login.clone()), taps.tap(dial()?))?);
        let mind = match (play.script, seed % 4) {
            (Script::Walk, _) | (Script::Mixed, 1) => Mind::Walker(Walker::new(seed)),
            (Script::Fly, _) | (Script::Mixed, 2) => Mind::Flier(Flier::new(seed)),
            (Script::Build, _) | (Script::Mixed, 3) => Mind::Builder(Builder::new(seed)),
            (Script::Trade | Script::Mixed, _) => Mind::Trader(Trader::new(seed)),
        };
        let (client, (physics, world)) = (connect()?, empty_land(view));
        let rejoin = Rejoin::new(move || connect().ok());
        Ok(Self { client, world, mind, rejoin, log: Log::default(), name, view, physics, tape })
    }

    pub fn leave(&mut self) {
        self.tape.begin(|| Moment::Leave);
        self.rejoin.give_up();
        self.client.disconnect();
        self.tape.end(|| self.client.digest());
    }

    pub fn frame(&mut self, now: Time) -> Result<()> {
        self.tape.begin(|| Moment::At(now.since(Time::ZERO)));
        if let Some(client) = self.rejoin.follow(&self.client, now) {
            self.log.earlier.push(std::mem::replace(&mut self.client, client).prediction());
            (self.physics, self.world) = empty_land(self.view);
        }
        self.client.receive(now);
        while let Some(notice) = self.client.poll() {
            self.take(notice);
        }
        // The server disconnects a client that cannot follow its world, with this error as the reason.
        self.world.update(&mut self.client).ok();
        while self.client.next_tick().is_some() {
            self.tick()?;
        }
        self.client.send();
        self.tape.end(|| self.client.digest());
        Ok(())
    }

    fn take(&mut self, notice: ClientNotice) {
        self.world.notice(&notice);
        self.physics.notice(&notice, &self.client);
        match (&notice, &mut self.mind) {
            (ClientNotice::Joined(_), _) => self.log.has_joined = true,
            (ClientNotice::Event(event), _) if event.get::<Died>().is_some() => {
                self.log.deaths += u64::from(event.target().is_some_and(|target| self.client.owns(target)));
            }
            // It is only there to be seen, and would stay for good.
            (&ClientNotice::TornAway(entity), _) => _ = self.client.despawn_local(entity),
            (ClientNotice::Verdict(verdict), Mind::Builder(builder)) => builder.on_verdict(verdict),
            _ => {}
        }
        #[cfg(all(test, feature = "server"))]
        if let Mind::Puppet(notices) = &mut self.mind {
            notices.push(notice);
        }
    }

    fn tick(&mut self) -> Result<()> {
        let Self { client, world, mind, physics, log, name, .. } = self;
        let (Some(body), Some(tick_rate)) = (client.owned::<Character>(), client.tick_rate()) else { return Ok(()) };
        let (character, ship) = (client.get::<Character>(body).unwrap_or_default(), client.owned::<Ship>());
        if log.arrival.is_none() {
            let Some(Carried::<Bag>(bag)) = client.get(body) else { return Ok(()) };
            let items = bag.stacks().map(|stack| u64::from(stack.count)).sum();
            let Some(pose) = client.drawn().in_world(&character.pose()) else { return Ok(()) };
            let flight = character.parent.0.and_then(|parent| client.get::<Ship>(parent)).map(|ship| ship.flight);
            let lane = if let Some(Flight::InLane(trip)) = flight { Some(trip.lane) } else { None };
            log.arrival = Some(Arrival { name: name.clone(), position: pose.position.into(), items, lane });
        }
        match mind {
            #[cfg(all(test, feature = "server"))]
            Mind::Puppet(_) => {}
            _ if client.get::<Health>(body).is_some_and(Health::is_dead) => {
                (client.pending_actions() == 0).then(|| client.act(body, &Ask::Respawn)).transpose()?;
            }
            Mind::Walker(walker) => client.set_input(body, &walker.input(character.position, tick_rate.interval()))?,
            Mind::Flier(flier) => flier.tick(client, body, &physics.space)?,
            Mind::Builder(builder) => builder.tick(client, body, world)?,
            Mind::Trader(trader) => trader.tick(client, body)?,
        }
        physics.predict(client, body)?;

        let confirmed = ship.and_then(|ship| Some((ship, client.get::<Ship>(ship)?.pose)));
        log.measure(confirmed.unwrap_or((body, character.pose())), client.get(body).is_some_and(Health::is_dead));
        log.played += tick_rate.interval();
        Ok(())
    }
}

impl Log {
    /// Boarding, docking and respawning change the body or its axes, and are no travel.
    fn measure(&mut self, (entity, pose): (NetId, Pose), is_dead: bool) {
        let last = std::mem::replace(&mut self.last_confirmed, (!is_dead).then_some((entity, pose)));
        let last = last.filter(|&(other, last)| (other, last.parent) == (entity, pose.parent));
        self.distance_m += last.map_or(0.0, |(_, last)| last.position.distance(pose.position));
    }
}
