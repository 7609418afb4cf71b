//! The server, dedicated or within a player's process.

mod first_origin;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod listen;
mod own_bots;
mod world;

use anyhow::{Context, Result, ensure};
pub use first_origin::FirstOrigin;
pub use listen::{Guests, Hosting, ListenServer};
use own_bots::OwnBots;
use tradelane_host::{Dedicated, Output};
use world::Audit;
pub use world::{Rules, Sandbox};

use crate::cli::{CheckArgs, ServeArgs};

pub fn run(ServeArgs { bots, play, host: args }: &ServeArgs) -> Result<()> {
    let settings = args.settings::<Sandbox>()?;
    let max_players = settings.host.max_players;
    ensure!(*bots <= max_players, "--bots {bots} is more than --max-players {max_players}: raise that");
    let mut server = Dedicated::<Sandbox>::start(args, &settings)?;
    let bots = OwnBots::start(&server.endpoint, (*bots, *play), args.world.as_deref())?;
    let outcome = server.run();
    bots.wait()?;
    let own_figures = serde_json::json!({ "peak_chunks": server.host.game.peak_chunks });
    server.finish(own_figures);
    outcome
}

pub fn check(args: &CheckArgs) -> Result<()> {
    let add = |sum: Option<Audit>, (place, records)| {
        let audit = Audit::of_save(&records).with_context(|| format!("cannot use {place}"))?;
        anyhow::Ok(Some(sum.into_iter().fold(audit, |audit, sum| sum.plus(audit))))
    };
    let audit = args
        .worlds
        .read::<Sandbox>()
        .and_then(|worlds| worlds.into_iter().try_fold(None, add)?.context("there is no world"));
    match &audit {
        Ok(audit) => Output::default().finish(audit, args.json),
        Err(_) if args.json => Output::default().line(serde_json::json!(Audit::default())),
        Err(_) => {}
    }
    ensure!(audit?.ok, "the items do not add up");
    Ok(())
}
