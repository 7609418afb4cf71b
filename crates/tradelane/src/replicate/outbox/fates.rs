//! What follows from a packet's being acked, overdue or forgotten.

use super::Outbox;
use super::track::{Known, ShortNumber, Track};
use crate::link::{Fate, PacketNumber};
use crate::prefetch;
use crate::replicate::record::Alias;
use crate::replicate::sharing::MOST_ROUNDS_WITHOUT;
use crate::replicate::versions::{VersionId, Versions};

impl Outbox {
    /// What a packet's fate will need first.
    #[inline]
    pub fn prefetch_carried(&self, packet: PacketNumber) {
        prefetch::lines::<8, _>(self.in_flight.items(packet));
    }

    /// And what it will need next.
    #[inline]
    pub fn prefetch_tracks(&self, packet: PacketNumber) {
        for &(alias, _) in self.in_flight.items(packet).iter().take(prefetch::MOST_AT_ONCE) {
            self.prefetch_track(alias);
        }
    }

    #[inline]
    pub fn prefetch_track(&self, alias: Alias) {
        prefetch::item(&self.tracks, alias as usize);
    }

    fn on_ack(&mut self, packet: PacketNumber, versions: &mut Versions) {
        let Some(carried) = self.in_flight.take(packet) else { return };
        let (short, tracks) = (ShortNumber::from(packet), self.tracks.as_mut_slice());
        // How many packets newer than a baseline this one must be to replace it.
        let least_gain = self.rounds.iter().rposition(|round| round.first_packet <= packet).map(|place| {
            let earlier = &self.rounds[place.saturating_sub(MOST_ROUNDS_WITHOUT)];
            if self.rounds[place].is_landmark { 0 } else { (packet - earlier.first_packet) as u32 }
        });
        match least_gain {
            Some(0) => adopt(&carried, packet, self.next_packet, tracks, versions, |_| true),
            Some(least) => adopt(&carried, packet, self.next_packet, tracks, versions, |track| {
                short.since(track.relevant_from) >= least || track.baseline.is_none()
            }),
            // After this many rounds, newer versions may have pushed this one out of the client's history.
            None => adopt(&carried, packet, self.next_packet, tracks, versions, |track| short == track.last_sent_in),
        }
        self.in_flight.recycle(carried);
    }

    pub fn on_fate(&mut self, packet: PacketNumber, fate: Fate, versions: &mut Versions) {
        match fate {
            Fate::Acked => self.on_ack(packet, versions),
            Fate::Overdue => {
                let (short, next) = (ShortNumber::from(packet), self.next_packet.into());
                for &(alias, _) in self.in_flight.items(packet) {
                    let track = &self.tracks[alias as usize];
                    if short == track.last_sent_in && track.is_about(short, next) {
                        self.dirty.insert(alias);
                    }
                }
            }
            Fate::Forgotten => self.in_flight.remove(packet, |(_, version)| versions.release(version)),
        }
    }
}

/// Makes baselines of the versions that an acked packet carried, where they are better. `next` is the next packet.
#[inline(never)]
fn adopt(
    carried: &[(Alias, VersionId)],
    packet: PacketNumber,
    next: PacketNumber,
    tracks: &mut [Track],
    versions: &mut Versions,
    is_better: impl Fn(&Track) -> bool,
) {
    versions.release_each(carried, |&(alias, version)| {
        let track = &mut tracks[alias as usize];
        if !(is_better(track) && track.is_about(packet.into(), next.into())) {
            std::hint::cold_path();
            return Some(version);
        }
        (track.relevant_from, track.known) = ((packet + 1).into(), Known::Yes);
        track.baseline.replace(version)
    });
}
