//! The command line of a dedicated server. A game with commands of its own puts these arguments in its own parser.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::{Args, CommandFactory, FromArgMatches, Parser};
use tradelane_kit::ChatLine;
use tradelane_record::Replay;
use tradelane_store::{Reader, Records};

use super::backup::{BackupSummary, backup};
use super::control::Channel;
use super::dedicated::Dedicated;
use super::folder::read_world;
use super::game::Game;
use super::playback::Playback;
use super::runner::{Runner, Subject};
use super::settings::{Flags, Settings};
use crate::client::exit_code;
use crate::output::Output;
use crate::parse;
use crate::recording::Opening;

/// The arguments of `serve`.
#[derive(Args)]
#[non_exhaustive]
pub struct ServeArgs<S: Args> {
    /// The folder for the world's save, key and config.toml, which is made if need be [default: save nothing]
    #[arg(long, value_name = "DIR")]
    pub world: Option<PathBuf>,
    /// The settings, which environment variables and flags override [default: config.toml in the world's folder]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Stop after this long, such as 30s or 5m [default: at Ctrl-C]
    #[arg(long = "for", value_name = "TIME", value_parser = parse::duration)]
    pub duration: Option<Duration>,
    /// Write all that the server is fed to a new file, for `replay`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Leave out the status: a table of players on a terminal, or else a line each minute
    #[arg(long)]
    pub quiet: bool,
    /// End with the figures as one line of JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    flags: Flags<S>,
}

impl<S: Args> ServeArgs<S> {
    /// The settings of the file, the environment and these flags, each over the one before.
    pub fn settings<G: Game<Settings = S>>(&self) -> Result<Settings<S>> {
        Settings::load(G::FORMAT.game, self.world.as_deref(), self.config.as_deref(), &self.flags)
    }
}

/// The arguments of `backup`.
#[derive(Args)]
pub struct BackupArgs {
    /// The world's folder
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// A new folder for the copy
    target: PathBuf,
    /// End with the figures as one line of JSON
    #[arg(long)]
    json: bool,
}

impl BackupArgs {
    /// Makes the [`backup`], and prints what it did.
    pub fn run(&self) -> Result<()> {
        let outcome = backup(&self.world, &self.target);
        match &outcome {
            Ok(summary) => Output::default().finish(summary, self.json),
            Err(_) if self.json => Output::default().line(serde_json::json!(BackupSummary::default())),
            Err(_) => {}
        }
        outcome.map(drop)
    }
}

/// What `check` reads.
#[derive(Args)]
#[group(id = "checked", required = !cfg!(feature = "fleet"), multiple = false)]
pub struct CheckArgs {
    /// The world's folder
    #[arg(value_name = "DIR")]
    world: Option<PathBuf>,
    /// Check every world in this database instead, as of one moment. Their servers may be running [default without DIR: the variable that `serve` reads]
    #[cfg(feature = "fleet")]
    #[arg(long, value_name = "URL")]
    database: Option<super::settings::DatabaseUrl>,
}

impl CheckArgs {
    /// The records of each world, migrated, with words that say which it is.
    pub fn read<G: Game>(&self) -> Result<Vec<(String, Records)>> {
        #[cfg(feature = "fleet")]
        if self.world.is_none() {
            let url = super::settings::DatabaseUrl::of_flag_or_variable(&self.database, G::FORMAT.game)
                .context("no world's folder is named")?;
            let worlds = super::database::read_worlds::<G>(&url.0)?.into_iter();
            return Ok(worlds
                .map(|(name, records)| (format!("the world {}", tradelane::Printable(&name)), records))
                .collect());
        }
        self.world
            .iter()
            .map(|folder| Ok((format!("the save in {}", folder.display()), read_world(folder, &G::FORMAT)?)))
            .collect()
    }
}

/// The arguments of `console`.
#[derive(Args)]
pub struct ConsoleArgs {
    /// The world's folder
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// The command, such as `op NAME` or `help` [default: each line of standard input]
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

impl ConsoleArgs {
    /// Runs the command on the world's server, and prints its reply. Fails if a command does.
    pub fn run(&self) -> Result<()> {
        let connect = || {
            let server = Channel::to_server_of(&self.world)?;
            server.with_context(|| format!("no server with a control socket is running on {}", self.world.display()))
        };
        let output = Output::default();
        let run = |line: &str| {
            let reply = connect()?.run_command(line.trim())?;
            let (is_ok, line) = (reply.is_ok(), ChatLine::from(reply));
            if is_ok && !line.text.is_empty() {
                output.line(&line);
            }
            anyhow::Ok(is_ok.then_some(()).ok_or_else(|| anyhow!("{line}")))
        };
        if !self.command.is_empty() {
            return run(&self.command.join(" "))?;
        }
        connect()?;
        let mut failed = 0;
        for line in std::io::stdin().lines() {
            let line = line.context("cannot read standard input")?;
            let line = line.trim_start_matches('\u{feff}').trim();
            if !line.is_empty()
                && let Err(error) = run(line)?
            {
                output.line(error);
                failed += 1;
            }
        }
        anyhow::ensure!(failed == 0, "{failed} of the commands failed");
        Ok(())
    }
}

#[derive(Parser)]
enum Command<S: Args> {
    /// Host a game
    Serve(Box<ServeArgs<S>>),
    /// Run a console command on a world's running server
    Console(ConsoleArgs),
    /// Copy a world's folder, whether or not its server is running
    Backup(BackupArgs),
    /// Read the whole save of a world that is not running. Fails unless it is whole
    Check(CheckArgs),
    /// Copy a world's folder into a database
    #[cfg(feature = "fleet")]
    Import(super::ImportArgs),
    /// List a database's worlds, and their servers
    #[cfg(feature = "fleet")]
    Worlds(super::WorldsArgs),
    /// Run a recording again. Fails unless every step comes out as it did
    Replay {
        /// What --record wrote
        file: PathBuf,
    },
}

/// Runs a game's dedicated server with this process's arguments: `serve`, `console`, `backup`, `check` or `replay`.
pub fn run<G: Game>() -> ExitCode {
    let parser = Command::<G::Settings>::command()
        .name(G::FORMAT.game)
        .about(format!("The dedicated server of {}", G::FORMAT.game));
    let command = Command::from_arg_matches(&parser.get_matches()).unwrap_or_else(|error| error.exit());
    exit_code(match command {
        Command::Serve(args) => args.settings::<G>().and_then(|settings| {
            let mut server = Dedicated::<G>::start(&args, &settings)?;
            let outcome = server.run();
            server.finish(());
            outcome
        }),
        Command::Console(args) => args.run(),
        Command::Backup(args) => args.run(),
        Command::Check(args) => check::<G>(&args),
        #[cfg(feature = "fleet")]
        Command::Import(args) => args.run::<G>(),
        #[cfg(feature = "fleet")]
        Command::Worlds(args) => args.run::<G>(),
        Command::Replay { file } => replay::<G>(&file).with_context(|| format!("cannot replay {}", file.display())),
    })
}

fn check<G: Game>(args: &CheckArgs) -> Result<()> {
    let settings =
        args.world.as_deref().map_or(Ok(Settings::default()), |world| Settings::of_world(G::FORMAT.game, world))?;
    let mut count = 0;
    for (place, records) in args.read::<G>()? {
        Runner::<G>::start(settings.setup(), &records, Reader::of(records.clone()), None)
            .with_context(|| format!("cannot start {place}"))?;
        count += records.0.len();
    }
    Output::default().line(format_args!("The save is whole, with {count} records"));
    Ok(())
}

fn replay<G: Game>(file: &Path) -> Result<()> {
    let (mut replay, Opening { subject: Subject::Host(origin), .. }) = Replay::open(File::open(file)?, G::FORMAT.game)?;
    let (mut playback, output) = (Playback::<G>::start(origin)?, Output::default());
    while let Some(lines) = playback.step(&mut replay)? {
        lines.iter().for_each(|line| output.line(format_args!("{:9.3} s  {line}", playback.now.as_secs_f64())));
        replay.check(playback.game.server().digest())?;
    }
    output.line(format_args!("All {} steps came out as they did", replay.stats().steps));
    Ok(())
}
