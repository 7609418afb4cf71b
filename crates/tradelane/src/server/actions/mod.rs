//! Players' actions, from their arrival until the game answers them.

mod request;

use std::collections::BTreeMap;
use std::time::Duration;

pub use request::Request;

use crate::base::{ClientId, MAX_INPUT_LEAD, MAX_PENDING_ACTIONS, NetId, Tick};
use crate::codec::{BitReader, Malformed};
use crate::error::ActionError;
use crate::messages::{ActionHeader, ActionId, VerdictMessage};
use crate::server::delta_cache::Round;
use crate::server::peer::{Peer, Peers};
use crate::server::world::World;

pub(crate) const NOT_OWNED: &str = "the body is gone, or is another's";

const NOT_ANSWERED: &str = "the server's game did not answer it";

/// What an accepted action spawned, or why an action was refused.
pub(crate) type ActionOutcome = Result<Vec<Option<NetId>>, String>;

/// All players' actions that wait for their tick, or for the game's answer.
#[derive(Default)]
pub(crate) struct ActionQueue {
    /// By the tick that they run on, and then in the order that they came.
    waiting: BTreeMap<(Tick, u64), Request>,
    arrivals: u64,
    /// The actions that the game has been given and has not answered.
    pub handed_out: Vec<(ClientId, ActionId)>,
}

impl ActionQueue {
    /// Reads an action from a client, and queues it for its tick.
    pub fn read(
        &mut self,
        input: &mut BitReader,
        peer: &mut Peer,
        world: &World,
        round: Round,
    ) -> Result<(), Malformed> {
        let Round { tick: now, tick_rate, schema } = round;
        let (header, mut action) = ActionHeader::read(now, schema, input, &mut peer.link.counted_in)?;
        peer.assets.translate_event(&mut action, schema)?;
        peer.ignored += u64::from(world.owner(header.body) != Some(peer.slot));
        let actions = &mut peer.actions;
        if actions.open == MAX_PENDING_ACTIONS {
            return Err(Malformed::TooLarge("the number of pending actions"));
        }
        // A host predicts nothing, so its actions need not wait for the tick that its client is on.
        let latest = if peer.host_inputs.is_some() { now.next() } else { now + tick_rate.ticks_in(MAX_INPUT_LEAD) };
        actions.runs_on = header.tick.clamp(now.next(), latest).max(actions.runs_on);
        let request = Request {
            client: peer.id,
            id: ActionId(actions.actions_read),
            header,
            action,
            arrived_on: now,
            runs_on: actions.runs_on,
            rewind: Duration::ZERO,
            was_clamped: false,
        };
        (actions.actions_read, actions.open) = (actions.actions_read + 1, actions.open + 1);
        self.arrivals += 1;
        self.waiting.insert((request.runs_on, self.arrivals), request);
        Ok(())
    }

    pub fn next_due(&mut self, tick: Tick) -> Option<Request> {
        self.waiting.first_entry().filter(|first| first.key().0 <= tick).map(|first| first.remove())
    }

    /// Takes the game's answer to an action that it was given.
    pub fn answer(&mut self, request: &Request, outcome: ActionOutcome, peers: &mut Peers) -> Result<(), ActionError> {
        let place = self.handed_out.iter().rposition(|&open| open == (request.client, request.id));
        self.handed_out.remove(place.ok_or(ActionError::AnsweredTooLate)?);
        queue_verdict(
            peers,
            request.client,
            VerdictMessage { action: request.id, late_by: request.ticks_late(), outcome },
        );
        Ok(())
    }

    /// Refuses every action that is due by `tick` and has no answer.
    pub fn refuse_unanswered(&mut self, tick: Tick, peers: &mut Peers) {
        let mut unanswered = std::mem::take(&mut self.handed_out);
        unanswered.extend(std::iter::from_fn(|| self.next_due(tick)).map(|request| (request.client, request.id)));
        for (client, action) in unanswered {
            queue_verdict(peers, client, VerdictMessage { action, late_by: 0, outcome: Err(NOT_ANSWERED.into()) });
        }
    }

    pub fn forget_client(&mut self, client: ClientId) {
        self.waiting.retain(|_, request| request.client != client);
    }
}

/// A player who has left gets no verdict.
fn queue_verdict(peers: &mut Peers, client: ClientId, verdict: VerdictMessage) {
    if let Some(peer) = peers.player_mut(client) {
        peer.actions.verdicts.push(verdict);
    }
}
