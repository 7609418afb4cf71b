//! The unreliable events of the next round, and whom each is for.
//!
//! A client's link is given its events only as its packets are written, when that link is in the processor's cache.

use super::Peer;
use crate::base::ClientSlot;
use crate::messages::ValueMessage;
use crate::schema::Schema;

#[derive(Default)]
pub(crate) struct UnreliableEvents {
    messages: Vec<ValueMessage>,
    /// By slot, places in `messages`.
    by_client: Vec<Vec<u32>>,
}

impl UnreliableEvents {
    #[inline]
    pub fn add(&mut self, message: &ValueMessage, recipients: impl Iterator<Item = ClientSlot>) {
        let (place, mut is_for_any) = (self.messages.len() as u32, false);
        for slot in recipients {
            if self.by_client.len() <= slot.index() {
                self.by_client.resize_with(slot.index() + 1, Vec::new);
            }
            self.by_client[slot.index()].push(place);
            is_for_any = true;
        }
        self.messages.extend(is_for_any.then(|| message.clone()));
    }

    /// Puts a client's events on its link. Follow it with [`forget_client`](Self::forget_client) or [`clear`](Self::clear).
    #[inline]
    pub fn queue_for(&self, peer: &mut Peer, schema: &Schema) {
        for &place in self.by_client.get(peer.slot.index()).into_iter().flatten() {
            self.messages[place as usize].queue_for(&mut peer.recipient(), schema);
        }
    }

    pub fn forget_client(&mut self, slot: ClientSlot) {
        self.by_client.get_mut(slot.index()).into_iter().for_each(Vec::clear);
    }

    pub fn clear(&mut self) {
        if self.messages.drain(..).len() > 0 {
            self.by_client.iter_mut().for_each(Vec::clear);
        }
    }
}
