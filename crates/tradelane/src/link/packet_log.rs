//! Remembers what each packet carried until its fate is known.

use std::collections::VecDeque;

use super::PacketNumber;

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
    /// `packet` is the one being written.
    #[inline]
    pub fn push(&mut self, packet: PacketNumber, item: T) {
        match self.packets.back_mut() {
            Some((last, items)) if *last == packet => items.push(item),
            _ => {
                let mut items = self.spare.pop().unwrap_or_default();
                items.push(item);
                self.packets.push_back((packet, items));
            }
        }
    }

    fn find(&self, packet: PacketNumber) -> Option<usize> {
        self.packets.binary_search_by_key(&packet, |(number, _)| *number).ok()
    }

    pub fn items(&self, packet: PacketNumber) -> &[T] {
        self.find(packet).map_or(&[], |place| &self.packets[place].1)
    }

    #[inline]
    pub fn remove(&mut self, packet: PacketNumber, each: impl FnMut(T)) {
        if let Some((_, mut items)) = self.find(packet).and_then(|place| self.packets.remove(place)) {
            items.drain(..).for_each(each);
            self.spare.push(items);
        }
    }

    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.packets.into_iter().flat_map(|(_, items)| items)
    }
}
