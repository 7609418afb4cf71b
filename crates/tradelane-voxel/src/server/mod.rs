//! The world that a server holds.

mod bound;
mod focus;
mod ids;
mod jobs;
mod judging;
mod land;
mod saving;
mod stream;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bound::Bound;
use focus::Focus;
use glam::DVec3;
pub use jobs::{Done, Job};
use land::Land;
pub use saving::{ChangedChunk, LandHeader, RestoreError};
use stream::{Stream, Turn};
use tradelane::{ClientId, EntityError, Hertz, NetId, Replicate, SendError, Server, ServerNotice, Tick, Visibility};

use crate::blocks::Blocks;
use crate::generator::Generator;
use crate::messages::{CHUNK_TAG, Report};
use crate::naming::{AtBlock, BlockEntity};
use crate::position::{BlockPos, ChunkPos};
use crate::stamp::GeneratorStamp;
use crate::types::BlockTypes;
use crate::view::ViewDistance;

/// A chunk that nobody holds stays for this long after it was last wanted, and up to a quarter longer.
const LINGER: Duration = Duration::from_secs(2);

/// A server's rules for its world. Write `..Default::default()` for the rest, as more may be added.
#[derive(Clone, Copy, Debug)]
pub struct WorldConfig {
    /// The furthest that a player may see. 8 by default.
    pub max_distance: ViewDistance,
    /// The most chunks that a client may cache, as the server keeps about 80 bytes for each. 4,096 by default.
    pub max_cached_chunks: usize,
    /// From a player's eye to the nearest point of a block that it edits. 6 by default, and a late edit gets 2 more.
    pub reach_m: f64,
    /// The edits that a player may make in a second, with bursts of twice as many. 10 by default.
    pub edit_rate: Hertz,
}

impl Default for WorldConfig {
    fn default() -> Self {
        Self { max_distance: ViewDistance::new(8), max_cached_chunks: 4096, reach_m: 6.0, edit_rate: Hertz::new(10) }
    }
}

/// Something that happened in an update.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WorldNotice {
    /// A chunk can be read and written.
    Loaded(ChunkPos),
    /// It no longer can. Any changes to it are kept.
    Unloaded(ChunkPos),
    /// The block that an entity was [bound](ServerWorld::bind) to is of another type now. Nobody sees the entity any more,
    /// and it is the game's to despawn.
    EntityLost {
        /// The block.
        at: BlockPos,
        /// The entity.
        entity: NetId,
    },
}

/// Counts of what a world holds and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorldStats {
    /// Chunks that can be read and written.
    pub loaded: usize,
    /// Chunks that were changed and then unloaded. Each is kept in its coded form, for as long as the world is.
    pub parked: usize,
    /// Blocks that have been used, and so have ids.
    pub block_ids: usize,
    /// Chunks coded so far. One coding serves every client.
    pub encodes: u64,
}

/// The authority over a voxel world, which it loads around players and streams to them.
///
/// 1. Show it each of the server's notices, with [`notice`](Self::notice).
/// 2. At the start of each tick, [`judge`](Self::judge) players' edits.
/// 3. At its end, [`set_focus`](Self::set_focus) for each player, and then [`update`](Self::update).
/// 4. Hand each [`next_job`](Self::next_job) to a thread, and [`finish`](Self::finish) whatever has come back.
///
/// Given the same calls in the same order, it sends the same bytes.
#[cfg_attr(feature = "bevy", derive(bevy_ecs::resource::Resource))]
pub struct ServerWorld {
    /// It may be changed during play. A new limit on caches holds for later players.
    pub config: WorldConfig,
    land: Land,
    /// It is made when a save first needs it.
    stamp: OnceLock<GeneratorStamp>,
    bound: Bound,
    streams: BTreeMap<ClientId, Stream>,
    failures: BTreeMap<ClientId, String>,
    notices: Vec<WorldNotice>,
    tick_rate: Hertz,
    swept_on: Tick,
}

impl ServerWorld {
    /// A world with nothing loaded, for a server whose protocol has been through [`declare`](crate::declare).
    pub fn new(
        server: &mut Server,
        types: Arc<BlockTypes>,
        generator: impl Generator,
        config: WorldConfig,
    ) -> Result<Self, SendError> {
        let heights = generator.heights();
        server.set_settings(&heights)?;
        let mut land = Land::new(Blocks::on_server(types, heights.ceiling()), Arc::new(generator));
        land.now = server.tick();
        let (bound, streams, failures, notices) = Default::default();
        Ok(Self {
            config,
            land,
            stamp: OnceLock::new(),
            bound,
            streams,
            failures,
            notices,
            tick_rate: server.tick_rate(),
            swept_on: server.tick(),
        })
    }

    /// The loaded blocks, to read and write.
    pub fn blocks(&self) -> &Blocks {
        &self.land.blocks
    }

    /// Takes what is the world's from one of the server's notices. Returns whether the game can pass over it.
    pub fn notice(&mut self, notice: &ServerNotice) -> bool {
        match notice {
            &ServerNotice::BulkDelivered { client, id, tag: CHUNK_TAG } => self.stream(client).on_delivered(id),
            ServerNotice::Event { client, event } => match event.get() {
                Some(&Report::Wish { distance, cache }) => self.stream(*client).wish = Some((distance, cache.into())),
                Some(&Report::HasGround(number)) => self.stream(*client).on_ground_held(number),
                Some(Report::Failed(reason)) => _ = self.failures.insert(*client, reason.clone()),
                None => return false,
            },
            _ => return false,
        }
        true
    }

    fn stream(&mut self, client: ClientId) -> &mut Stream {
        self.streams.entry(client).or_insert_with(|| Stream::new(client))
    }

    /// Says where a player is and how it moves, or where it is going to spawn. It is sent no land until it has a focus. A
    /// position that is not finite is passed over.
    pub fn set_focus(&mut self, player: ClientId, position: DVec3, velocity: DVec3) {
        if position.is_finite() {
            self.stream(player).focus = Some(Focus::new(position, velocity));
        }
    }

    /// Whether a player's client has said that it holds the land around its focus: the time to spawn it there.
    pub fn has_ground(&self, player: ClientId) -> bool {
        self.streams.get(&player).is_some_and(|stream| stream.has_ground(self.land.ceiling))
    }

    /// The distance that a player has been granted.
    pub fn view_distance(&self, player: ClientId) -> Option<ViewDistance> {
        self.streams.get(&player)?.distance()
    }

    /// Loads a chunk that no player need be near, and keeps it for two seconds after the last call. Returns whether it is
    /// loaded, as the open sky always is. Call it on each tick.
    pub fn keep_loaded(&mut self, chunk: ChunkPos) -> bool {
        chunk.y >= self.land.ceiling || self.land.want(chunk, 0)
    }

    /// Ends a tick: takes in the finished jobs, and tells each client of new land and of this tick's writes.
    pub fn update(&mut self, server: &mut Server) {
        let Self { land, bound, streams, notices, config, .. } = self;
        land.now = server.tick();
        notices.clear();
        std::mem::take(&mut self.failures).into_iter().for_each(|(client, reason)| _ = server.kick(client, reason));
        streams.extract_if(.., |&client, _| server.player(client).is_none()).for_each(|(_, stream)| stream.end(land));

        let writes = std::mem::take(&mut land.blocks.write().writes);
        for (chunk, writes) in writes {
            land.count_writes(chunk, &writes);
            bound.check(chunk, &land.blocks);
            for watcher in &land.loaded[&chunk].watchers {
                streams.get_mut(watcher).expect("a stream unwatches as it ends").on_written(chunk);
            }
        }
        land.take_in_results(notices);
        for notice in &*notices {
            if let &WorldNotice::Loaded(chunk) = notice {
                bound.check(chunk, &land.blocks);
            }
        }
        bound.report(server, notices);

        let (max_distance, max_cache) = (config.max_distance, config.max_cached_chunks);
        let mut turn = Turn { server, land, bound, max_distance, max_cache };
        streams.values_mut().for_each(|stream| stream.update(&mut turn));

        let linger = self.tick_rate.ticks_in(LINGER);
        if land.now.since(self.swept_on) >= linger / 4 {
            self.swept_on = land.now;
            land.unload_idle(land.now.earlier_by(linger), notices);
        }
        land.line_up_jobs();
    }

    /// What happened in the last [`update`](Self::update).
    pub fn notices(&self) -> &[WorldNotice] {
        &self.notices
    }

    /// The most urgent work that is not being done, unless 48 jobs are out.
    pub fn next_job(&mut self) -> Option<Job> {
        self.land.next_job()
    }

    /// Gives back the result of one of this world's jobs. It takes effect in the next update.
    ///
    /// # Panics
    /// That update does, if the generator used a block that is not of this world's types.
    pub fn finish(&mut self, done: Done) {
        if self.land.is_busy_with(done.at) {
            self.land.finished.push(done);
        }
    }

    /// The players who hold a block's chunk.
    pub fn holders(&self, at: BlockPos) -> impl Iterator<Item = ClientId> {
        let watchers = self.land.loaded.get(&at.chunk()).into_iter().flat_map(|loaded| &loaded.watchers);
        watchers.copied().filter(move |client| self.streams[client].holds(at.chunk()))
    }

    /// Sends an event to the players who hold a block's chunk, whether or not the block has an entity. It comes before
    /// this tick's writes. To leave out a player, use [`holders`](Self::holders) with `Server::send_event_among`.
    pub fn send_event<E: Replicate>(&self, server: &mut Server, at: BlockPos, event: E) -> Result<(), SendError> {
        server.send_event_among(self.holders(at), &AtBlock { at, event })
    }

    /// Makes an entity a block's, loaded or not, such as a chest's. It gets a [`BlockEntity`], and is seen by just those who hold
    /// the chunk, as is all that it owns unless that says otherwise. It stays bound while the chunk is unloaded and while
    /// the block's states change, until the entity is despawned, or the block is of another type after a
    /// player's edit or at an update.
    pub fn bind(&mut self, server: &mut Server, at: BlockPos, entity: NetId) -> Result<(), EntityError> {
        if self.entity_at(server, at).is_some_and(|other| other != entity) {
            return Err(EntityError::BadArgument("a block has one entity: despawn the last one first"));
        }
        let earlier = server.scene().get(entity).map(|BlockEntity(place)| place);
        server.set(entity, &BlockEntity(at))?;
        earlier.filter(|&place| self.bound.get(place) == Some(entity)).inspect(|&place| _ = self.bound.remove(place));
        server.set_visibility(entity, Visibility::Viewers)?;
        server.clear_viewers(entity)?;
        // One may have left since the last update.
        self.holders(at).for_each(|client| _ = server.add_viewer(entity, client));
        self.bound.insert(at, entity, &self.land.blocks);
        Ok(())
    }

    /// The live entity that is bound to a block.
    pub fn entity_at(&self, server: &Server, at: BlockPos) -> Option<NetId> {
        self.bound.get(at).filter(|&entity| server.contains(entity))
    }

    /// Counts of what it holds and has done.
    pub fn stats(&self) -> WorldStats {
        self.land.stats()
    }
}
