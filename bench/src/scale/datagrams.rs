//! A batch of datagrams in one buffer, which allocates nothing once it has grown.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A datagram to or from the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Datagram<'a> {
    /// The number of the client at the other end.
    pub client: usize,
    /// The payload.
    pub bytes: &'a [u8],
    /// How long ago the datagram arrived.
    pub waited: Duration,
}

#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
struct Label {
    client: usize,
    start: usize,
    end: usize,
    waited: Duration,
}

/// Datagrams in the order that they were added.
#[derive(Debug, Default, Hash, Serialize, Deserialize)]
pub struct Datagrams {
    bytes: Vec<u8>,
    labels: Vec<Label>,
}

impl Datagrams {
    /// Adds a datagram that is being sent to or by `client`.
    pub fn send(&mut self, client: usize, bytes: &[u8]) {
        self.push(Datagram { client, bytes, waited: Duration::ZERO });
    }

    /// The datagrams, in order.
    pub fn iter(&self) -> impl Iterator<Item = Datagram<'_>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    pub(super) fn push(&mut self, Datagram { client, bytes, waited }: Datagram) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.labels.push(Label { client, start, end: self.bytes.len(), waited });
    }

    pub(super) fn get(&self, index: usize) -> Option<Datagram<'_>> {
        let &Label { client, start, end, waited } = self.labels.get(index)?;
        Some(Datagram { client, bytes: self.bytes.get(start..end)?, waited })
    }

    pub(super) fn len(&self) -> usize {
        self.labels.len()
    }

    pub(super) fn payload_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.labels.clear();
    }

    /// Clears the batch, and reserves room to add a somewhat larger batch without allocating.
    pub(super) fn clear_and_reserve(&mut self) {
        let (bytes, labels) = (self.bytes.len(), self.labels.len());
        self.clear();
        self.bytes.reserve(bytes + bytes / 2);
        self.labels.reserve(labels + labels / 2);
    }
}
