//! Bots: clients with no Bevy world, played by a script.

mod bot;
mod builder;
mod dealer;
mod flier;
mod hands;
mod jumps;
mod miner;
mod summary;
mod trader;
mod walker;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
#[cfg(all(test, feature = "server"))]
pub use bot::Behaviour;
pub use bot::Bot;
pub use summary::Summary;
use tradelane::{Refusal, Status};
use tradelane_host::recording::{self, Sink};
use tradelane_host::{Output, Stop, player_key};
use tradelane_kit::PlayerKey;
use tradelane_quic::{Fingerprint, KnownServers, PolledQuicClient, Redirectable, SeenKey, Trust};

use crate::cli::{BotsArgs, PlayArgs};

/// A few frames to each tick, so that inputs are not held up by the bots' own loop.
const FRAME: Duration = Duration::from_millis(4);
/// A large group has longer frames, as most frames would have nothing to do. The limit is little more than one frame
/// for each packet sent.
const FRAME_PER_BOT: Duration = Duration::from_micros(250);
const LONGEST_FRAME_IN_SENDS: f64 = 0.85;

/// Bots on real sockets and the real clock.
pub struct BotGroup {
    bots: Vec<Bot>,
    /// The server key that each bot's first connection saw.
    seen_keys: Vec<Arc<OnceLock<SeenKey>>>,
    started: Instant,
    frame: Duration,
}

fn key_of(number: u16, profile: Option<&Path>) -> Result<PlayerKey> {
    profile.map_or_else(|| Ok(PlayerKey::generate()?), |folder| player_key(&folder.join(format!("bot-{number}.key"))))
}

impl BotGroup {
    pub fn connect(
        addresses: &[SocketAddr],
        trust: Trust,
        (count, play): (u16, PlayArgs),
        profile: Option<&Path>,
        mut recording: Option<Sink>,
    ) -> Result<Self> {
        let seen_keys: Vec<Arc<OnceLock<SeenKey>>> = (0..count).map(|_| Arc::default()).collect();
        let start = |(number, seen): (u16, Arc<OnceLock<SeenKey>>)| -> Result<Bot> {
            let key = key_of(number, profile)?;
            // The server binds a name to the first key that uses it, so each key gets its own name.
            let name = format!("bot-{:.8}", key.identity().0);
            let addresses = addresses.to_vec();
            let dial = move || {
                let (addresses, seen) = (addresses.clone(), seen.clone());
                let first = move || {
                    // A bot that reconnects accepts only the server key that it saw before.
                    let trust = seen.get().and_then(SeenKey::get).map_or(trust, Trust::Key);
                    PolledQuicClient::connect_to_any(&addresses, trust)
                        .inspect(|transport| _ = seen.set(transport.seen_key()))
                };
                Ok(Redirectable::new(first, PolledQuicClient::connect_to_any))
            };
            Bot::new(key.login_as(&name), dial, (play, number.into()), recording.take())
                .with_context(|| format!("cannot start bot {number}"))
        };
        let bots = (1..).zip(seen_keys.clone()).map(start).collect::<Result<_>>()?;
        let longest_frame = Duration::from_secs_f64(LONGEST_FRAME_IN_SENDS / f64::from(play.send_rate.get().max(30)));
        let frame = (FRAME_PER_BOT * count.into()).clamp(FRAME, longest_frame);
        Ok(Self { bots, seen_keys, started: Instant::now(), frame })
    }

    fn seen_key(&self) -> Option<Fingerprint> {
        self.seen_keys.iter().find_map(|seen| seen.get()?.get())
    }

    /// Plays until `stop`, or until no bot is left.
    pub fn play(&mut self, stop: &Stop, mut after_frame: impl FnMut(&Self) -> Result<()>) -> Result<()> {
        let is_over = |bot: &Bot| bot.client.is_drained() && !bot.rejoin.is_trying();
        let mut was_over = false;
        // A lost connection shows in one frame and the reconnect starts in the next, so the bots must be done for two
        // frames.
        while !(stop.is_due() || std::mem::replace(&mut was_over, self.bots.iter().all(is_over)) && was_over) {
            let began = Instant::now();
            self.bots.iter_mut().try_for_each(|bot| bot.frame(self.started.elapsed().into()))?;
            std::thread::sleep(self.frame.saturating_sub(began.elapsed()));
            after_frame(self)?;
        }
        Ok(())
    }

    fn leave(mut self) -> Result<()> {
        self.bots.iter_mut().for_each(Bot::leave);
        self.play(&Stop::default(), |_| Ok(()))
    }

    /// How many bots are out of the game for each reason.
    fn offline_reasons(&self) -> BTreeMap<String, usize> {
        let mut offline_reasons = BTreeMap::new();
        for bot in &self.bots {
            let reason = match bot.client.status() {
                Status::Joined(_) => continue,
                Status::Joining => "not in yet, with no answer or a slow one from the server".into(),
                Status::Refused(refusal) => refusal.to_string(),
                Status::Disconnected(reason) => reason.to_string(),
            };
            *offline_reasons.entry(reason).or_default() += 1;
        }
        offline_reasons
    }
}

pub fn run(args: &BotsArgs) -> Result<()> {
    let (mut console, addresses) = (Output::default(), args.address.resolve_all()?);
    let known = args.profile.as_ref().map(|folder| KnownServers(folder.join("known_servers")));
    let trust = known.as_ref().map_or(Ok(args.address.trust()), |known| known.trust(&args.address))?;
    let stop = Stop::on_signal_or_after(args.duration)?;
    console.line(format_args!("Joining {}", args.address.host_and_port()));
    let recording = args.record.as_deref().map(recording::create).transpose()?;
    let mut group = BotGroup::connect(&addresses, trust, (args.count, args.play), args.profile.as_deref(), recording)?;

    let mut is_key_new = true;
    group.play(&stop, |group| {
        if let Some(key) = group.seen_key().filter(|_| std::mem::take(&mut is_key_new)) {
            match (&known, trust) {
                (Some(known), _) => known.pin(&args.address, key)?,
                (None, Trust::AnyKey) => {
                    console.line(format_args!(
                        "The server was not verified. To insist on this one, join {}#{key}",
                        args.address
                    ));
                }
                (None, _) => {}
            }
        }
        console.refresh(|| Summary::of(&group.bots).to_string());
        Ok(())
    })?;

    let summary = Summary::of(&group.bots);
    for (trouble, count) in group.offline_reasons() {
        console.line(format_args!("{count} of {}: {trouble}", args.count));
    }
    let has_wrong_key = |bot: &Bot| matches!(bot.client.status(), Status::Refused(Refusal::WrongServerKey { .. }));
    if let Some(KnownServers(path)) =
        known.filter(|_| args.address.trust() != trust && group.bots.iter().any(has_wrong_key))
    {
        console.line(format_args!(
            "That key was pinned in {}. If its host has a new one, join HOST:PORT#KEY once",
            path.display()
        ));
    }
    group.leave()?;
    console.finish(&summary, args.json);
    if summary.joined < args.count.into() {
        bail!("only {} of {} bots joined", summary.joined, args.count);
    }
    Ok(())
}
