//! The world's fixed limits, each with what happens when it is reached.

/// Blocks, counting each combination of a type's states. Beyond it, adding a type is an error.
pub const MAX_BLOCKS: usize = 1 << 16;

/// The length of a block's name with its states, as in `wheat[growth=3]`. Beyond it, adding the type is an error.
pub const MAX_BLOCK_NAME_BYTES: usize = 128;

/// How far from the origin a view's centre can be, in chunks along each axis: two million kilometres. A focus that is
/// further counts as being there.
pub const MAX_CHUNK_COORDINATE: i32 = (1 << 26) - 64;

/// The size of a coded chunk. A larger one is an error, and no chunk codes to more.
pub const MAX_CODED_BYTES: usize = 5 * crate::position::CELLS + 16;

/// Chunks in one client's cache. Beyond it, a client's request is lowered to this.
pub const MAX_CACHED_CHUNKS: usize = 16_384;

/// A client's edits that the server has not settled. Beyond it, editing is an error.
pub const MAX_PENDING_EDITS: usize = 256;

/// Bytes of chunks that a client holds until the server says where they go, counting each as at least 256. Beyond it,
/// the client gives up.
pub const MAX_STAGED_BYTES: usize = 64 << 20;

/// The length of a ray, in metres. A longer one is cut to this.
pub const MAX_RAY_M: f64 = 4096.0;
