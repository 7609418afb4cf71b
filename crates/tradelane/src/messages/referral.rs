//! Where a server sends a player.

use crate::value::Replicate;

/// Another server, which a player is sent to. The client trusts it because the server that it is on has named it.
#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
#[doc(alias("redirect", "transfer"))]
pub struct Referral {
    /// What players call the place.
    pub world: String,
    /// Where a desktop joins it. For QUIC that is `HOST:PORT#KEY`.
    pub address: String,
    /// Where a browser joins it, or empty if none can.
    pub url: String,
}

impl Referral {
    /// Each text is cut to this on the wire.
    pub const MAX_TEXT_BYTES: usize = 240;

    pub(super) fn texts(&mut self) -> Vec<&mut String> {
        vec![&mut self.world, &mut self.address, &mut self.url]
    }
}
