//! The server's methods for players' actions.

use std::sync::Arc;

use crate::base::{MAX_ACTION_SPAWNS, NetId, Tick};
use crate::error::ActionError;
use crate::messages::VerdictMessage;
use crate::server::{NOT_OWNED, Request, RewindLimits, Server};
use crate::sim::StepMessage;

impl Server {
    /// The next action whose tick has come. Take them all at the start of each tick, before anything moves, and answer
    /// each. Any that are unanswered at a send are refused. One player's actions come in the order that it took them.
    pub fn next_action(&mut self) -> Option<Request> {
        loop {
            let mut request = self.actions.next_due(self.ticker.last_run)?;
            let (world, history) = (&self.world, &self.history);
            let peer = self.peers.player_mut(request.client).expect("a player's actions leave with it");
            request.runs_on = self.ticker.last_run;
            if world.owner(request.body()) != Some(peer.slot) {
                peer.actions.verdicts.push(VerdictMessage {
                    action: request.id,
                    late_by: 0,
                    outcome: Err(NOT_OWNED.into()),
                });
                continue;
            }
            let waited = self.config.tick_rate.time_of(Tick(request.runs_on.since(request.arrived_on)));
            let mover = request.target().and_then(|target| world.present(world.topmost(target)));
            let limits = RewindLimits::of(peer, waited, mover, &self.config);
            (request.rewind, request.was_clamped) = limits.apply(&mut request.header, request.runs_on);

            // A player may not refer to an entity that it does not see.
            let then = request.header.view_time.at.tick();
            let is_seen =
                |entity| world.is_seen_by(entity, peer.slot) || history.was_seen_by(entity, peer.slot, then, world);
            request.action.build(&self.schema, &is_seen);
            request.header.target = request.header.target.filter(|&target| is_seen(target));
            self.actions.handed_out.push((request.client, request.id));
            return Some(request);
        }
    }

    /// Says that an action was done. Its verdict goes with all that changes before the next send, and this tick's
    /// step of its body finds it in [`Step::actions`](crate::Step::actions).
    ///
    /// `spawned` are the entities that it has just spawned, in the order that its prediction did. For one to go on
    /// being predicted, give it to the player.
    pub fn accept(&mut self, request: Request, spawned: &[NetId]) -> Result<(), ActionError> {
        if spawned.len() > MAX_ACTION_SPAWNS {
            return Err(ActionError::TooManySpawns);
        }
        self.actions.answer(&request, Ok(spawned.iter().copied().map(Some).collect()), &mut self.peers)?;
        let (body, action) = (request.body(), Some(request.id));
        self.schedule.add(self.tick(), body, StepMessage { value: Arc::new(request.action), action });
        Ok(())
    }

    /// Says that an action was not done, so that its player undoes it. The first
    /// [`MAX_REFUSAL_BYTES`](crate::limits::MAX_REFUSAL_BYTES) of `reason` go along.
    pub fn refuse(&mut self, request: Request, reason: impl Into<String>) -> Result<(), ActionError> {
        self.actions.answer(&request, Err(reason.into()), &mut self.peers)
    }
}
