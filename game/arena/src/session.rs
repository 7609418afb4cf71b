//! A person's client, on the real clock, from joining to leaving.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use tradelane::{Client, ClientConfig, Status, Transport};
use tradelane_arena::pilot::{Intent, Pilot};
use tradelane_arena::state::{Tracer, protocol};

const WAIT: Duration = Duration::from_millis(5);

pub struct Session {
    pub client: Client,
    pilot: Pilot,
    start: Instant,
}

impl Session {
    /// Waits until the server has admitted or refused the player.
    pub fn join(name: &str, transport: impl Transport) -> Result<Self> {
        let client = Client::new(protocol(), ClientConfig::named(name), transport)?;
        let mut session = Self { client, pilot: Pilot::default(), start: Instant::now() };
        loop {
            match session.client.status() {
                Status::Joining => session.wait(),
                Status::Refused(refusal) => return Err(refusal.clone().into()),
                _ => return Ok(session),
            }
        }
    }

    pub fn frame(&mut self, intent: Intent) -> Result<Vec<Tracer>> {
        self.pilot.frame(&mut self.client, self.start.elapsed(), intent)
    }

    /// Says goodbye, so that the server need not wait for a timeout. Fails if the game had ended already.
    pub fn leave(mut self) -> Result<()> {
        if let Status::Disconnected(reason) = self.client.status() {
            return Err(reason.clone().into());
        }
        self.client.disconnect();
        while !self.client.is_drained() {
            self.wait();
        }
        Ok(())
    }

    fn wait(&mut self) {
        sleep(WAIT);
        self.client.receive(self.start.elapsed());
        self.client.send();
    }
}
