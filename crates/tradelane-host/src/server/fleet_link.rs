//! What passes between a running game and its fleet's database, besides saves.

use std::sync::mpsc::{Receiver, Sender, channel};

use anyhow::{Result, anyhow, ensure};
use tradelane::Referral;
use tradelane_fleet::{Claim, Claimed, Claims, Lease, News, Standing};
use tradelane_monitor::Monitor;
use tradelane_web::WebConfig;

use super::game::Game;
use super::runner::Runner;

/// A world's lease, and the thread that makes its claims. Dropping it gives up the lease.
pub(super) struct FleetLink {
    lease: Lease,
    max_players: u32,
    claims: Sender<Claim>,
    answers: Receiver<News>,
}

impl FleetLink {
    pub fn start(lease: Lease, mut claimer: Claims, max_players: u16) -> Result<Self> {
        let ((claims, queue), (answered, answers)) = (channel::<Claim>(), channel());
        let mut answer = move |claim: Claim| {
            let outcome =
                claimer.claim(&claim).inspect_err(|cause| tracing::warn!("{} cannot join: {cause}", claim.name));
            answered.send(News::Answer(claim, outcome.unwrap_or(Claimed::Failed))).ok()
        };
        std::thread::Builder::new().name("claims".into()).spawn(move || _ = queue.iter().try_for_each(&mut answer))?;
        Ok(Self { lease, max_players: max_players.into(), claims, answers })
    }

    /// Says in the directory where players and browsers join.
    pub fn list_as(&self, address: String, url: Option<String>) -> Result<()> {
        for text in url.iter().chain([&address]) {
            ensure!(
                text.len() <= Referral::MAX_TEXT_BYTES,
                "{text} is over {} bytes, so no player could be sent there",
                Referral::MAX_TEXT_BYTES
            );
        }
        self.lease.on_frame(|listing| (listing.address, listing.url) = (Some(address), url));
        Ok(())
    }

    /// Call this before and after each frame. Fails once the world is another server's.
    pub fn exchange<G: Game>(&mut self, game: &mut Runner<G>, is_saving: bool, web: Option<&WebConfig>) -> Result<()> {
        let players = game.server().players().len() as u32;
        self.lease.on_frame(|listing| (listing.players, listing.max_players) = (players, self.max_players));
        for news in self.lease.take_news() {
            if let (News::Directory(Some(worlds)), Some(web)) = (&news, web) {
                web.siblings.set(worlds.values().filter_map(|world| world.url.as_ref()?.parse().ok()).collect());
            }
            game.hear(news);
        }
        game.take_claims()
            .into_iter()
            .try_for_each(|claim| self.claims.send(claim))
            .map_err(|_| anyhow!("the thread that claims players has panicked"))?;
        // An answer goes into the save, and so would wait for a commit.
        if !is_saving {
            self.answers.try_iter().for_each(|answer| game.hear(answer));
        }
        if let Standing::Lost(cause) = self.lease.standing() { Err(anyhow!(cause)) } else { Ok(()) }
    }

    pub fn measure(&self, monitor: &mut Monitor) {
        let help = "1 while the database renews the lease on the world, and 0 while the server takes no players for want of that.";
        monitor.set_gauge("tradelane_lease_held", help, u8::from(self.lease.standing() == Standing::Held).into());
    }
}
