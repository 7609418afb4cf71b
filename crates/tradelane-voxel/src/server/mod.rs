//! The world that a server holds.

mod block_entities;
mod edit_validation;
mod focus;
mod ids;
mod jobs;
mod on_demand;
mod saving;
mod store;
mod stream;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use block_entities::BlockEntities;
use focus::Focus;
use glam::DVec3;
pub use jobs::{Done, Job};
pub use saving::{ChangedChunk, LandHeader, RestoreError};
use store::ChunkStore;
use stream::{Stream, StreamContext};
use tradelane::{ClientId, EntityError, Hertz, NetId, Replicate, SendError, Server, ServerNotice, Tick, Visibility};

use crate::block_entity::{AtBlock, BlockEntity};
use crate::blocks::Blocks;
use crate::generator::Generator;
use crate::messages::{CHUNK_TAG, Report};
use crate::position::{BlockPos, ChunkPos};
use crate::stamp::GeneratorStamp;
use crate::types::BlockTypes;
use crate::view::ViewDistance;

/// A chunk that no client holds stays loaded for this long after it was last wanted, and up to a quarter longer.
const UNLOAD_DELAY: Duration = Duration::from_secs(2);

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
    /// A chunk can no longer be read or written. Any changes to it are kept.
    Unloaded(ChunkPos),
    /// The block that an entity was [bound](ServerWorld::bind) to is of another type now. Nobody sees the entity any
    /// more, and the game must despawn it.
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
    /// Chunks that were changed and then unloaded. Each is kept in its coded form, until it is [saved](ServerWorld::forget_saved).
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
    /// May be changed during play. A new limit on caches holds for later players.
    pub config: WorldConfig,
    store: ChunkStore,
    /// Computed when a save first needs it.
    stamp: OnceLock<GeneratorStamp>,
    block_entities: BlockEntities,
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
        let mut store = ChunkStore::new(Blocks::on_server(types, heights.ceiling()), Arc::new(generator));
        store.now = server.tick();
        let (block_entities, streams, failures, notices) = Default::default();
        Ok(Self {
            config,
            store,
            stamp: OnceLock::new(),
            block_entities,
            streams,
            failures,
            notices,
            tick_rate: server.tick_rate(),
            swept_on: server.tick(),
        })
    }

    /// The loaded blocks, to read and write.
    pub fn blocks(&self) -> &Blocks {
        &self.store.blocks
    }

    /// Handles one of the server's notices. Returns whether the notice was only for the world, so that the game can
    /// skip it.
    pub fn notice(&mut self, notice: &ServerNotice) -> bool {
        match notice {
            &ServerNotice::BulkDelivered { client, id, tag: CHUNK_TAG } => self.stream(client).on_delivered(id),
            ServerNotice::Event { client, event } => match event.get() {
                Some(&Report::Wish { distance, cache }) => {
                    self.stream(*client).requested_view = Some((distance, cache.into()))
                }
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

    /// Says where a player is and how it moves, or where it is going to spawn. A player is sent no land until it has a
    /// focus. A position that is not finite is ignored.
    #[doc(alias("interest management", "area of interest"))]
    pub fn set_focus(&mut self, player: ClientId, position: DVec3, velocity: DVec3) {
        if position.is_finite() {
            self.stream(player).focus = Some(Focus::new(position, velocity));
        }
    }

    /// Whether a player's client has said that it holds the land around its focus: the time to spawn it there.
    pub fn has_ground(&self, player: ClientId) -> bool {
        self.streams.get(&player).is_some_and(|stream| stream.has_ground(self.store.ceiling))
    }

    /// The distance that a player has been granted.
    pub fn view_distance(&self, player: ClientId) -> Option<ViewDistance> {
        self.streams.get(&player)?.distance()
    }

    /// Loads a chunk that no player need be near, and keeps it for two seconds after the last call. Returns whether it is
    /// loaded, as the open sky always is. Call it on each tick.
    #[doc(alias("force_load", "chunk ticket"))]
    pub fn keep_loaded(&mut self, chunk: ChunkPos) -> bool {
        chunk.y >= self.store.ceiling || self.store.request_load(chunk, 0)
    }

    /// Ends a tick: takes in the finished jobs, and tells each client of new land and of this tick's writes.
    pub fn update(&mut self, server: &mut Server) {
        let Self { store, block_entities, streams, notices, config, .. } = self;
        store.now = server.tick();
        notices.clear();
        std::mem::take(&mut self.failures).into_iter().for_each(|(client, reason)| _ = server.kick(client, reason));
        streams.extract_if(.., |&client, _| server.player(client).is_none()).for_each(|(_, stream)| stream.end(store));

        let writes = std::mem::take(&mut store.blocks.write().writes);
        for (chunk, writes) in writes {
            store.count_writes(chunk, &writes);
            block_entities.check(chunk, &store.blocks);
            for subscriber in &store.loaded[&chunk].subscribers {
                streams.get_mut(subscriber).expect("a stream unwatches as it ends").on_written(chunk);
            }
        }
        store.apply_finished_jobs(notices);
        for notice in &*notices {
            if let &WorldNotice::Loaded(chunk) = notice {
                block_entities.check(chunk, &store.blocks);
            }
        }
        block_entities.report(server, notices);

        let (max_distance, max_cache) = (config.max_distance, config.max_cached_chunks);
        let mut context = StreamContext { server, store, block_entities, max_distance, max_cache };
        streams.values_mut().for_each(|stream| stream.update(&mut context));

        let delay = self.tick_rate.ticks_in(UNLOAD_DELAY);
        if store.now.since(self.swept_on) >= delay / 4 {
            self.swept_on = store.now;
            store.unload_idle(store.now.earlier_by(delay), notices);
        }
        store.queue_jobs();
    }

    /// What happened in the last [`update`](Self::update).
    pub fn notices(&self) -> &[WorldNotice] {
        &self.notices
    }

    /// The most urgent work that is not being done, unless 48 jobs are out.
    pub fn next_job(&mut self) -> Option<Job> {
        self.store.next_job()
    }

    /// Gives back the result of one of this world's jobs. It takes effect in the next update.
    ///
    /// The next update panics if the generator used a block that is not of this world's types.
    pub fn finish(&mut self, done: Done) {
        if self.store.is_in_progress(done.at) {
            self.store.finished.push(done);
        }
    }

    /// The players who hold a block's chunk.
    pub fn holders(&self, at: BlockPos) -> impl Iterator<Item = ClientId> {
        let subscribers = self.store.loaded.get(&at.chunk()).into_iter().flat_map(|loaded| &loaded.subscribers);
        subscribers.copied().filter(move |client| self.streams[client].holds(at.chunk()))
    }

    /// Sends an event to the players who hold a block's chunk, whether or not the block has an entity. The event
    /// arrives before this tick's writes. To leave out a player, use [`holders`](Self::holders) with
    /// `Server::send_event_among`.
    pub fn send_event<E: Replicate>(&self, server: &mut Server, at: BlockPos, event: E) -> Result<(), SendError> {
        server.send_event_among(self.holders(at), &AtBlock { at, event })
    }

    /// Binds an entity, such as a chest, to a block, loaded or not. The entity gets a [`BlockEntity`], and only players
    /// who hold the chunk see it. Entities that it owns follow suit, unless they have their own visibility. The binding
    /// lasts through unloading and changes of the block's states. It ends when the entity is despawned, or when the
    /// block is of another type after a player's edit or at an update.
    pub fn bind(&mut self, server: &mut Server, at: BlockPos, entity: NetId) -> Result<(), EntityError> {
        if self.entity_at(server, at).is_some_and(|other| other != entity) {
            return Err(EntityError::BadArgument("a block has one entity: despawn the last one first"));
        }
        let earlier = server.scene().get(entity).map(|BlockEntity(place)| place);
        server.set(entity, &BlockEntity(at))?;
        earlier
            .filter(|&place| self.block_entities.get(place) == Some(entity))
            .inspect(|&place| _ = self.block_entities.remove(place));
        server.set_visibility(entity, Visibility::Viewers)?;
        server.clear_viewers(entity)?;
        // A holder may have left since the last update.
        self.holders(at).for_each(|client| _ = server.add_viewer(entity, client));
        self.block_entities.insert(at, entity, &self.store.blocks);
        Ok(())
    }

    /// The live entity that is bound to a block.
    pub fn entity_at(&self, server: &Server, at: BlockPos) -> Option<NetId> {
        self.block_entities.get(at).filter(|&entity| server.contains(entity))
    }

    /// Counts of what the world holds and has done.
    pub fn stats(&self) -> WorldStats {
        self.store.stats()
    }
}
