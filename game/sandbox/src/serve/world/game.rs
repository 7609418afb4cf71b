//! The sandbox as its host runs it.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use anyhow::Result;
use bevy_app::App;
use tradelane::{ClientId, Server};
use tradelane_bevy::NetServer;
use tradelane_host::{Commands, Format, Game, Job, Monitor, Snapshot, Start};
use tradelane_kit::NameTaken;
use tradelane_kit::glam::DVec3;
use tradelane_voxel::ServerWorld;

use super::offline_players::PLAYER;
use super::players::{Location, avatar_of};
use super::{Rules, admin, build, persistence};

/// The game's app, which it dereferences to.
pub struct Sandbox {
    app: App,
    /// The most chunks that have been loaded at once.
    pub peak_chunks: usize,
}

impl Sandbox {
    pub fn server(&self) -> &NetServer {
        self.world().resource()
    }

    fn land(&mut self) -> &mut ServerWorld {
        self.world_mut().resource_mut::<ServerWorld>().into_inner()
    }
}

impl Game for Sandbox {
    const FORMAT: Format = persistence::FORMAT;
    const ON_DEMAND: &'static [&'static str] = &persistence::ON_DEMAND;
    const CARRIED: &'static [&'static str] = &[PLAYER];
    type Settings = Rules;

    fn start(start: Start<Rules>) -> Result<Self> {
        Ok(Self { app: build(&start)?, peak_chunks: 0 })
    }

    fn server(&mut self) -> &mut Server {
        tradelane_host::bevy::server(&mut self.app)
    }

    fn frame(&mut self, now: Duration) -> Result<()> {
        tradelane_host::bevy::frame(&mut self.app, now)?;
        self.peak_chunks = self.peak_chunks.max(self.land().stats().loaded);
        for (at, cause) in self.land().take_load_errors() {
            tracing::error!("The chunk at {at} cannot be read, so nobody can go there: {cause}");
        }
        Ok(())
    }

    fn save(&mut self, snapshot: &mut Snapshot) {
        persistence::save(self.world_mut(), snapshot);
    }

    fn forget_saved(&mut self) {
        persistence::forget_saved(self.world_mut());
    }

    fn add_commands(commands: &mut Commands<Self>) -> Result<(), NameTaken> {
        admin::add_to(commands)
    }

    fn position(&self, player: ClientId) -> Option<DVec3> {
        Some(self.world().get::<Location>(avatar_of(self.world(), player)?)?.feet)
    }

    fn next_job(&mut self) -> Option<Job<Self>> {
        self.land().next_job().map(|job| Job::new(|| job.run(), |game: &mut Self, done| game.land().finish(done)))
    }

    fn measure(&mut self, monitor: &mut Monitor) {
        let stats = self.land().stats();
        monitor.set_gauge("sandbox_loaded_chunks", "Chunks that can be read and written.", stats.loaded as f64);
        monitor.set_gauge(
            "sandbox_unsaved_idle_chunks",
            "Changed chunks that are kept only until the next save.",
            stats.parked as f64,
        );
    }
}

impl Deref for Sandbox {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

impl DerefMut for Sandbox {
    fn deref_mut(&mut self) -> &mut App {
        &mut self.app
    }
}
