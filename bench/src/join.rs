//! `join`: four walking players who all download a whole landscape over one home upstream.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tradelane::{Client, ClientId, NetId, Protocol, Server, ServerConfig, Tick, Time};
use tradelane_kit::glam::{DVec3, IVec3};
use tradelane_kit::{Character, CharacterInput, Gait, Look, Surroundings};
use tradelane_sim::{Direction, Game, Guest, Link, Sim};
use tradelane_voxel::{BlockPos, Generator, ViewConfig, ViewDistance};

use crate::landscape::Landscape;
use crate::voxel_worlds::VoxelWorlds;

const PLAYERS: usize = 4;
const UPSTREAM: &str = "512kbit";
const TIMEOUT: Duration = Duration::from_secs(600);
/// The players walk in circles of 5 m.
const TURN_DEG_PER_TICK: f32 = 1.0;
const VALID: &str = "the character is registered, live and owned";

/// What `join` reports. Times are from the first packet.
#[derive(Serialize)]
pub struct Figures {
    /// Until every player has all of the file.
    seconds: f64,
    /// Until every player is walking.
    spawned_after_s: f64,
    peak_wire_bytes_per_s: u64,
    /// The longest that a player went without a newer state of any one character, once that character had started to
    /// walk.
    max_state_gap_ms: f64,
    wire_bytes: u64,
    view_distance: u8,
    corrections: u64,
}

struct JoinGame {
    voxels: VoxelWorlds,
    surroundings: Surroundings,
    /// Each guest's surroundings for prediction.
    client_surroundings: Vec<Surroundings>,
    start: DVec3,
    characters: BTreeMap<ClientId, (NetId, Character)>,
    /// The newest tick of each character on each client, and when that tick arrived.
    newest_states: BTreeMap<(Guest, NetId), (Tick, Time)>,
    longest_gap: Duration,
}

impl Game for JoinGame {
    fn server_frame(&mut self, server: &mut Server) {
        std::iter::from_fn(|| server.poll()).for_each(|notice| _ = self.voxels.world.notice(&notice));
    }

    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        for player in server.players().map(|player| player.id()).collect::<Vec<_>>() {
            if let Some((entity, character)) = self.characters.get_mut(&player) {
                server.step(*entity, character, &self.surroundings).expect(VALID);
                self.voxels.world.set_focus(player, character.position, character.velocity);
            } else if self.voxels.world.has_ground(player) {
                let entity = server.spawn().expect(VALID);
                server.set_owner(entity, player).expect(VALID);
                self.characters.insert(player, (entity, Character { position: self.start, ..Default::default() }));
            } else {
                self.voxels.world.set_focus(player, self.start, DVec3::ZERO);
            }
        }
        self.voxels.end_tick(server);
    }

    fn client_frame(&mut self, guest: Guest, client: &mut Client) {
        self.voxels.update_client(guest, client);
    }

    fn client_tick(&mut self, guest: Guest, client: &mut Client, tick: Tick) {
        let Some(body) = client.owned::<Character>() else { return };
        let look = Look { yaw_deg: tick.0 as f32 * TURN_DEG_PER_TICK + 90.0 * guest.number() as f32, pitch_deg: 0.0 };
        client.set_input(body, &CharacterInput { forward: 1.0, look: Some(look), ..Default::default() }).expect(VALID);
        client.predict::<Character>(body, &self.client_surroundings[guest.number()]).expect(VALID);
    }

    fn client_draw(&mut self, guest: Guest, client: &mut Client, now: Time) {
        for (entity, character) in client.iter::<Character>() {
            let newest = client.tick_of(entity).unwrap_or_default();
            // A character that has not begun to walk is not sent again, so it has no gaps to measure.
            if character.position.distance(self.start) > 0.01 || self.newest_states.contains_key(&(guest, entity)) {
                let (tick, since) = self.newest_states.entry((guest, entity)).or_insert((newest, now));
                self.longest_gap = self.longest_gap.max(now.since(*since));
                if *tick < newest {
                    (*tick, *since) = (newest, now);
                }
            }
        }
    }
}

/// The spawn point: on the ground in the middle of the landscape.
fn spawn_point(file: &Landscape) -> DVec3 {
    let column = (0..file.size.y).rev().map(|y| BlockPos::from((file.size / 2).with_y(y)));
    let ground = column.clone().find(|&at| file.id_at(at) != 0).unwrap_or_default();
    ground.bounds().centre() + DVec3::Y * 0.5
}

/// The least view distance that covers the whole file, from the start's chunk or any of its horizontal neighbours.
fn distance_for(file: &Landscape, start: DVec3) -> Result<ViewDistance> {
    let centre = IVec3::from(BlockPos::containing(start).chunk());
    let offsets = file.chunks().map(|chunk| (IVec3::from(chunk) - centre).abs() + IVec3::new(1, 0, 1));
    let furthest = offsets.map(IVec3::length_squared).max().unwrap_or(0);
    let mut distances =
        (1..=ViewDistance::MAX.chunks()).filter(|&chunks| i32::from(chunks) * i32::from(chunks + 1) >= furthest);
    distances.next().map(ViewDistance::new).context("the file is larger than the widest view")
}

/// Plays until each player has the whole file.
pub fn run(file: &Landscape, link: Link, seed: u64) -> Result<Figures> {
    let protocol = tradelane_voxel::declare(Protocol::new().predicted::<Character>());
    let mut sim = Sim::new(protocol, ServerConfig { upstream: Some(UPSTREAM.parse()?), ..Default::default() }, seed)?;
    let start = spawn_point(file);
    let view = ViewConfig { distance: distance_for(file, start)?, ..Default::default() };
    let voxels = VoxelWorlds::new(&mut sim.server, (file.types.clone(), file.clone()), (PLAYERS, view), seed)?;
    let surroundings_of = |blocks: &tradelane_voxel::Blocks| Surroundings::new(blocks.clone(), Gait::default());
    let surroundings = surroundings_of(voxels.world.blocks());
    let client_surroundings = voxels.copies.iter().map(|copy| surroundings_of(copy.blocks())).collect();
    let (characters, newest_states, longest_gap) = Default::default();
    let mut game =
        JoinGame { voxels, surroundings, client_surroundings, start, characters, newest_states, longest_gap };

    let (guests, began) = ([(); PLAYERS].map(|()| sim.connect(link)), sim.now());
    let (mut totals, mut peak_wire_bytes_per_s, mut spawned_after) = (VecDeque::from([(began, 0)]), 0, None);
    let has_all = |game: &JoinGame| {
        game.voxels.copies.iter().all(|copy| file.chunks().all(|chunk| copy.blocks().chunk(chunk).is_some()))
    };
    let mut finished_after = None;
    while finished_after.and(spawned_after).is_none() {
        sim.step(&mut game);
        let (now, elapsed) = (sim.now(), sim.now().since(began));
        ensure!(elapsed < TIMEOUT, "the players did not get the land: {:?}", guests.map(|one| sim[one].status()));
        let total = guests.iter().map(|&guest| sim.cable(guest).stats(Direction::Down).wire_bytes).sum();
        totals.push_back((now, total));
        // Keep the last second of totals, and one from just before it.
        while totals.get(1).is_some_and(|&(then, _)| now.since(then) > Duration::from_secs(1)) {
            totals.pop_front();
        }
        peak_wire_bytes_per_s = peak_wire_bytes_per_s.max(total - totals[0].1);
        spawned_after =
            spawned_after.or(guests.iter().all(|&one| sim[one].owned::<Character>().is_some()).then_some(elapsed));
        finished_after = finished_after.or_else(|| has_all(&game).then_some(elapsed));
    }
    for copy in &game.voxels.copies {
        let is_right = |at| copy.blocks().chunk(at).is_some_and(|chunk| *chunk == file.generate(at));
        file.chunks()
            .try_for_each(|at| is_right(at).then_some(()).with_context(|| format!("the chunk at {at} is wrong")))?;
    }
    Ok(Figures {
        seconds: finished_after.unwrap_or_default().as_secs_f64(),
        spawned_after_s: spawned_after.unwrap_or_default().as_secs_f64(),
        peak_wire_bytes_per_s,
        max_state_gap_ms: game.longest_gap.as_secs_f64() * 1000.0,
        wire_bytes: totals.back().map_or(0, |&(_, total)| total),
        view_distance: view.distance.chunks(),
        corrections: guests.iter().map(|&guest| sim[guest].prediction().corrections).sum(),
    })
}
