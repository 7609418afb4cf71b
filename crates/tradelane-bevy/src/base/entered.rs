//! A Bevy state as it travels.

use tradelane::Replicate;

#[derive(Replicate)]
pub(crate) struct Entered<S> {
    pub state: S,
    /// Counts the times that the server has entered a state that it was in already, as to restart a round. It wraps.
    pub repeats: u8,
}
