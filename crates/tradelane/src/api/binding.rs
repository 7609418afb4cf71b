//! The methods that only a binding to a game engine needs.

use crate::client::Client;
use crate::server::Server;
use crate::value::Handles;

impl Server {
    /// For a binding to a game engine: what [`HandleRef`](crate::binding::HandleRef) fields are mapped by.
    pub fn handles(&mut self) -> &mut Handles {
        &mut self.schema.handles
    }

    /// For a binding to a game engine, which gives the server a frame's audiences and events only as the frame ends. From
    /// now on, a frame's ticks end together at [`send`](Self::send), and kicks and a shutdown take effect only after that.
    pub fn work_by_frames(&mut self) {
        self.frame_end.get_or_insert_default();
    }
}

impl Client {
    /// For a binding to a game engine: what [`HandleRef`](crate::binding::HandleRef) fields are mapped by.
    pub fn handles(&mut self) -> &mut Handles {
        &mut self.session.schema.handles
    }
}
