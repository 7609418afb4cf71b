//! The methods that only a binding to a game engine needs.

mod client;
mod server;

use super::protocol::Protocol;
use crate::schema::{Declared, TypeFlags};
use crate::value::Replicate;

impl Protocol {
    /// For a binding to a game engine: registers a [component](Self::component), or an [ordered](Self::ordered_component) one,
    /// that need not have a `Default`. A client reads it with [`build`](crate::Client::build).
    #[must_use]
    pub fn any_component<T: Replicate>(self, is_ordered: bool) -> Self {
        self.declare(Declared {
            flags: TypeFlags { is_ordered, ..TypeFlags::default() },
            ..Declared::any_component::<T>()
        })
    }
}
