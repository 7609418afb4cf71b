//! Holding back a group's messages until its end has come, so that they take effect in one frame.

use crate::base::MAX_ORDERED_BACKLOG_BYTES;
use crate::codec::{BitReader, Malformed};
use crate::messages::{MessageKind, VerdictMessage, read_group};

/// What [`GroupReader::add`] did with a message.
pub(crate) enum Grouped {
    /// The message is in no group.
    Alone(Vec<u8>),
    /// The message starts a group, or waits for its group's end.
    Held,
    /// The message ends a group, with these verdicts.
    Complete(Vec<Vec<u8>>, Vec<VerdictMessage>),
}

/// Collects one channel's groups.
#[derive(Default)]
pub(crate) struct GroupReader {
    /// The messages of the open group, and the memory that they take.
    open: Option<(Vec<Vec<u8>>, usize)>,
}

impl GroupReader {
    pub fn add(&mut self, message: Vec<u8>) -> Result<Grouped, Malformed> {
        let mut input = BitReader::new(&message);
        if MessageKind::read(&mut input)? == MessageKind::Group {
            match (read_group(&mut input)?, self.open.take()) {
                (verdicts, Some((messages, _))) => return Ok(Grouped::Complete(messages, verdicts)),
                (verdicts, None) if verdicts.is_empty() => self.open = Some(Default::default()),
                _ => return Err(Malformed::Unexpected("a group's start or end")),
            }
            return Ok(Grouped::Held);
        }
        let Some((messages, bytes)) = &mut self.open else { return Ok(Grouped::Alone(message)) };
        // The server counts each message as larger than this, and disconnects a client whose backlog is over the limit.
        // So an honest server's group always fits.
        *bytes += size_of::<Vec<u8>>() + message.len();
        messages.push(message);
        if *bytes <= MAX_ORDERED_BACKLOG_BYTES { Ok(Grouped::Held) } else { Err(Malformed::TooLarge("a group")) }
    }
}
