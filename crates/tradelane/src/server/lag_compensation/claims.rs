//! Clamping the view times that a player claims to what its latency explains.

use std::time::Duration;

use crate::base::{MAX_EXTRAPOLATION, Moment, Tick};
use crate::link::Rates;
use crate::messages::{ActionHeader, ViewTime};
use crate::server::config::ServerConfig;
use crate::server::peer::Peer;
use crate::server::world::Entity;

/// Allows for a client's long frames, and for the slewing of its clocks.
const SLACK: Duration = Duration::from_millis(70);

/// How far back a player can have been looking.
pub(crate) struct RewindLimits {
    rates: Rates,
    usual: Duration,
    for_target: Duration,
}

impl RewindLimits {
    /// `waited` is how long the action has been on the server.
    pub fn of(peer: &Peer, waited: Duration, target: Option<&Entity>, config: &ServerConfig) -> Self {
        let explained = peer.worst_round_trip(config.rates()) + waited + SLACK;
        // A target that is sent seldom, by the game's choice or for want of budget, is drawn later than the rest.
        let for_target = match target.and_then(|target| target.send_rate) {
            _ if peer.budget.is_backlogged => Duration::MAX,
            Some(rate) => explained + rate.interval() * 2,
            None => explained,
        };
        let [usual, for_target] = [explained, for_target].map(|limit| limit.min(config.max_rewind));
        Self { rates: config.rates(), usual, for_target }
    }

    /// Moves an action's view times to within the limits. Returns how far back they then go, and whether any was moved.
    pub fn apply(&self, header: &mut ActionHeader, now: Tick) -> (Duration, bool) {
        let claims = [(Some(&mut header.view_time), self.usual), (header.target_view_time.as_mut(), self.for_target)];
        let (mut rewind, mut was_clamped) = (Duration::ZERO, false);
        for (view_time, allowed) in claims {
            let Some(view_time) = view_time else { continue };
            was_clamped |= clamp(view_time, now, allowed, self.rates);
            rewind = rewind.max(Moment::from(now).since(view_time.at, self.rates.tick));
        }
        (rewind, was_clamped)
    }
}

/// Returns whether the view time's moment was moved.
fn clamp(view_time: &mut ViewTime, now: Tick, allowed: Duration, rates: Rates) -> bool {
    let (claimed, [from, to]) = (view_time.at, view_time.ticks);
    let earliest = Moment::from(now).earlier_by(allowed, rates.tick);
    let at = claimed.clamp(earliest, now.into());
    // Otherwise a cheat could get old states by claiming to have extrapolated from them, or to have lost every state since.
    let is_sound = from <= to && from <= at.tick() && to >= earliest.earlier_by(MAX_EXTRAPOLATION, rates.tick).tick();
    *view_time = match at == claimed && is_sound {
        true => ViewTime { ticks: [from.max(at.earlier_by(allowed, rates.tick).tick().min(to)), to.min(now)], at },
        false => ViewTime::plain(at, rates.max_ticks_per_round()),
    };
    at != claimed
}
