use anyhow::Result;
use tradelane::glam::Vec2;
use tradelane::{Client, ClientNotice, Tick};

use crate::rules::*;

#[derive(Default)]
pub struct Intent {
    pub walk: Vec2,
    pub fire_at: Option<Vec2>,
}

#[derive(Default)]
pub struct Pilot {
    may_fire_on: Tick,
}

impl Pilot {
    /// A client's frame, between `receive` and `send`. Returns the tracers to start drawing.
    pub fn frame(&mut self, client: &mut Client, intent: Intent) -> Result<Vec<Tracer>> {
        let mut tracers = Vec::new();
        while let Some(notice) = client.poll() {
            if let ClientNotice::Event(event) = notice {
                tracers.extend(event.get::<Tracer>());
            }
        }
        let Some(me) = client.owned::<Player>() else { return Ok(tracers) };
        client.set_input(me, &Walk(intent.walk))?;
        while client.next_tick().is_some() {
            client.predict::<Player>(me, &())?;
        }

        let ready_on = client.tick().filter(|&tick| tick >= self.may_fire_on);
        if let (Some(tick), Some(through), Some(drawn)) = (ready_on, intent.fire_at, client.drawn().get::<Player>(me)) {
            let shot = Shot { from: drawn.position, through };
            if client.act(me, &shot).is_ok() {
                self.may_fire_on = tick + COOLDOWN_TICKS;
                tracers.push(shot.trace(client.drawn().without(me)).0);
            }
        }
        Ok(tracers)
    }
}

/// It runs up and down, and fires at the first other player that it is shown.
pub fn bot_intent(client: &Client) -> Intent {
    let is_going_up = client.tick().unwrap_or_default().0 % 120 < 60;
    let rival = client.drawn().iter::<Player>().find(|&(id, _)| !client.owns(id));
    Intent { walk: if is_going_up { Vec2::Y } else { -Vec2::Y }, fire_at: rival.map(|(_, player)| player.position) }
}
