//! Coding the engine's own messages with the codec that games' types use.

use crate::codec::{BitReader, BitWriter, Decoder, Elapsed, Encoder, Malformed, Shape};
use crate::value::{AssetAccess, AssetTable, Capture, Replicate, Restore, Shaping, ValueError, View};

fn shape<T: Replicate>() -> Shape {
    Shaping::layout_of::<T>(View::Others).expect("the engine's messages are shallow").shape
}

pub(crate) fn write_plain<T: Replicate>(value: &T, out: &mut BitWriter) -> Result<(), ValueError> {
    let mut words = Vec::new();
    Capture::new(&mut words, View::Others, AssetAccess::Fixed(&AssetTable::default())).run(value)?;
    Encoder::new(out, Elapsed::default()).root(&shape::<T>(), None, &words, |_, _| {});
    Ok(())
}

pub(crate) fn read_plain<T: Replicate>(input: &mut BitReader) -> Result<T, Malformed> {
    let mut words = Vec::new();
    Decoder::new(input, Elapsed::default(), &mut words).root(&shape::<T>(), None, |_, _| {})?;
    Ok(Restore::new(&words, View::Others, &AssetTable::default()).build())
}
