//! The work that is kept off the tick thread.

use std::sync::Arc;

use crate::chunk::Chunk;
use crate::codec::CodedChunk;
use crate::generator::Generator;
use crate::position::ChunkPos;

pub(super) enum Task {
    Generate(Arc<dyn Generator>),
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
    /// `None` for an `Encode` task, whose chunk is loaded already.
    pub(super) chunk: Option<Chunk>,
    pub(super) coded: CodedChunk,
}

impl Job {
    /// Does the work.
    pub fn run(self) -> Done {
        let (coded, chunk) = match self.task {
            Task::Generate(generator) => {
                let chunk = generator.generate(self.at);
                (CodedChunk::new(&chunk), Some(chunk))
            }
            Task::Decode(coded) => {
                let chunk = coded.decode().expect("this server coded it");
                (coded, Some(chunk))
            }
            Task::Encode(chunk) => (CodedChunk::new(&chunk), None),
        };
        Done { at: self.at, version: self.version, chunk, coded }
    }
}
