//! The dedicated server of dots.

use tradelane::Server;
use tradelane_dots::{Referee, protocol};
use tradelane_host::{Commands, Format, Game, NoSettings, Result, Start};
use tradelane_kit::{NameTaken, Permission};

/// Sends a player to another world
#[derive(clap::Parser)]
#[command(name = "send")]
struct SendPlayer {
    player: String,
    world: String,
}

struct Dots(Server, Referee);

impl Game for Dots {
    const FORMAT: Format = Format { game: "dots", migrations: &[] };
    type Settings = NoSettings;

    fn start(start: Start<NoSettings>) -> Result<Self> {
        Ok(Self(Server::new(protocol(), start.config)?, Referee::default()))
    }

    fn server(&mut self) -> &mut Server {
        &mut self.0
    }

    fn tick(&mut self) -> Result<()> {
        self.1.tick(&mut self.0)
    }

    fn add_commands(commands: &mut Commands<Self>) -> Result<(), NameTaken> {
        commands.add(Permission("send"), |dots, _, SendPlayer { player, world }| {
            let client = dots.player_named(&player)?;
            dots.host.hand_over(&mut dots.game.0, client, &world).map_err(|cause| cause.to_string())?;
            Ok(format!("{player} goes to {world}"))
        })
    }
}

fn main() -> std::process::ExitCode {
    tradelane_host::run::<Dots>()
}
