//! The work that is kept off the tick thread.

use std::sync::Arc;

use crate::chunk::Chunk;
use crate::codec::CodedChunk;
use crate::generator::Generator;
use crate::position::ChunkPos;
use crate::types::Block;

/// Reads a saved chunk's bytes, or gives `None` for a chunk that has never been saved.
pub(super) type ChunkSource = Arc<dyn Fn(ChunkPos) -> Result<Option<Vec<u8>>, String> + Send + Sync>;

pub(super) enum Task {
    Generate(Arc<dyn Generator>),
    /// Reads the chunk, with the block of each id, or generates it if it is not saved.
    Load(ChunkSource, Vec<Block>, Arc<dyn Generator>),
    /// For a chunk that was changed, and then unloaded.
    Decode(CodedChunk),
    Encode(Arc<Chunk>),
}

/// About a millisecond of generating or coding one chunk. [Run](Self::run) it on any thread, and give the result to
/// [`ServerWorld::finish`](crate::ServerWorld::finish), in any order. Its chunk waits for as long as that takes.
#[must_use = "its chunk waits until it is run and finished"]
pub struct Job {
    pub(super) at: ChunkPos,
    pub(super) version: u64,
    pub(super) task: Task,
}

/// The result of a [`Job`].
#[must_use = "its chunk waits until it is finished"]
pub struct Done {
    pub(super) at: ChunkPos,
    pub(super) version: u64,
    /// The coded chunk, and the chunk itself unless it is loaded already. Or else why it could not be read.
    pub(super) outcome: Result<(CodedChunk, Option<Chunk>), String>,
}

impl Job {
    /// Does the work.
    pub fn run(self) -> Done {
        let Self { at, mut version, task } = self;
        let mut generate = |generator: Arc<dyn Generator>| {
            let chunk = generator.generate(at);
            version = 0;
            (CodedChunk::new(&chunk), Some(chunk))
        };
        let outcome = match task {
            Task::Generate(generator) => Ok(generate(generator)),
            Task::Load(source, blocks, generator) => source(at).and_then(|bytes| {
                let Some(bytes) = bytes else { return Ok(generate(generator)) };
                let coded = CodedChunk::from_bytes(&bytes, |id| blocks.get(usize::from(id.0)).copied());
                coded
                    .and_then(|coded| coded.decode().map(|chunk| (coded, Some(chunk))))
                    .map_err(|cause| cause.to_string())
            }),
            Task::Decode(coded) => {
                let chunk = coded.decode().expect("this server coded it");
                Ok((coded, Some(chunk)))
            }
            Task::Encode(chunk) => Ok((CodedChunk::new(&chunk), None)),
        };
        Done { at, version, outcome }
    }
}
