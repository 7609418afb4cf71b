//! The part of the world that a client holds.

mod edit_prediction;
mod pool;
mod received;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use edit_prediction::PredictedEdits;
pub use pool::ChunkPool;
use received::ReceivedChunks;
use tradelane::{ActionId, Client, ClientNotice, Printable, Status};

use crate::blocks::Blocks;
use crate::codec::ChunkError;
use crate::generator::Heights;
use crate::light::{ChunkLight, Light, Lighting};
use crate::limits::MAX_CACHED_CHUNKS;
use crate::messages::{CHUNK_TAG, Change, Changes, MAX_FAILURE_BYTES, Report};
use crate::position::{BlockPos, ChunkPos};
use crate::types::BlockTypes;
use crate::view::ViewDistance;

/// What a client asks of the world. Write `..Default::default()` for the rest, as more may be added.
#[derive(Clone, Copy, Debug)]
pub struct ViewConfig {
    /// How far to see, if the server allows it. 4 by default.
    pub distance: ViewDistance,
    /// How many chunks to keep once they have left the view, at about a kilobyte each. 4,096 by default.
    pub cached_chunks: usize,
    /// Whether to compute light, which a bot does not need. True by default.
    pub has_light: bool,
}

impl Default for ViewConfig {
    fn default() -> Self {
        Self { distance: ViewDistance::new(4), cached_chunks: 4096, has_light: true }
    }
}

/// Why a client cannot follow the server's world. The server is told, and disconnects it with this as the reason.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StreamError {
    /// The server uses a block that is not among this client's types.
    #[error("this client lacks the block `{}`", Printable(.0))]
    LacksBlock(String),
    /// A chunk did not decode.
    #[error(transparent)]
    Chunk(#[from] ChunkError),
    /// What the server sent does not follow from what came before.
    #[error("the world is out of step with the server's, which sent {0}")]
    OutOfStep(&'static str),
}

/// How much of its view a client has, for a loading screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The chunks in view that are here.
    pub held: usize,
    /// All that are in view.
    pub wanted: usize,
    /// Whether the chunks around the player are here, which is all that spawning waits for.
    pub has_ground: bool,
    ground: [usize; 2],
}

impl Progress {
    /// The share of the view that is here, from 0 to 1.
    pub fn share(self) -> f32 {
        if self.wanted == 0 { f32::from(self.has_ground) } else { self.held as f32 / self.wanted as f32 }
    }

    /// The share that is here of the chunks that spawning waits for, from 0 to 1.
    pub fn ground_share(self) -> f32 {
        Self { held: self.ground[0], wanted: self.ground[1], ..self }.share()
    }
}

/// Something from the server that is queued for the next update.
enum Incoming {
    Payload(Vec<u8>),
    Change(Change),
    Verdict { action: ActionId, is_accepted: bool },
}

/// A client's copy of the land around its player. It serves one connection, like its `Client`.
///
/// Each frame, show it every one of the client's notices with [`notice`](Self::notice), and then call
/// [`update`](Self::update), before the frame's ticks.
#[cfg_attr(feature = "bevy", derive(bevy_ecs::resource::Resource))]
pub struct ClientWorld {
    config: ViewConfig,
    is_view_requested: bool,
    incoming: VecDeque<Incoming>,
    blocks: Blocks,
    received: ReceivedChunks,
    edits: PredictedEdits,
    lighting: Option<Lighting>,
    changed: BTreeSet<ChunkPos>,
    failure: Option<StreamError>,
    pool: Option<ChunkPool>,
}

impl ClientWorld {
    /// A world with nothing in it, for a client whose protocol has been through [`declare`](crate::declare).
    pub fn new(types: Arc<BlockTypes>, config: ViewConfig) -> Self {
        let (blocks, lighting) = (Blocks::on_client(types), config.has_light.then(Lighting::new));
        let (is_view_requested, incoming, edits, changed, failure, pool) = Default::default();
        Self {
            config,
            is_view_requested,
            incoming,
            blocks,
            received: ReceivedChunks::new(),
            edits,
            lighting,
            changed,
            failure,
            pool,
        }
    }

    /// Shares the chunks that it decodes with the other worlds that have this pool.
    pub fn with_pool(self, pool: ChunkPool) -> Self {
        Self { pool: Some(pool), ..self }
    }

    /// The blocks that are here, with this player's pending edits.
    pub fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    /// Handles one of the client's notices. Returns whether the notice was only for the world, so that the game can
    /// skip it.
    pub fn notice(&mut self, notice: &ClientNotice) -> bool {
        match notice {
            ClientNotice::Bulk { tag: CHUNK_TAG, bytes } => self.incoming.push_back(Incoming::Payload(bytes.clone())),
            ClientNotice::BulkCancelled(CHUNK_TAG) => {}
            ClientNotice::Event(event) if let Some(Changes(changes)) = event.get() => {
                self.incoming.extend(changes.iter().cloned().map(Incoming::Change));
            }
            ClientNotice::Verdict(verdict) => {
                self.incoming
                    .push_back(Incoming::Verdict { action: verdict.action, is_accepted: verdict.outcome.is_ok() });
                return false;
            }
            _ => return false,
        }
        true
    }

    /// Applies what has arrived, and does a few milliseconds of lighting at most. After an error the world stops
    /// changing, and every call returns the same error.
    pub fn update(&mut self, client: &mut Client) -> Result<(), StreamError> {
        self.changed.clear();
        if self.failure.is_none()
            && let Err(failure) = self.apply_incoming(client)
        {
            let mut reason = failure.to_string();
            reason.truncate(reason.floor_char_boundary(MAX_FAILURE_BYTES));
            client.send_event(&Report::Failed(reason)).ok();
            self.failure = Some(failure);
        }
        self.incoming.clear();
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn apply_incoming(&mut self, client: &mut Client) -> Result<(), StreamError> {
        let Some(&heights) = client.settings::<Heights>() else { return Ok(()) };
        self.blocks.write().ceiling = heights.ceiling();
        self.lighting.iter_mut().for_each(|lighting| lighting.daylight = heights.daylight());
        if !self.is_view_requested && matches!(client.status(), Status::Joined(_)) {
            let (distance, cache) = (self.config.distance, self.config.cached_chunks.min(MAX_CACHED_CHUNKS) as u16);
            self.is_view_requested = client.send_event(&Report::Wish { distance, cache }).is_ok();
        }
        while let Some(incoming) = self.incoming.pop_front() {
            match incoming {
                Incoming::Payload(bytes) => self.received.stage(bytes)?,
                Incoming::Change(Change::Ground(number)) => _ = client.send_event(&Report::HasGround(number)),
                Incoming::Change(change) => self.apply(change)?,
                Incoming::Verdict { action, is_accepted } => self.on_verdict(action, is_accepted),
            }
        }
        self.retime_edits(client);
        self.received.compress_cache();

        let writes = std::mem::take(&mut self.blocks.write().writes);
        for (chunk, writes) in writes {
            self.changed.insert(chunk);
            self.lighting.iter_mut().for_each(|lighting| lighting.mark_dirty(chunk, writes.cells()));
        }
        self.lighting.iter_mut().for_each(|lighting| lighting.update(&self.blocks, &mut self.changed));
        Ok(())
    }

    /// The chunks that came, went, were written to or were lit anew, as of the last update and since the one before.
    pub fn changed(&self) -> impl Iterator<Item = ChunkPos> {
        self.changed.iter().copied()
    }

    /// Asks to see further or less far from now on.
    pub fn set_view_distance(&mut self, distance: ViewDistance) {
        self.is_view_requested &= std::mem::replace(&mut self.config.distance, distance) == distance;
    }

    /// The distance that the server has granted, once it has begun to send land.
    pub fn view_distance(&self) -> Option<ViewDistance> {
        self.received.view.map(|view| view.distance)
    }

    /// How much of the view is here. The call visits every chunk in view.
    pub fn progress(&self) -> Progress {
        let (grid, Some(view)) = (self.blocks.read(), self.received.view) else { return Progress::default() };
        let is_held = |chunk| grid.chunk(chunk).is_some();
        let count = |[held, wanted]: [usize; 2], chunk| [held + usize::from(is_held(chunk)), wanted + 1];
        let [held, wanted] = view.chunks(grid.ceiling).fold([0; 2], count);
        let ground = view.ground(grid.ceiling).fold([0; 2], count);
        Progress { held, wanted, has_ground: ground[0] == ground[1], ground }
    }

    /// How many chunks are in the cache.
    pub fn cached(&self) -> usize {
        self.received.cached()
    }

    /// The light in a block, once its chunk has been lit.
    pub fn light(&self, at: BlockPos) -> Option<Light> {
        let (lighting, is_sky) = (self.lighting.as_ref()?, at.chunk().y >= self.blocks.read().ceiling);
        if is_sky { Some(Light::DAY) } else { Some(lighting.of(at.chunk())?.get(at.cell())) }
    }

    /// A snapshot of a whole chunk's light, once the chunk has been lit.
    pub fn light_of(&self, chunk: ChunkPos) -> Option<ChunkLight> {
        self.lighting.as_ref()?.of(chunk).cloned()
    }

    /// Whether the light has caught up with the blocks, as of the last update.
    pub fn is_lit(&self) -> bool {
        self.lighting.as_ref().is_none_or(Lighting::is_idle)
    }
}
