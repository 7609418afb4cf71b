//! A client's side of the game, for a person or a bot: inputs, prediction and rollback.

use std::time::Duration;

use anyhow::Result;
use tradelane::{ActionError, Client, ClientNotice, NetId, Status, Tick};

use crate::Vec2;
use crate::physics::{self, Bodies};
use crate::shooting::COOLDOWN_TICKS;
use crate::state::{Controls, Crate, Player, Shot, Tracer};

/// What a player asks for in one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Intent {
    /// Where to walk.
    pub walk: Vec2,
    /// The point to aim at.
    pub aim_at: Vec2,
    /// Whether to fire if the gun is ready.
    pub fire: bool,
}

/// Turns a player's intents into inputs and shots.
#[derive(Default)]
pub struct Pilot {
    may_fire_on: Tick,
}

impl Pilot {
    /// Runs one whole frame of a client. Returns the tracers to start drawing.
    pub fn frame(&mut self, client: &mut Client, now: Duration, intent: Intent) -> Result<Vec<Tracer>> {
        client.receive(now);
        let tracers = self.steer(client, intent)?;
        while client.next_replay().or_else(|| client.next_tick()).is_some() {
            predict(client)?;
        }
        client.send();
        Ok(tracers)
    }

    /// The part of a [`frame`](Self::frame) that comes before its ticks.
    pub fn steer(&mut self, client: &mut Client, intent: Intent) -> Result<Vec<Tracer>> {
        let mut tracers = Vec::new();
        while let Some(notice) = client.poll() {
            if let ClientNotice::Event(event) = notice {
                tracers.extend(event.get::<Tracer>());
            }
        }
        let (Status::Joined(_), Some(me)) = (client.status(), client.owned::<Player>()) else { return Ok(tracers) };

        client.track::<Player>(me)?;
        let crates: Vec<_> = client.iter::<Crate>().map(|(id, _)| id).collect();
        crates.into_iter().try_for_each(|id| client.track::<Crate>(id))?;

        let Some(drawn) = client.drawn().get::<Player>(me) else { return Ok(tracers) };
        let shot = Shot::between(drawn.position, intent.aim_at);
        client.set_input(me, &Controls { walk: intent.walk, aim_deg: shot.aim_deg })?;
        if intent.fire {
            tracers.extend(self.fire(client, me, shot)?);
        }
        Ok(tracers)
    }

    /// The shooter draws its own tracer at once. The server sends one to everyone else.
    fn fire(&mut self, client: &mut Client, me: NetId, shot: Shot) -> Result<Option<Tracer>> {
        let Some(tick) = client.tick().filter(|&tick| tick >= self.may_fire_on) else { return Ok(None) };
        match client.act(me, &shot) {
            // The server has gone quiet, and may yet come back.
            Err(ActionError::TooManyPending) => return Ok(None),
            outcome => outcome?,
        };
        self.may_fire_on = tick + COOLDOWN_TICKS;
        Ok(Some(shot.trace(client.drawn().without(me), client.drawn()).0))
    }
}

/// Runs the tick that the client has just started, whether it is new or replayed.
pub fn predict(client: &mut Client) -> Result<()> {
    let mut bodies = predicted_bodies(client);
    Ok(physics::tick(client, &mut bodies)?)
}

/// All that the client tracks, as of the last tick that it ran.
pub fn predicted_bodies(client: &Client) -> Bodies {
    Bodies {
        players: client.entities().filter_map(|id| Some((id, client.predicted(id)?))).collect(),
        crates: client.entities().filter_map(|id| Some((id, client.predicted(id)?))).collect(),
    }
}
