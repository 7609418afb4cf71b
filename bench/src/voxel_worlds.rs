//! The server's and the clients' voxel worlds, and their part of a workload's main loops.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use tradelane::{Client, ClientNotice, Server};
use tradelane_sim::{Delays, Guest};
use tradelane_voxel::{BlockTypes, ClientWorld, Done, Generator, ServerWorld, ViewConfig, WorldConfig};

/// The longest that a job is taken to need on another thread, queueing included.
const SLOWEST_JOB: Duration = Duration::from_millis(50);

pub(crate) struct VoxelWorlds {
    pub world: ServerWorld,
    /// Each guest's copy of the world.
    pub copies: Vec<ClientWorld>,
    jobs: Delays<Done>,
}

impl VoxelWorlds {
    pub fn new(
        server: &mut Server,
        (types, generator): (Arc<BlockTypes>, impl Generator),
        (players, view): (usize, ViewConfig),
        seed: u64,
    ) -> Result<Self> {
        let copies = (0..players).map(|_| ClientWorld::new(types.clone(), view)).collect();
        let defaults = WorldConfig::default();
        let config = WorldConfig { max_distance: defaults.max_distance.max(view.distance), ..defaults };
        let world = ServerWorld::new(server, types, generator, config)?;
        Ok(Self { world, copies, jobs: Delays::new(seed, Duration::ZERO..=SLOWEST_JOB) })
    }

    pub fn end_tick(&mut self, server: &mut Server) {
        let now = server.tick_rate().time_of(server.tick());
        std::iter::from_fn(|| self.jobs.pop(now)).for_each(|done| self.world.finish(done));
        self.world.update(server);
        std::iter::from_fn(|| self.world.next_job()).for_each(|job| self.jobs.push(now, job.run()));
    }

    /// Polls all of a client's notices.
    pub fn update_client(&mut self, guest: Guest, client: &mut Client) {
        let copy = &mut self.copies[guest.number()];
        std::iter::from_fn(|| client.poll()).for_each(|notice: ClientNotice| _ = copy.notice(&notice));
        copy.update(client).expect("both sides have the same types");
    }

    /// Fails unless each chunk that a client holds equals the server's, if the server still has that chunk.
    pub fn check(&self) -> Result<()> {
        for blocks in self.copies.iter().map(ClientWorld::blocks) {
            ensure!(blocks.revision() != Default::default(), "a client was sent no land");
            for at in blocks.chunks() {
                let truth = self.world.blocks().chunk(at);
                ensure!(truth.is_none() || truth == blocks.chunk(at), "a client has other blocks in the chunk at {at}");
            }
        }
        Ok(())
    }
}
