//! `feel`: four players who move, turn and shoot at each other.

mod avatar;
mod character;
mod frame_meter;
pub(crate) mod ship;
mod shots;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use avatar::Avatar;
use frame_meter::{FrameMeter, FrameStats, PositionHistory};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::Serialize;
use shots::{HitChecker, Shot};
use tradelane::{Client, ClientId, Hertz, NetId, Protocol, Server, ServerConfig, ServerNotice, Status, Tick, Time};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Bumped, Character, Ship};
use tradelane_sim::{Game, Guest, Link, Sim};
use tradelane_voxel::{BlockPos, BlockTypes, HillBlocks, Hills, ViewConfig};

use crate::voxel_worlds::VoxelWorlds;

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
    /// The least share of any correction that was smoothed away within half a second.
    absorbed_in_half_s: f64,
    extrapolated_frames: f64,
    view_delay_ms: f64,
    /// The furthest that another player was drawn from where it truly was at the time drawn.
    max_view_error_m: f64,
    hit_agreement: f64,
    shots: usize,
    /// The share of shots that the shooter saw hit.
    shots_inside: f64,
    shots_clamped: usize,
    mean_speed_m_per_s: f64,
    max_speed_m_per_s: f64,
    /// Times that a ship hit another, which the players do not mean to.
    bumps: usize,
}

struct Player<B: Avatar> {
    rng: Pcg64Mcg,
    controls: B::Controls,
    context: B::Context,
    home: Option<DVec3>,
    meter: FrameMeter,
}

struct FeelGame<B: Avatar> {
    context: B::Context,
    voxels: Option<VoxelWorlds>,
    /// The start positions that are not yet taken.
    starts: Vec<DVec3>,
    /// Players who wait for the terrain at their start to load.
    waiting: Vec<(ClientId, DVec3)>,
    bodies: BTreeMap<NetId, B>,
    players: Vec<Player<B>>,
    bumps: usize,
    hit_checker: HitChecker,
    truth: PositionHistory,
    stats: FrameStats,
    is_measuring: bool,
    /// The server's frame, in virtual time.
    now: Time,
}

impl<B: Avatar> Game for FeelGame<B> {
    fn server_frame(&mut self, server: &mut Server) {
        while let Some(notice) = server.poll() {
            self.bumps += usize::from(matches!(&notice, ServerNotice::Sent(event) if event.get::<Bumped>().is_some()));
            self.voxels.iter_mut().for_each(|voxels| _ = voxels.world.notice(&notice));
            if let ServerNotice::Joined(client) = notice {
                self.waiting.push((client, self.starts.remove(0)));
            }
        }
        let may_start = |&mut (client, position): &mut (ClientId, DVec3)| {
            self.voxels.as_mut().is_none_or(|VoxelWorlds { world, .. }| {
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
        self.hit_checker.judge::<B>(server);
        for (&entity, body) in &mut self.bodies {
            server.step(entity, body, &self.context).expect(VALID);
            self.truth.add(entity, tick, body.pose().position);
            if let Some((voxels, owner)) = self.voxels.as_mut().zip(server.owner(entity)) {
                voxels.world.set_focus(owner, body.pose().position, body.pose().velocity);
            }
        }
        self.voxels.iter_mut().for_each(|voxels| voxels.end_tick(server));
        self.truth.set_time_of(tick, self.now);
    }

    fn client_frame(&mut self, guest: Guest, client: &mut Client) {
        self.voxels.iter_mut().for_each(|voxels| voxels.update_client(guest, client));
        while client.poll().is_some() {}
        let Some(body) = client.owned::<B>() else { return };
        let Player { rng, controls, home, .. } = &mut self.players[guest.number()];
        let start = || client.get::<B>(body).filter(|_| B::KEEPS_APART).map_or(CENTRE, |start| start.pose().position);
        let home = *home.get_or_insert_with(start);
        let drawn = client.drawn().get(body).unwrap_or_else(|| B::start_at(home));
        let input = drawn.input(controls, home, FRAME, rng);
        client.set_input(body, &if self.voxels.is_some() { B::adapt_to_hills(input) } else { input }).expect(VALID);
        if self.is_measuring && rng.random_bool(SHOTS_PER_SECOND * FRAME.as_secs_f64()) {
            self.hit_checker.shoot::<B>(client, body, rng);
        }
    }

    fn client_tick(&mut self, guest: Guest, client: &mut Client, tick: Tick) {
        if let Some(body) = client.owned::<B>() {
            client.predict::<B>(body, &self.players[guest.number()].context).expect(VALID);
            self.players[guest.number()].meter.on_input(tick);
        }
    }

    fn client_draw(&mut self, guest: Guest, client: &mut Client, now: Time) {
        let mut unmeasured = FrameStats::default();
        let stats = if self.is_measuring { &mut self.stats } else { &mut unmeasured };
        self.players[guest.number()].meter.on_frame::<B>(client, now, &self.truth, stats);
    }
}

impl<B: Avatar> FeelGame<B> {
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

/// Generates hills, and lifts the start positions above the ground.
fn make_hills<B: Avatar>(server: &mut Server, starts: &mut [DVec3], seed: u64) -> Result<VoxelWorlds> {
    let (mut types, (distance, height_m)) = (BlockTypes::default(), B::ON_HILLS);
    let hills = Hills::new(HillBlocks::add_to(&mut types)?, seed);
    for start in starts {
        let ground_y =
            if B::KEEPS_APART { 0 } else { hills.surface(BlockPos::containing(*start)).y.max(Hills::WATER_Y) };
        start.y = f64::from(ground_y) + height_m;
    }
    VoxelWorlds::new(server, (types.into(), hills), (PLAYERS, ViewConfig { distance, ..Default::default() }), seed)
}

fn run_as<B: Avatar>(ground: Ground, tick_rate: Hertz, link: Link, seed: u64) -> Result<Figures> {
    let protocol = Protocol::new().predicted::<B>().action::<Shot>();
    let protocol = if ground == Ground::Hills { tradelane_voxel::declare(protocol) } else { protocol };
    let mut sim = Sim::new(protocol, ServerConfig { tick_rate, ..Default::default() }, seed)?;
    let start = |number| CENTRE + (DVec3::X * B::START_RADIUS_M).rotate_y(number as f64 * 1.5);
    let mut starts: Vec<_> = (0..PLAYERS).map(start).collect();
    let voxels = (ground == Ground::Hills).then(|| make_hills::<B>(&mut sim.server, &mut starts, seed)).transpose()?;
    let player = |number| Player {
        context: B::context(voxels.as_ref().map(|voxels| voxels.copies[number as usize].blocks())),
        rng: Pcg64Mcg::seed_from_u64(seed << 8 | number),
        controls: Default::default(),
        home: None,
        meter: FrameMeter::default(),
    };
    let mut game = FeelGame::<B> {
        context: B::context(voxels.as_ref().map(|voxels| voxels.world.blocks())),
        players: (0..PLAYERS as u64).map(player).collect(),
        voxels,
        starts,
        waiting: Vec::new(),
        bodies: BTreeMap::new(),
        bumps: 0,
        hit_checker: HitChecker::default(),
        truth: PositionHistory::new(tick_rate),
        stats: FrameStats::default(),
        is_measuring: false,
        now: Time::ZERO,
    };
    // Each client starts in a different frame of the server's, so that the clients' frames are out of step.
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
    game.voxels.iter().try_for_each(VoxelWorlds::check)?;
    let FeelGame { stats, hit_checker, truth, bumps, .. } = game;
    stats.wrong_state.map_or(Ok(()), Err)?;
    let [due, on_time, corrections] = [0, 1, 2].map(|index| after[index] - before[index]);
    let beyond_link_ms = |seconds: f64| (seconds - link.delay.as_secs_f64()) * 1000.0;
    let waits = stats.inputs.iter().filter_map(|&(tick, given)| truth.seconds_until(tick, given));
    ensure!(hit_checker.shots() > 0 && stats.remote_frames > 0, "the players never saw each other");
    Ok(Figures {
        inputs_on_time: on_time / due,
        input_lead_ms: beyond_link_ms(waits.clone().sum::<f64>() / waits.count() as f64),
        corrections_per_min: corrections / PLAYERS as f64 / (MEASURED.as_secs_f64() / 60.0),
        max_jump_m: stats.max_jump_m,
        absorbed_in_half_s: 1.0 - stats.max_residual_share,
        extrapolated_frames: stats.extrapolated_frames as f64 / stats.remote_frames as f64,
        view_delay_ms: beyond_link_ms(stats.view_age_s / stats.remote_frames as f64),
        max_view_error_m: stats.max_view_error_m,
        hit_agreement: hit_checker.agreement(),
        shots: hit_checker.shots(),
        shots_inside: hit_checker.share_inside(),
        shots_clamped: hit_checker.clamped,
        mean_speed_m_per_s: stats.speed_sum / stats.remote_frames as f64,
        max_speed_m_per_s: stats.max_speed,
        bumps,
    })
}
