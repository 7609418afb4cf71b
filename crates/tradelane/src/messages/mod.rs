//! What a server and its clients say to each other, each writer beside its reader. `docs/protocol.md` has the formats.

mod action;
mod assets;
mod calendar;
mod control;
mod event;
mod field_write;
mod graceful_close;
mod handshake;
mod input;
mod kind;
mod ordered_state;
mod reason;
mod record;
mod referral;
mod view_time;

pub(crate) use action::{ActionHeader, VerdictMessage, group_end, open_group, read_group};
pub use action::{ActionId, Verdict};
pub(crate) use assets::{ClientAssets, Recipient};
pub(crate) use calendar::Calendar;
pub(crate) use control::Control;
pub use control::PROTOCOL_VERSION;
pub(crate) use event::{ValueHead, ValueMessage, read_value};
pub use field_write::FieldWrite;
pub(crate) use field_write::{changed_fields, encode_write};
pub(crate) use graceful_close::{CloseStep, GracefulClose};
pub(crate) use handshake::Handshake;
pub(crate) use input::{InputTarget, MAX_RUN, max_input_words, read_run, write_run};
pub(crate) use kind::MessageKind;
pub(crate) use ordered_state::OrderedState;
pub(crate) use reason::Ending;
pub use reason::{Disconnect, Offence, Refusal};
pub(crate) use record::{
    Alias, Baseline, MAX_ALIASES, MAX_HEAD_BITS, MAX_UNNAMED_VERSIONS, RecordHeads, Scratch, Stamp,
};
pub use referral::Referral;
pub(crate) use view_time::ViewTime;
