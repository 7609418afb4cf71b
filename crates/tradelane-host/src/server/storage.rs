//! Where a running world is kept: in a folder, or in a database.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use tradelane_quic::ServerKey;
use tradelane_store::{Reader, Records};

use super::control::ControlSocket;
use super::folder::{self, OpenWorld};
use super::folder_store::FolderState;
use super::game::Game;
use super::requests::Holds;
use super::runner::Runner;
use super::saver::Saver;
use super::settings::Settings;
use crate::recording::Sink;

/// A world's save, while its server has it open. The socket goes before the save is closed, as the next server makes its own.
pub(super) struct Storage {
    pub control: Option<ControlSocket>,
    pub saver: Saver,
    /// The world's folder. One in a database needs none.
    pub path: Option<PathBuf>,
    pub state: Arc<FolderState>,
    pub holds: Holds,
    /// Its lease is given up after the save is closed.
    #[cfg(feature = "fleet")]
    pub fleet: Option<super::fleet_link::FleetLink>,
}

impl Storage {
    fn new<G>(
        OpenWorld { game, key, saver, state }: OpenWorld<G>,
        folder: Option<&Path>,
    ) -> (Runner<G>, ServerKey, Self) {
        let (control, path, holds) = (None, folder.map(PathBuf::from), Holds::default());
        let storage = Self {
            control,
            saver,
            path,
            state,
            holds,
            #[cfg(feature = "fleet")]
            fleet: None,
        };
        (game, key, storage)
    }

    /// Starts a game from its database or its folder, if it has either.
    pub fn open<G: Game>(
        settings: &Settings<G::Settings>,
        folder: Option<&Path>,
        recording: Option<Sink>,
    ) -> Result<(Runner<G>, ServerKey, Option<Self>)> {
        #[cfg(feature = "fleet")]
        if let Some(world) = settings.host.fleet.world()? {
            let (opened, fleet) = super::database::open(world, folder, settings, recording)?;
            let (game, key, storage) = Self::new(opened, folder);
            return Ok((game, key, Some(Self { fleet: Some(fleet), ..storage })));
        }
        let Some(path) = folder else {
            let game = Runner::start(settings.setup(), &Records::default(), Reader::of(Records::default()), recording);
            tracing::warn!("Nothing will be saved: --world DIR keeps a world");
            return Ok((game.context("cannot start the world")?, ServerKey::generate()?, None));
        };
        let (game, key, storage) = Self::new(folder::open(path, settings, recording)?, folder);
        Ok((game, key, Some(storage)))
    }
}
