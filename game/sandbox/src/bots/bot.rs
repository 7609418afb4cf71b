//! One bot's main loop, which is all that any client needs.

use std::time::Duration;

use anyhow::Result;
use tradelane::{Client, ClientNotice, NetId, Pose, Posed, Time};
use tradelane_kit::{Bolt, Character, Gait, Handling, Ship, Space, Surroundings};
use tradelane_voxel::{ClientWorld, ViewConfig};

use super::builder::Builder;
use super::flier::Flier;
use super::walker::Walker;
use crate::cli::{PlayArgs, Script};
use crate::rules::blocks::KINDS;
use crate::rules::map;

pub enum Mind {
    Walker(Walker),
    Flier(Flier),
    Builder(Builder),
    /// The test has the controls.
    #[cfg(all(test, feature = "server"))]
    Puppet,
}

pub struct Bot {
    pub client: Client,
    pub world: ClientWorld,
    pub mind: Mind,
    surroundings: Surroundings,
    space: Space,
    last_confirmed: Option<(NetId, Pose)>,
    /// The length of the path that the server has confirmed.
    pub distance_m: f64,
    pub played: Duration,
}

impl Bot {
    pub fn new(client: Client, PlayArgs { script, view }: PlayArgs, seed: u64) -> Self {
        let mind = match script {
            Script::Walk => Mind::Walker(Walker::new(seed)),
            Script::Fly => Mind::Flier(Flier::new(seed)),
            Script::Build => Mind::Builder(Builder::new(seed)),
        };
        let config = ViewConfig { distance: view, has_light: false, ..Default::default() };
        let world = ClientWorld::new(KINDS.types.clone(), config);
        let surroundings = map::surroundings(world.blocks(), Gait::default());
        let space = map::space(world.blocks(), Handling::default());
        Self { client, world, mind, surroundings, space, last_confirmed: None, distance_m: 0.0, played: Duration::ZERO }
    }

    pub fn frame(&mut self, now: Time) -> Result<()> {
        self.client.receive(now);
        while let Some(notice) = self.client.poll() {
            self.world.notice(&notice);
            match (notice, &mut self.mind) {
                (ClientNotice::Joined(_) | ClientNotice::SettingsChanged, _) => {
                    self.surroundings.gait = self.client.settings().copied().unwrap_or_default();
                    self.space.handling = self.client.settings().copied().unwrap_or_default();
                }
                (ClientNotice::Verdict(verdict), Mind::Builder(builder)) => builder.on_verdict(&verdict),
                _ => {}
            }
        }
        // The server disconnects a client that cannot follow its world, with this error as the reason.
        self.world.update(&mut self.client).ok();
        while self.client.next_tick().is_some() {
            self.tick()?;
        }
        self.client.send();
        Ok(())
    }

    fn tick(&mut self) -> Result<()> {
        let Self { client, world, mind, surroundings, space, .. } = self;
        let (Some(body), Some(tick_rate)) = (client.owned::<Character>(), client.tick_rate()) else { return Ok(()) };
        let (character, ship) = (client.get::<Character>(body).unwrap_or_default(), client.owned::<Ship>());
        match mind {
            Mind::Walker(walker) => client.set_input(body, &walker.input(character.position, tick_rate.interval()))?,
            Mind::Flier(flier) => flier.tick(client, body, space)?,
            Mind::Builder(builder) => builder.tick(client, body, world)?,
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
