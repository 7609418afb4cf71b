//! One client's open actions, and sending their verdicts.
//!
//! A verdict ends a *group* on the ordered lane, which has all that changed in its tick. The client takes in a group whole, so
//! that a prediction gives way to its result in one frame.

use super::Peer;
use crate::base::Tick;
use crate::link::{Channel, Delivery, OrderedSender, Receipt};
use crate::messages::{Recipient, VerdictMessage, group_end, open_group};
use crate::server::delta_cache::RecordSource;

/// Counts one client's actions, and holds the verdicts that it is yet to be sent.
#[derive(Default)]
pub(crate) struct ClientActions {
    pub actions_read: u64,
    /// How many actions have no verdict on its way yet.
    pub open: usize,
    /// The tick of the last action. No later action runs before it.
    pub runs_on: Tick,
    /// The verdicts for the next send.
    pub verdicts: Vec<VerdictMessage>,
    /// Whether the open group has any ordered components, which keep their order with all events.
    pub has_ordered_state: bool,
    last_verdict: Receipt,
    /// Whether every undelivered verdict has a copy on the actions channel.
    are_all_copied: bool,
}

impl ClientActions {
    /// The low bits of the number of actions run, while the client may lack a verdict. A body's state can arrive before
    /// a verdict, and the client must know which actions that state includes.
    pub fn count_to_report(&self, lane: &OrderedSender) -> Option<u8> {
        (!lane.is_delivered(self.last_verdict)).then_some((self.actions_read - self.open as u64) as u8)
    }
}

impl Peer {
    /// Starts a group ahead of a tick's messages, if verdicts are due.
    pub fn open_verdict_group(&mut self) {
        if !self.actions.verdicts.is_empty() {
            open_group(&mut self.link.ordered_out);
        }
    }

    /// Puts the entities that actions spawned in their verdicts' group, even if they are despawned already, so that the
    /// client can match their events to its provisional entities.
    pub fn announce_spawned(&mut self, source: &mut RecordSource) {
        let mut verdicts = std::mem::take(&mut self.actions.verdicts);
        for spawned in verdicts.iter_mut().flat_map(|verdict| verdict.outcome.iter_mut().flatten()) {
            *spawned = spawned.filter(|&entity| self.announce(entity, false, source));
        }
        self.actions.verdicts = verdicts;
    }

    /// For a tick with no send. A group with verdicts stays open until the send, which publishes what the actions spawned.
    pub fn close_group_without_verdicts(&mut self) {
        if self.link.ordered_out.has_open_group() && self.actions.verdicts.is_empty() {
            self.link.ordered_out.close_group(group_end(&[]).finish());
            self.actions.has_ordered_state = false;
        }
    }

    /// Ends the open group with its verdicts. What the actions spawned stays out of packets until the group has arrived.
    ///
    /// Verdicts that would wait behind a large message get a copy on a channel of their own, with what they spawned. They keep
    /// their order with each other, and those that come with ordered components keep their place.
    pub fn close_group(&mut self, source: &mut RecordSource) {
        let Self { link, assets, outbox, actions, .. } = self;
        if !link.ordered_out.has_open_group() {
            return;
        }
        let (verdicts, has_ordered_state) =
            (std::mem::take(&mut actions.verdicts), std::mem::take(&mut actions.has_ordered_state));
        let may_overtake = (actions.are_all_copied || link.ordered_out.is_delivered(actions.last_verdict))
            && link.ordered_out.is_delivered(self.records_after);
        let is_copied = may_overtake && !has_ordered_state && link.ordered_out.is_backed_up();
        let mut end = group_end(&verdicts);
        let receipt = link.ordered_out.close_group(end.finish());
        if verdicts.is_empty() {
            return;
        }
        (actions.last_verdict, actions.are_all_copied) = (receipt, is_copied);
        actions.open -= verdicts.len();

        let spawned = verdicts.iter().flat_map(|verdict| verdict.outcome.iter().flatten().flatten());
        let aliases: Vec<_> =
            spawned.filter_map(|&entity| Some(source.world.watcher(entity, self.slot)?.alias)).collect();
        let arrival = if is_copied {
            open_group(&mut link.actions_out);
            for &alias in &aliases {
                outbox.write_record_message(alias, source, &mut Recipient { link, assets });
                link.actions_out.push(source.scratch.message.finish(), Delivery::Prompt);
            }
            (Channel::Actions, link.actions_out.close_group(end.finish()))
        } else {
            (Channel::Ordered, receipt)
        };
        aliases.into_iter().for_each(|alias| outbox.hold_until(arrival, alias));
    }

    /// For a player who will be gone by the next send, and so is not sent what its actions spawned.
    pub fn close_last_group(&mut self) {
        self.open_verdict_group();
        if self.link.ordered_out.has_open_group() {
            let mut verdicts = std::mem::take(&mut self.actions.verdicts);
            verdicts
                .iter_mut()
                .flat_map(|verdict| verdict.outcome.iter_mut().flatten())
                .for_each(|spawned| *spawned = None);
            self.link.ordered_out.close_group(group_end(&verdicts).finish());
        }
    }
}
