//! One bot's main loop, which is all that any client needs.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use tradelane::{
    Client, ClientConfig, ClientNotice, Disconnect, NetId, Pose, Posed, PredictionStats, Refusal, Status, Time,
    Transport,
};
use tradelane_host::recording::{OptionalRecorder, Sink};
use tradelane_kit::{Carried, Character, Died, Flight, Health, Inventory, Rejoin, Ship};
use tradelane_voxel::{ChunkPool, ClientWorld, ViewConfig, ViewDistance};

use super::builder::Builder;
use super::flier::Flier;
use super::jumps::Jumps;
use super::trader::Trader;
use super::walker::Walker;
use crate::cli::{PlayArgs, Script};
use crate::recording::{GAME, Moment, Subject};
use crate::rules::blocks::KINDS;
use crate::rules::items::Bag;
use crate::rules::physics::Physics;
use crate::rules::trade::Account;
use crate::rules::{self, Ask};

pub enum Behaviour {
    Walker(Walker),
    Flier(Flier),
    Builder(Builder),
    Trader(Trader),
    /// A test sets the inputs, and reads the notices that collect here.
    #[cfg(all(test, feature = "server"))]
    Puppet(Vec<ClientNotice>),
}

/// The state of a bot's character when the bot first saw it.
#[derive(Serialize, Clone)]
pub struct Arrival {
    pub name: String,
    pub position: [f64; 3],
    pub items: u64,
    pub credits: u64,
    /// The lane that the character was in, as a pilot or a passenger.
    pub lane: Option<u8>,
}

/// A bot's statistics, over all of its connections.
#[derive(Default)]
pub struct BotStats {
    pub has_joined: bool,
    pub arrival: Option<Arrival>,
    /// The length of the path that the server has confirmed.
    pub distance_m: f64,
    pub played: Duration,
    pub deaths: u64,
    /// The prediction statistics of earlier connections.
    pub earlier: Vec<PredictionStats>,
    pub jumps: Jumps,
    last_confirmed: Option<(NetId, Pose)>,
}

pub struct Bot {
    pub client: Client,
    pub world: ClientWorld,
    pub behaviour: Behaviour,
    pub rejoin: Rejoin,
    pub stats: BotStats,
    name: String,
    view: ViewDistance,
    physics: Physics,
    recorder: OptionalRecorder,
}

fn new_world(distance: ViewDistance) -> (Physics, ClientWorld) {
    // Each bot is sent its own land. Without a shared pool, the bots' thread would mostly be decoding the same chunks.
    static POOL: LazyLock<ChunkPool> = LazyLock::new(ChunkPool::default);
    let config = ViewConfig { distance, has_light: false, ..Default::default() };
    let world = ClientWorld::new(KINDS.types.clone(), config).with_pool(POOL.clone());
    (Physics::new(world.blocks()), world)
}

impl Bot {
    /// `dial` makes the transport for each of the bot's connections.
    pub fn new<T: Transport>(
        login: ClientConfig,
        mut dial: impl FnMut() -> Result<T> + Send + Sync + 'static,
        (play, seed): (PlayArgs, u64),
        recording: Option<Sink>,
    ) -> Result<Self> {
        let (name, view) = (login.name.clone(), play.view);
        let recorder = OptionalRecorder::start(recording, GAME, || {
            Ok(Subject::Bot { name: name.clone(), play, seed, timeout: login.timeout })
        })?;
        let (tap, login) = (recorder.clone(), ClientConfig { max_send_rate: Some(play.send_rate.into()), ..login });
        let mut connect =
            move || anyhow::Ok(Client::new(rules::protocol(), tap.tap_login(login.clone()), tap.tap(dial()?))?);
        let behaviour = match (play.script, seed % 4) {
            (Script::Walk, _) | (Script::Mixed, 1) => Behaviour::Walker(Walker::new(seed)),
            (Script::Fly, _) | (Script::Mixed, 2) => Behaviour::Flier(Flier::new(seed, false)),
            (Script::Jump, _) => Behaviour::Flier(Flier::new(seed, true)),
            (Script::Build, _) | (Script::Mixed, 3) => Behaviour::Builder(Builder::new(seed)),
            (Script::Trade | Script::Mixed, _) => Behaviour::Trader(Trader::new(seed)),
        };
        let (client, (physics, world)) = (connect()?, new_world(view));
        let rejoin = Rejoin::new(move || connect().ok());
        Ok(Self { client, world, behaviour, rejoin, stats: BotStats::default(), name, view, physics, recorder })
    }

    pub fn leave(&mut self) {
        self.recorder.begin(|| Moment::Leave);
        self.rejoin.give_up();
        self.client.disconnect();
        self.recorder.end(|| self.client.digest());
    }

    pub fn frame(&mut self, now: Time) -> Result<()> {
        self.recorder.begin(|| Moment::At(now.since(Time::ZERO)));
        // A run of bots ends with its server, unless that has crashed.
        if let Status::Disconnected(Disconnect::Restarting)
        | Status::Refused(Refusal::Interrupted(Disconnect::Restarting)) = self.client.status()
        {
            self.rejoin.give_up();
        }
        if let Some(client) = self.rejoin.follow(&self.client, now) {
            self.stats.earlier.push(std::mem::replace(&mut self.client, client).prediction());
            (self.physics, self.world) = new_world(self.view);
            if let Behaviour::Flier(flier) = &mut self.behaviour {
                flier.on_new_client();
            }
        }
        self.client.receive(now);
        while let Some(notice) = self.client.poll() {
            self.on_notice(notice);
        }
        // The server disconnects a client that cannot follow its world, with this error as the reason.
        self.world.update(&mut self.client).ok();
        while self.client.next_tick().is_some() {
            self.tick()?;
        }
        self.stats.jumps.observe(
            &self.client,
            matches!(&self.behaviour, Behaviour::Flier(flier) if flier.is_asking_to_jump()),
            now,
        );
        self.client.send();
        self.recorder.end(|| self.client.digest());
        Ok(())
    }

    fn on_notice(&mut self, notice: ClientNotice) {
        self.world.notice(&notice);
        self.physics.notice(&notice, &self.client);
        match (&notice, &mut self.behaviour) {
            (ClientNotice::Joined(_), _) => self.stats.has_joined = true,
            (ClientNotice::Event(event), _) if event.get::<Died>().is_some() => {
                self.stats.deaths += u64::from(event.target().is_some_and(|target| self.client.owns(target)));
            }
            // A torn-away entity is only a visual effect, and would otherwise never be despawned.
            (&ClientNotice::TornAway(entity), _) => _ = self.client.despawn_local(entity),
            (ClientNotice::Verdict(verdict), Behaviour::Builder(builder)) => builder.on_verdict(verdict),
            (ClientNotice::Verdict(verdict), Behaviour::Flier(flier)) => flier.on_verdict(verdict),
            (ClientNotice::Verdict(verdict), Behaviour::Trader(trader)) => trader.dealer.on_verdict(verdict),
            _ => {}
        }
        #[cfg(all(test, feature = "server"))]
        if let Behaviour::Puppet(notices) = &mut self.behaviour {
            notices.push(notice);
        }
    }

    fn tick(&mut self) -> Result<()> {
        let Self { client, world, behaviour, physics, stats, name, .. } = self;
        let (Some(body), Some(tick_rate)) = (client.owned::<Character>(), client.tick_rate()) else { return Ok(()) };
        let (character, ship) = (client.get::<Character>(body).unwrap_or_default(), client.owned::<Ship>());
        if stats.arrival.is_none() {
            let Some((Carried::<Bag>(bag), account)) = client.get(body).zip(client.get::<Account>(body)) else {
                return Ok(());
            };
            let items = bag.stacks().map(|stack| u64::from(stack.count)).sum::<u64>() + u64::from(account.cargo());
            let Some(pose) = client.drawn().in_world(&character.pose()) else { return Ok(()) };
            let flight = character.parent.0.and_then(|parent| client.get::<Ship>(parent)).map(|ship| ship.flight);
            let lane = if let Some(Flight::InLane(trip)) = flight { Some(trip.lane) } else { None };
            stats.arrival = Some(Arrival {
                name: name.clone(),
                position: pose.position.into(),
                items,
                credits: account.credits,
                lane,
            });
        }
        match behaviour {
            #[cfg(all(test, feature = "server"))]
            Behaviour::Puppet(_) => {}
            _ if client.get::<Health>(body).is_some_and(Health::is_dead) => {
                (client.pending_actions() == 0).then(|| client.act(body, &Ask::Respawn)).transpose()?;
            }
            Behaviour::Walker(walker) => {
                client.set_input(body, &walker.input(character.position, tick_rate.interval()))?
            }
            Behaviour::Flier(flier) => flier.tick(client, body, (&physics.space, world))?,
            Behaviour::Builder(builder) => builder.tick(client, body, world)?,
            Behaviour::Trader(trader) => trader.tick(client, body, world)?,
        }
        physics.predict(client, body)?;

        let confirmed = ship.and_then(|ship| Some((ship, client.get::<Ship>(ship)?.pose)));
        stats.add_travel(confirmed.unwrap_or((body, character.pose())), client.get(body).is_some_and(Health::is_dead));
        stats.played += tick_rate.interval();
        Ok(())
    }
}

impl BotStats {
    /// Adds to the distance travelled. Boarding, docking and respawning change the body or its parent, and do not
    /// count.
    fn add_travel(&mut self, (entity, pose): (NetId, Pose), is_dead: bool) {
        let last = std::mem::replace(&mut self.last_confirmed, (!is_dead).then_some((entity, pose)));
        let last = last.filter(|&(other, last)| (other, last.parent) == (entity, pose.parent));
        self.distance_m += last.map_or(0.0, |(_, last)| last.position.distance(pose.position));
    }
}
