//! The dedicated server of dots.

use tradelane::Server;
use tradelane_dots::{Referee, protocol};
use tradelane_host::{Format, Game, NoSettings, Result, Start};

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
}

fn main() -> std::process::ExitCode {
    tradelane_host::run::<Dots>()
}
