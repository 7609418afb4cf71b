//! Ending a connection so that the peer gets the last events and the reason, even under heavy loss.

use std::time::Duration;

use super::control::Control;
use crate::base::{MAX_FLUSH, MAX_FLUSH_STALL, Time};
use crate::link::Link;

/// The longest wait for the peer to answer the reason.
const REPLY_TIMEOUT: Duration = Duration::from_secs(1);
const REPEAT_EVERY: Duration = Duration::from_millis(30);

/// How often a flush tells the peer why its packets are no longer acked.
const REMIND_EVERY: Duration = Duration::from_millis(200);

pub(crate) enum CloseStep<'a> {
    /// Go on sending packets, and send this datagram if there is one.
    Flush(Option<Vec<u8>>),
    /// Send this datagram, which has the reason.
    Say(&'a [u8]),
    Wait,
    /// Close the transport's connection.
    Done,
}

/// The wait for the ordered channels to empty.
struct Flush {
    started_at: Time,
    reminded_at: Time,
    /// The channels' count of acked fragments, and when that count last grew.
    progress: (u64, Time),
}

pub(crate) struct GracefulClose {
    datagram: Vec<u8>,
    flush: Option<Flush>,
    /// If there was a flush, how many of the game's messages could not even be queued for it.
    unsent: Option<usize>,
    /// The first and the last time that the reason was sent.
    reason_sent_at: Option<(Time, Time)>,
    /// While the reason is held back, when that began.
    pub held_since: Option<Time>,
}

fn fragments_acked(link: &Link) -> u64 {
    link.ordered_out.fragments_acked + link.actions_out.fragments_acked
}

impl GracefulClose {
    pub fn new(reason: &Control) -> Self {
        Self { datagram: reason.encode(), flush: None, unsent: None, reason_sent_at: None, held_since: None }
    }

    /// Delivers what is on the ordered channels before the reason is sent.
    pub fn flushing(self, now: Time, link: &Link, unsent: usize) -> Self {
        let progress = (fragments_acked(link), now.earlier_by(link.silence(now)));
        Self { flush: Some(Flush { started_at: now, reminded_at: now, progress }), unsent: Some(unsent), ..self }
    }

    /// Lets a reason that was held back be sent, or another in its place.
    pub fn release(&mut self, other_reason: Option<Control>) {
        if self.held_since.take().is_some() {
            other_reason.inspect(|reason| self.datagram = reason.encode());
        }
    }

    pub fn is_flushing(&self) -> bool {
        self.flush.is_some()
    }

    pub fn step(&mut self, now: Time, link: &Link) -> CloseStep<'_> {
        if let Some(Flush { started_at, reminded_at, progress }) = &mut self.flush {
            if fragments_acked(link) > progress.0 {
                *progress = (fragments_acked(link), now);
            }
            if !(link.ordered_out.is_empty() && link.actions_out.is_empty())
                && now.since(progress.1) < MAX_FLUSH_STALL
                && now.since(*started_at) < MAX_FLUSH
            {
                let reminds = now.since(*reminded_at) >= REMIND_EVERY;
                *reminded_at = if reminds { now } else { *reminded_at };
                return CloseStep::Flush(reminds.then(|| Control::Flushing.encode()));
            }
            self.flush = None;
        }
        match self.reason_sent_at {
            _ if self.held_since.is_some() => CloseStep::Wait,
            Some((first, _)) if now.since(first) >= REPLY_TIMEOUT => CloseStep::Done,
            Some((_, last)) if now.since(last) < REPEAT_EVERY => CloseStep::Wait,
            reason_sent_at => {
                self.reason_sent_at = Some((reason_sent_at.map_or(now, |(first, _)| first), now));
                CloseStep::Say(&self.datagram)
            }
        }
    }

    /// How many of the game's messages a flush failed to deliver. Call it when the connection is dropped.
    pub fn undelivered(&self, link: &Link) -> usize {
        self.unsent.map_or(0, |unsent| unsent + link.undelivered_game_messages())
    }
}
