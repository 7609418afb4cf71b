use tradelane::Server;
use tradelane_host::{Format, Game, NoSettings, Result, Snapshot, Start};

struct Arena(Server, my_arena::referee::Referee);

impl Game for Arena {
    const FORMAT: Format = Format { game: "my-arena", migrations: &[] };
    type Settings = NoSettings;

    fn start(start: Start<NoSettings>) -> Result<Self> {
        let mut arena = Self(Server::new(my_arena::rules::protocol(), start.config)?, Default::default());
        arena.1.scores = start.records.get("scores", "")?.unwrap_or_default();
        Ok(arena)
    }
    fn server(&mut self) -> &mut Server {
        &mut self.0
    }
    fn tick(&mut self) -> Result<()> {
        self.1.tick(&mut self.0)
    }
    fn save(&mut self, snapshot: &mut Snapshot) {
        snapshot.put("scores", "", self.1.scores.clone());
    }
}

fn main() -> std::process::ExitCode {
    tradelane_host::run::<Arena>()
}
