//! A body's input, as the players who do not own the body are told it. This is a component that games do not see.

use crate::base::Tick;
use crate::value::Replicate;

/// A body's inputs, without their presses.
#[derive(Replicate, Default)]
pub(crate) struct RelayedInput<I> {
    /// The input that the body last stepped with.
    #[replicate(to = others)]
    pub current: Option<I>,
    /// The newest input that waits on the server, if that is another, with the tick that it starts on.
    #[replicate(to = others)]
    pub upcoming: Option<(u64, I)>,
}

impl<I> RelayedInput<I> {
    pub fn on(self, tick: Tick) -> Option<I> {
        self.upcoming.filter(|&(start, _)| Tick(start) <= tick).map(|(_, input)| input).or(self.current)
    }
}
