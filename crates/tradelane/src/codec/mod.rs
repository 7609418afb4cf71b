//! Bits, and the codes that turn quantised values into them.
//!
//! A quantised value is a flat run of `i64` *words*, whose layout its [`Shape`] describes. All that
//! is stored, compared or coded is in this form, so nothing past capture is generic.

mod anchors;
mod bits;
mod dead_reckoning;
mod decode;
mod digest;
mod edits;
mod encode;
mod entity_state;
mod flat;
mod huffman;
mod ids;
mod leaves;
mod numbers;
mod residuals;
mod rotation;
mod shape;

pub(crate) use bits::{BitReader, BitWriter, Code, Malformed, unzigzag, zigzag};
pub(crate) use dead_reckoning::Elapsed;
pub(crate) use decode::{Decoder, text_from_words};
pub use digest::Digest;
pub(crate) use digest::Digester;
#[cfg(test)]
pub(crate) use encode::LENGTH_ORDER;
pub(crate) use encode::{Encoder, differs, push_text};
pub(crate) use entity_state::{ComponentRange, EntityState, sole_change};
pub(crate) use flat::Flat;
pub(crate) use ids::TypeIndex;
pub use leaves::Blend;
pub(crate) use leaves::{FieldTuning, Leaf, LeafKind};
pub(crate) use rotation::canonical_rotation;
pub use shape::Shape;
pub(crate) use shape::{Field, Grid, IntRange, Kind, Length, Rate, SMALL_COLLECTION, Variant};
