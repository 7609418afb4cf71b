//! Remembers what each packet carried until its fate is known.

use std::collections::VecDeque;

use super::PacketNumber;
use crate::base::prefetch;

pub(crate) struct PacketLog<T> {
    /// Sorted by number. Packets that carried nothing are left out.
    packets: VecDeque<(PacketNumber, Vec<T>)>,
    spare: Vec<Vec<T>>,
}

impl<T> Default for PacketLog<T> {
    fn default() -> Self {
        Self { packets: VecDeque::new(), spare: Vec::new() }
    }
}

impl<T> PacketLog<T> {
    pub fn prefetch(&self) {
        prefetch::ends(&self.packets);
        self.spare.last().inspect(|spare| prefetch::one(*spare));
    }

    /// Prefetches the start of the list that [`blank`](Self::blank) gives next.
    pub fn prefetch_blank(&self) {
        self.spare.last().inspect(|list| prefetch::lines::<8, _>(list));
    }

    /// An empty list, to fill and give to [`add`](Self::add).
    pub fn blank(&mut self) -> Vec<T> {
        self.spare.pop().unwrap_or_default()
    }

    /// `packet` must be newer than every packet in the log.
    pub fn add(&mut self, packet: PacketNumber, items: Vec<T>) {
        if items.is_empty() { self.spare.push(items) } else { self.packets.push_back((packet, items)) }
    }

    pub fn push(&mut self, packet: PacketNumber, item: T) {
        match self.packets.back_mut() {
            Some((last, items)) if *last == packet => items.push(item),
            _ => {
                let mut items = self.blank();
                items.push(item);
                self.add(packet, items);
            }
        }
    }

    fn find(&self, packet: PacketNumber) -> Option<usize> {
        // Usually the numbers have no gaps, and then the offset from the first is the index.
        let guess = usize::try_from(packet.checked_sub(self.packets.front()?.0)?).unwrap_or(usize::MAX);
        if self.packets.get(guess).is_some_and(|(number, _)| *number == packet) {
            return Some(guess);
        }
        self.packets.binary_search_by_key(&packet, |(number, _)| *number).ok()
    }

    pub fn items(&self, packet: PacketNumber) -> &[T] {
        self.find(packet).map_or(&[], |place| &self.packets[place].1)
    }

    /// Removes a packet's list, which the caller should give back to [`recycle`](Self::recycle).
    pub fn take(&mut self, packet: PacketNumber) -> Option<Vec<T>> {
        self.find(packet).and_then(|place| self.packets.remove(place)).map(|(_, items)| items)
    }

    pub fn recycle(&mut self, mut items: Vec<T>) {
        items.clear();
        self.spare.push(items);
    }

    pub fn remove(&mut self, packet: PacketNumber, each: impl FnMut(T)) {
        if let Some(mut items) = self.take(packet) {
            items.drain(..).for_each(each);
            self.recycle(items);
        }
    }

    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.packets.into_iter().flat_map(|(_, items)| items)
    }
}
