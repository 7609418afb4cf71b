//! Decoding a chunk once for many clients.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::chunk::Chunk;
use crate::codec::{ChunkError, CodedChunk};

const MIN_SWEEP_LEN: usize = 256;

/// Lets the clients of one process, such as bots, decode and keep just one copy of a chunk that several are sent. Give a
/// clone to each with [`ClientWorld::with_pool`](super::ClientWorld::with_pool). An edit still changes only its client's land.
///
/// The pool keeps no chunk alive, and has at most twice as many entries as its clients have held at once, or 256.
#[derive(Clone, Default)]
pub struct ChunkPool(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    chunks: HashMap<CodedChunk, Weak<Chunk>>,
    after_last_sweep: usize,
}

impl ChunkPool {
    pub(super) fn decode(&self, coded: &CodedChunk) -> Result<Arc<Chunk>, ChunkError> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(chunk) = lock().chunks.get(coded).and_then(Weak::upgrade) {
            return Ok(chunk);
        }
        let chunk = Arc::new(coded.decode()?);
        let Entries { chunks, after_last_sweep } = &mut *lock();
        if chunks.len() >= MIN_SWEEP_LEN.max(2 * *after_last_sweep) {
            chunks.retain(|_, chunk| chunk.strong_count() > 0);
            *after_last_sweep = chunks.len();
        }
        chunks.insert(coded.clone(), Arc::downgrade(&chunk));
        Ok(chunk)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::position::Cell;
    use crate::types::Block;

    #[test]
    fn a_chunk_is_shared_until_it_is_edited_and_forgotten_once_it_is_dropped() {
        let (pool, coded) = (ChunkPool::default(), |block| CodedChunk::new(&Chunk::filled(Block(block))));
        let [mut first, mut second] = [(); 2].map(|()| pool.decode(&coded(0)).unwrap());
        assert!(Arc::ptr_eq(&first, &second));
        for holder in [&mut first, &mut second] {
            Arc::make_mut(holder).set(Cell::default(), Block(1));
            assert_eq!(pool.decode(&coded(0)).unwrap().get(Cell::default()), Block(0));
        }

        let kept = pool.decode(&coded(0)).unwrap();
        (1..2000).for_each(|block| _ = pool.decode(&coded(block)));
        assert!(pool.0.lock().unwrap().chunks.len() <= MIN_SWEEP_LEN);
        assert!(Arc::ptr_eq(&kept, &pool.decode(&coded(0)).unwrap()));
    }
}
