//! The window, rendering, menus and sound of Tradelane's reference game. The game itself is `tradelane-sandbox`.

mod art;
mod bindings;
mod cli;
mod game;
mod input;
mod settings;
mod sound;
mod timing;
mod ui;
mod view;
mod window;
mod worlds;

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use bevy::prelude::*;
use clap::Parser;
use cli::Cli;
use directories::ProjectDirs;
use game::GameState;
use settings::SettingsFile;
use timing::Timing;
use tradelane_sandbox::{Profile, Stop};

fn main() -> ExitCode {
    let outcome = run(Cli::parse());
    outcome
        .as_ref()
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(cli: Cli) -> Result<()> {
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
    app.add_plugins((game::plugin, input::plugin, view::plugin, ui::plugin, sound::plugin, timing::plugin));

    let stop = Stop::on_signal_or_after(cli.duration)?;
    let heed_stop = move |mut exit: MessageWriter<AppExit>| _ = stop.is_due().then(|| exit.write(AppExit::Success));
    let finish = move |mut game_state: ResMut<GameState>, timing: Res<Timing>| {
        // This waits for a hosted world to be saved.
        game_state.game = None;
        if cli.json {
            println!("{}", timing.figures());
        }
    };
    app.add_systems(Update, (heed_stop, settings::keep));
    app.add_systems(Last, finish.run_if(on_message::<AppExit>).after(bevy::window::ExitSystems));
    ensure!(app.run().is_success(), "the window or the renderer failed");
    Ok(())
}
