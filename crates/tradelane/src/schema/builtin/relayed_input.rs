//! A body's input, as the players who do not own the body are told it. This is a component that games do not see.

use crate::value::Replicate;

/// The input that a body last stepped with, without its presses.
#[derive(Replicate, Default)]
pub(crate) struct RelayedInput<I>(#[replicate(to = others)] pub Option<I>);
