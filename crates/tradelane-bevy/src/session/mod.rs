//! Joining, hosting and leaving, and the state that follows from them.

mod changes;
mod closing;
mod commands;
mod state;

pub(crate) use changes::{Session, begin_frame, follow_endpoints, leave};
pub(crate) use closing::close_on_exit;
pub use commands::{NetSession, Opened, ServerSettings, make_server};
pub(crate) use state::update_state;
pub use state::{DisconnectReason, NetState};
