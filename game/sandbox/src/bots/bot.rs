//! One bot's main loop, which is all that any client needs.

use std::time::Duration;

use anyhow::Result;
use tradelane::{Client, ClientNotice, Time};
use tradelane_kit::glam::DVec3;
use tradelane_kit::{Character, Gait, Surroundings};

use super::walker::Walker;
use crate::rules;

pub struct Bot {
    pub client: Client,
    walker: Walker,
    surroundings: Surroundings,
    last_confirmed: Option<DVec3>,
    /// The length of the path that the server has confirmed.
    pub distance_m: f64,
    pub played: Duration,
}

impl Bot {
    pub fn new(client: Client, seed: u64) -> Self {
        let surroundings = rules::surroundings(Gait::default());
        Self {
            client,
            walker: Walker::new(seed),
            surroundings,
            last_confirmed: None,
            distance_m: 0.0,
            played: Duration::ZERO,
        }
    }

    pub fn frame(&mut self, now: Time) -> Result<()> {
        let client = &mut self.client;
        client.receive(now);
        while let Some(notice) = client.poll() {
            if let ClientNotice::Joined(_) | ClientNotice::SettingsChanged = notice {
                self.surroundings.gait = client.settings().copied().unwrap_or_default();
            }
        }
        while client.next_tick().is_some() {
            let (Some(body), Some(tick_rate)) = (client.owned::<Character>(), client.tick_rate()) else { continue };
            let confirmed = client.get::<Character>(body).unwrap_or_default().position;
            self.distance_m += self.last_confirmed.replace(confirmed).map_or(0.0, |last| last.distance(confirmed));
            self.played += tick_rate.interval();
            client.set_input(body, &self.walker.input(confirmed, tick_rate.interval()))?;
            client.predict::<Character>(body, &self.surroundings)?;
        }
        client.send();
        Ok(())
    }
}
