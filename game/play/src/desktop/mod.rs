//! What the game has on a desktop: a command line, files, and worlds of its own. `browser` has the same public names.

mod cli;
pub mod forms;
mod window;
mod worlds;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bevy::prelude::*;
use clap::Parser;
use cli::Cli;
use directories::ProjectDirs;
use tradelane_sandbox::{Profile, Stop};

use crate::game::GameState;
use crate::settings::SettingsFile;
use crate::timing::Timing;

pub fn run() -> Result<()> {
    let cli = Cli::parse();
    let usual_folder = || Some(ProjectDirs::from("", "", "Tradelane")?.data_dir().to_owned());
    let profile =
        Profile(cli.profile.clone().or_else(usual_folder).context("there is no home folder: give --profile DIR")?);
    let mut app = window::open(cli.size)?;
    let (file, mut settings) = SettingsFile::open(&profile);
    settings.view_distance = cli.view.map_or(settings.view_distance, |view| view.chunks());
    settings.name = cli.name.clone().unwrap_or(settings.name);
    if settings.name.is_empty() {
        settings.name = format!("Pilot{}", std::process::id() % 10_000);
    }
    let mut game_state = GameState::new(profile, cli.link, cli.record.clone());
    if let Some(destination) = cli.destination(&game_state.profile) {
        game_state.start(settings.name.clone(), destination, &settings);
    }
    app.insert_resource(file).insert_resource(settings).insert_resource(game_state);
    app.add_plugins(crate::game_plugins);

    let stop = Stop::on_signal_or_after(cli.duration)?;
    let heed_stop = move |mut exit: MessageWriter<AppExit>| _ = stop.is_due().then(|| exit.write(AppExit::Success));
    let finish = move |mut game_state: ResMut<GameState>, timing: Res<Timing>| {
        // This waits for a hosted world to be saved.
        game_state.game = None;
        if cli.json {
            println!("{}", timing.figures());
        }
    };
    app.add_systems(Update, heed_stop);
    app.add_systems(Last, finish.run_if(on_message::<AppExit>).after(bevy::window::ExitSystems));
    ensure!(app.run().is_success(), "the window or the renderer failed");
    Ok(())
}

pub fn read_text(path: &Path) -> io::Result<String> {
    std::fs::read_to_string(path)
}

/// The file is replaced whole or not at all.
pub fn write_text(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
