//! `feel`: four players who move, turn and shoot at each other.

mod avatar;
pub(crate) mod pilot;
mod shots;
mod walker;
mod watch;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use avatar::Avatar;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::Serialize;
use shots::{Referee, Shot};
use tradelane::{Client, ClientId, Hertz, NetId, Protocol, Server, ServerConfig, ServerNotice, Status, Tick, Time};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Bumped, Character, Ship};
use tradelane_sim::{Game, Guest, Link, Sim};
use tradelane_voxel::{BlockPos, BlockTypes, HillBlocks, Hills, ViewConfig};
use watch::{Tally, Truth, Watch};

use crate::land::Land;

const PLAYERS: usize = 4;
const WARM_UP: Duration = Duration::from_secs(5);
const MEASURED: Duration = Duration::from_secs(300);
/// For the last shots to be judged.
const WIND_DOWN: Duration = Duration::from_secs(3);
const SHOTS_PER_SECOND: f64 = 2.0;
const FRAME: Duration = Hertz::new(144).interval();
const CENTRE: DVec3 = DVec3::new(200_000.0, 0.0, 0.0);
const VALID: &str = "the body is registered, live and owned";

/// What the players are.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Body {
    /// The kit's character, at 5 m/s.
    Character,
    /// The kit's ship, at 80 m/s with spells of cruise at 300.
    Ship,
}

/// What the players move over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ground {
    /// A level floor for characters, and nothing for ships.
    Plain,
    /// Generated land, streamed as they play.
    Hills,
}

/// What `feel` reports, over all players.
#[derive(Serialize)]
pub struct Figures {
    inputs_on_time: f64,
    input_lead_ms: f64,
    corrections_per_min: f64,
    max_jump_m: f64,
    /// The least of any correction, over the half second after it.
    absorbed_in_half_s: f64,
    extrapolated_frames: f64,
    view_delay_ms: f64,
    /// The furthest that another player was drawn from where it truly was at the time drawn.
    max_view_error_m: f64,
    hit_agreement: f64,
    shots: usize,
    /// The share of them that the shooter saw hit.
    shots_inside: f64,
    shots_clamped: usize,
    mean_speed_m_per_s: f64,
    max_speed_m_per_s: f64,
    /// Times that a ship hit another, which the players do not mean to.
    bumps: usize,
}

struct Player<B: Avatar> {
    rng: Pcg64Mcg,
    hands: B::Hands,
    context: B::Context,
    home: Option<DVec3>,
    watch: Watch,
}

struct Match<B: Avatar> {
    context: B::Context,
    land: Option<Land>,
    /// Where the players start, and those who wait for the land there.
    starts: Vec<DVec3>,
    waiting: Vec<(ClientId, DVec3)>,
    bodies: BTreeMap<NetId, B>,
    players: Vec<Player<B>>,
    bumps: usize,
    referee: Referee,
    truth: Truth,
    tally: Tally,
    is_measuring: bool,
    /// The server's frame, in virtual time.
    now: Time,
}

impl<B: Avatar> Game for Match<B> {
    fn server_frame(&mut self, server: &mut Server) {
        while let Some(notice) = server.poll() {
            self.bumps += usize::from(matches!(&notice, ServerNotice::Sent(event) if event.get::<Bumped>().is_some()));
            self.land.iter_mut().for_each(|land| _ = land.world.notice(&notice));
            if let ServerNotice::Joined(client) = notice {
                self.waiting.push((client, self.starts.remove(0)));
            }
        }
        let may_start = |&mut (client, position): &mut (ClientId, DVec3)| {
            self.land.as_mut().is_none_or(|Land { world, .. }| {
                world.set_focus(client, position, DVec3::ZERO);
                world.has_ground(client)
            })
        };
        for (client, position) in self.waiting.extract_if(.., may_start) {
            let entity = server.spawn().expect(VALID);
            server.set_owner(entity, client).expect(VALID);
            self.bodies.insert(entity, B::start_at(position));
        }
    }

    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        self.referee.judge::<B>(server);
        for (&entity, body) in &mut self.bodies {
            server.step(entity, body, &self.context).expect(VALID);
            self.truth.add(entity, tick, body.pose().position);
            if let Some((land, owner)) = self.land.as_mut().zip(server.owner(entity)) {
                land.world.set_focus(owner, body.pose().position, body.pose().velocity);
            }
        }
        self.land.iter_mut().for_each(|land| land.end_tick(server));
        self.truth.set_time_of(tick, self.now);
    }

    fn client_frame(&mut self, guest: Guest, client: &mut Client) {
        self.land.iter_mut().for_each(|land| land.follow(guest, client));
        while client.poll().is_some() {}
        let Some(body) = client.owned::<B>() else { return };
        let Player { rng, hands, home, .. } = &mut self.players[guest.number()];
        let start = || client.get::<B>(body).filter(|_| B::KEEPS_APART).map_or(CENTRE, |start| start.pose().position);
        let home = *home.get_or_insert_with(start);
        let drawn = client.drawn().get(body).unwrap_or_else(|| B::start_at(home));
        let input = drawn.input(hands, home, FRAME, rng);
        client.set_input(body, &if self.land.is_some() { B::among_hills(input) } else { input }).expect(VALID);
        if self.is_measuring && rng.random_bool(SHOTS_PER_SECOND * FRAME.as_secs_f64()) {
            self.referee.shoot::<B>(client, body, rng);
        }
    }

    fn client_tick(&mut self, guest: Guest, client: &mut Client, tick: Tick) {
        if let Some(body) = client.owned::<B>() {
            client.predict::<B>(body, &self.players[guest.number()].context).expect(VALID);
            self.players[guest.number()].watch.on_input(tick);
        }
    }

    fn client_draw(&mut self, guest: Guest, client: &mut Client, now: Time) {
        let mut unmeasured = Tally::default();
        let tally = if self.is_measuring { &mut self.tally } else { &mut unmeasured };
        self.players[guest.number()].watch.on_frame::<B>(client, now, &self.truth, tally);
    }
}

impl<B: Avatar> Match<B> {
    fn play(&mut self, sim: &mut Sim, time: Duration) {
        let end = sim.now() + time;
        while sim.now() < end {
            self.now = sim.now() + sim.frame;
            sim.step(self);
        }
    }
}

/// Plays for five minutes after a warm-up.
pub fn run((body, ground): (Body, Ground), tick_rate: Hertz, link: Link, seed: u64) -> Result<Figures> {
    match body {
        Body::Character => run_as::<Character>(ground, tick_rate, link, seed),
        Body::Ship => run_as::<Ship>(ground, tick_rate, link, seed),
    }
}

/// Also lifts the starts to above its ground.
fn make_hills<B: Avatar>(server: &mut Server, starts: &mut [DVec3], seed: u64) -> Result<Land> {
    let (mut types, (distance, height_m)) = (BlockTypes::default(), B::ON_HILLS);
    let hills = Hills::new(HillBlocks::add_to(&mut types)?, seed);
    for start in starts {
        let ground_y =
            if B::KEEPS_APART { 0 } else { hills.surface(BlockPos::containing(*start)).y.max(Hills::WATER_Y) };
        start.y = f64::from(ground_y) + height_m;
    }
    Land::new(server, (types.into(), hills), (PLAYERS, ViewConfig { distance, ..Default::default() }), seed)
}

fn run_as<B: Avatar>(ground: Ground, tick_rate: Hertz, link: Link, seed: u64) -> Result<Figures> {
    let protocol = Protocol::new().predicted::<B>().action::<Shot>();
    let protocol = if ground == Ground::Hills { tradelane_voxel::declare(protocol) } else { protocol };
    let mut sim = Sim::new(protocol, ServerConfig { tick_rate, ..Default::default() }, seed)?;
    let start = |number| CENTRE + (DVec3::X * B::RING_M).rotate_y(number as f64 * 1.5);
    let mut starts: Vec<_> = (0..PLAYERS).map(start).collect();
    let land = (ground == Ground::Hills).then(|| make_hills::<B>(&mut sim.server, &mut starts, seed)).transpose()?;
    let player = |number| Player {
        context: B::context(land.as_ref().map(|land| land.copies[number as usize].blocks())),
        rng: Pcg64Mcg::seed_from_u64(seed << 8 | number),
        hands: Default::default(),
        home: None,
        watch: Watch::default(),
    };
    let mut game = Match::<B> {
        context: B::context(land.as_ref().map(|land| land.world.blocks())),
        players: (0..PLAYERS as u64).map(player).collect(),
        land,
        starts,
        waiting: Vec::new(),
        bodies: BTreeMap::new(),
        bumps: 0,
        referee: Referee::default(),
        truth: Truth::new(tick_rate),
        tally: Tally::default(),
        is_measuring: false,
        now: Time::ZERO,
    };
    // Each starts in another frame of the server's, so that their frames are out of step.
    let guests = [(); PLAYERS].map(|()| {
        let guest = sim.connect(link);
        sim.set_frame(guest, FRAME);
        game.play(&mut sim, FRAME);
        guest
    });
    for guest in guests {
        while sim.id(guest).is_none() {
            ensure!(sim[guest].status() == &Status::Joining, "a player is out: {:?}", sim[guest].status());
            game.play(&mut sim, FRAME);
        }
    }
    while !game.waiting.is_empty() {
        ensure!(guests.iter().all(|&guest| sim.id(guest).is_some()), "a player lost its connection");
        game.play(&mut sim, FRAME);
    }
    game.play(&mut sim, WARM_UP);

    let totals = |sim: &Sim| {
        let stats = guests.map(|guest| sim[guest].prediction());
        stats.iter().fold([0.0; 3], |[due, on_time, corrections], one| {
            [due + one.inputs_due as f64, on_time + one.inputs_on_time as f64, corrections + one.corrections as f64]
        })
    };
    let before = totals(&sim);
    game.is_measuring = true;
    game.play(&mut sim, MEASURED);
    let after = totals(&sim);
    game.is_measuring = false;
    game.play(&mut sim, WIND_DOWN);

    guests.iter().try_for_each(|&guest| sim.id(guest).map(drop).context("a player lost its connection"))?;
    game.land.iter().try_for_each(Land::check)?;
    let Match { tally, referee, truth, bumps, .. } = game;
    tally.wrong_state.map_or(Ok(()), Err)?;
    let [due, on_time, corrections] = [0, 1, 2].map(|place| after[place] - before[place]);
    let beyond_link_ms = |seconds: f64| (seconds - link.delay.as_secs_f64()) * 1000.0;
    let waits = tally.inputs.iter().filter_map(|&(tick, given)| truth.seconds_until(tick, given));
    ensure!(referee.shots() > 0 && tally.remote_frames > 0, "the players never saw each other");
    Ok(Figures {
        inputs_on_time: on_time / due,
        input_lead_ms: beyond_link_ms(waits.clone().sum::<f64>() / waits.count() as f64),
        corrections_per_min: corrections / PLAYERS as f64 / (MEASURED.as_secs_f64() / 60.0),
        max_jump_m: tally.max_jump_m,
        absorbed_in_half_s: 1.0 - tally.most_left,
        extrapolated_frames: tally.extrapolated_frames as f64 / tally.remote_frames as f64,
        view_delay_ms: beyond_link_ms(tally.view_age_s / tally.remote_frames as f64),
        max_view_error_m: tally.max_view_error_m,
        hit_agreement: referee.agreement(),
        shots: referee.shots(),
        shots_inside: referee.share_inside(),
        shots_clamped: referee.clamped,
        mean_speed_m_per_s: tally.speeds / tally.remote_frames as f64,
        max_speed_m_per_s: tally.max_speed,
        bumps,
    })
}
