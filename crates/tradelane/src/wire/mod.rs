//! Bits, and the codes that turn quantised values into them.
//!
//! A quantised value is a flat run of `i64` *words*, whose layout its [`Shape`] describes. All that
//! is stored, compared or coded is in this form, so nothing past capture is generic.

mod anchors;
mod bits;
mod decode;
mod edits;
mod encode;
mod errors;
mod flat;
mod huffman;
mod leaves;
mod numbers;
mod rotation;
mod shape;
#[cfg(test)]
mod tests;
mod travel;

pub(crate) use bits::{BitReader, BitWriter, Code, Malformed, unzigzag, zigzag};
pub(crate) use decode::{Decoder, text_from_words};
pub(crate) use encode::{Encoder, differs, push_text};
pub(crate) use flat::Flat;
pub use leaves::Blend;
pub(crate) use leaves::{Feel, Leaf, Nature};
pub(crate) use rotation::canonical_rotation;
pub use shape::{Field, Grid, Shape, Variant};
pub(crate) use shape::{IntRange, Kind, Length, Rate, SMALL_COLLECTION};
pub(crate) use travel::Elapsed;
