//! One bot's main loop, which is all that any client needs.

use std::time::Duration;

use anyhow::Result;
use tradelane::{Client, ClientNotice, NetId, Pose, Posed, Time};
use tradelane_kit::{Bolt, Character, Gait, Handling, Ship, Space, Surroundings};

use super::flier::Flier;
use super::walker::Walker;
use crate::cli::Script;
use crate::rules::map;

pub enum Mind {
    Walker(Walker),
    Flier(Flier),
    /// The test has the controls.
    #[cfg(all(test, feature = "server"))]
    Puppet,
}

pub struct Bot {
    pub client: Client,
    pub mind: Mind,
    surroundings: Surroundings,
    space: Space,
    last_confirmed: Option<(NetId, Pose)>,
    /// The length of the path that the server has confirmed.
    pub distance_m: f64,
    pub played: Duration,
}

impl Bot {
    pub fn new(client: Client, script: Script, seed: u64) -> Self {
        let mind = match script {
            Script::Walk => Mind::Walker(Walker::new(seed)),
            Script::Fly => Mind::Flier(Flier::new(seed)),
        };
        let (surroundings, space) = (map::surroundings(Gait::default()), map::space(Handling::default()));
        Self { client, mind, surroundings, space, last_confirmed: None, distance_m: 0.0, played: Duration::ZERO }
    }

    pub fn frame(&mut self, now: Time) -> Result<()> {
        self.client.receive(now);
        while let Some(notice) = self.client.poll() {
            if let ClientNotice::Joined(_) | ClientNotice::SettingsChanged = notice {
                self.surroundings.gait = self.client.settings().copied().unwrap_or_default();
                self.space.handling = self.client.settings().copied().unwrap_or_default();
            }
        }
        while self.client.next_tick().is_some() {
            self.tick()?;
        }
        self.client.send();
        Ok(())
    }

    fn tick(&mut self) -> Result<()> {
        let Self { client, mind, surroundings, space, .. } = self;
        let (Some(body), Some(tick_rate)) = (client.owned::<Character>(), client.tick_rate()) else { return Ok(()) };
        let (character, ship) = (client.get::<Character>(body).unwrap_or_default(), client.owned::<Ship>());
        match mind {
            Mind::Walker(walker) => client.set_input(body, &walker.input(character.position, tick_rate.interval()))?,
            Mind::Flier(flier) => flier.tick(client, body, space)?,
            #[cfg(all(test, feature = "server"))]
            Mind::Puppet => {}
        }
        // A pilot's character sits still, and needs no inputs.
        match ship {
            Some(ship) => client.predict::<Ship>(ship, space).map(|()| _ = client.untrack::<Character>(body))?,
            None => client.predict::<Character>(body, surroundings)?,
        }
        client.predict_all::<Bolt>(&())?;

        let confirmed = ship.and_then(|ship| Some((ship, client.get::<Ship>(ship)?.pose)));
        self.measure(confirmed.unwrap_or((body, character.pose())));
        self.played += tick_rate.interval();
        Ok(())
    }

    /// Boarding, docking and respawning change the body or its axes, and are no travel.
    fn measure(&mut self, (entity, pose): (NetId, Pose)) {
        let last = self.last_confirmed.replace((entity, pose));
        let last = last.filter(|&(other, last)| (other, last.parent) == (entity, pose.parent));
        self.distance_m += last.map_or(0.0, |(_, last)| last.position.distance(pose.position));
    }
}
