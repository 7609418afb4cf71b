//! Bots: clients with no Bevy world, played by a script.

mod bot;
mod builder;
mod flier;
mod walker;

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use tradelane::{Client, ClientConfig, Status};
use tradelane_quic::{QuicTransport, SeenKey, Trust};

pub use bot::{Bot, Mind};
use builder::Builder;
use flier::Flier;

use crate::cli::{BotsArgs, PlayArgs};
use crate::console::Console;
use crate::rules;
use crate::stop::Stop;

/// A few frames to each tick, so that inputs are not held up by the bots' own loop.
const FRAME: Duration = Duration::from_millis(4);

#[derive(Serialize)]
pub struct Summary {
    pub joined: usize,
    pub connected: usize,
    /// For each bot.
    pub corrections_per_min: f64,
    pub inputs_on_time: f64,
    pub distance_m: f64,
    /// The share of the chunks in their views that they hold.
    pub land_held: f64,
    /// These are over all bots.
    pub digs: u64,
    pub placements: u64,
    pub lane_trips: u64,
    pub dockings: u64,
    pub shots: u64,
}

impl Summary {
    pub fn of(bots: &[Bot]) -> Self {
        let ratio = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        let total = |figure: fn(&Bot) -> f64| bots.iter().map(figure).sum::<f64>();
        let count = |test: fn(&Status) -> bool| bots.iter().filter(|bot| test(bot.client.status())).count();
        let joined = count(|status| matches!(status, Status::Joined(_) | Status::Disconnected(_)));
        let fliers = bots.iter().filter_map(|bot| if let Mind::Flier(flier) = &bot.mind { Some(flier) } else { None });
        let flown = |figure: fn(&Flier) -> u64| fliers.clone().map(figure).sum();
        let builders = bots.iter().filter_map(|bot| if let Mind::Builder(one) = &bot.mind { Some(one) } else { None });
        let built = |figure: fn(&Builder) -> u64| builders.clone().map(figure).sum();
        Self {
            joined,
            connected: count(|status| matches!(status, Status::Joined(_))),
            corrections_per_min: ratio(
                total(|bot| bot.client.prediction().corrections as f64),
                total(|bot| bot.played.as_secs_f64() / 60.0),
            ),
            inputs_on_time: ratio(
                total(|bot| bot.client.prediction().inputs_on_time as f64),
                total(|bot| bot.client.prediction().inputs_due as f64),
            ),
            distance_m: ratio(total(|bot| bot.distance_m), joined as f64),
            land_held: ratio(total(|bot| bot.world.progress().share().into()), joined as f64),
            digs: built(|builder| builder.digs),
            placements: built(|builder| builder.placements),
            lane_trips: flown(|flier| flier.lane_trips),
            dockings: flown(|flier| flier.dockings),
            shots: flown(|flier| flier.shots),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { joined, connected, corrections_per_min, inputs_on_time, distance_m, land_held, .. } = self;
        let Self { digs, placements, lane_trips, dockings, shots, .. } = self;
        write!(f, "{joined} joined, {connected} connected, {:.0}% of their land loaded, ", land_held * 100.0)?;
        write!(f, "{corrections_per_min:.1} corrections a minute, ")?;
        write!(f, "{:.1}% of inputs on time, {distance_m:.0} m travelled each", inputs_on_time * 100.0)?;
        if digs + placements > 0 {
            write!(f, "; digs {digs}, placements {placements}")?;
        }
        if lane_trips + dockings + shots > 0 {
            write!(f, "; lane trips {lane_trips}, dockings {dockings}, shots {shots}")?;
        }
        Ok(())
    }
}

/// Bots on real sockets and the real clock.
pub struct Flock {
    bots: Vec<Bot>,
    seen_key: SeenKey,
    started: Instant,
}

impl Flock {
    pub fn connect(server: SocketAddr, trust: Trust, (count, play): (u16, PlayArgs), name: &str) -> Result<Self> {
        let mut seen_key = SeenKey::default();
        let connect = |number| -> Result<Bot> {
            let transport =
                QuicTransport::connect(server, trust).with_context(|| format!("cannot start bot {number}"))?;
            seen_key = transport.seen_key();
            let client = Client::new(rules::protocol(), ClientConfig::named(format!("{name} {number}")), transport)?;
            Ok(Bot::new(client, play, u64::from(number)))
        };
        let bots = (1..=count).map(connect).collect::<Result<_>>()?;
        Ok(Self { bots, seen_key, started: Instant::now() })
    }

    fn frame(&mut self) -> Result<()> {
        self.bots.iter_mut().try_for_each(|bot| bot.frame(self.started.elapsed().into()))?;
        std::thread::sleep(FRAME);
        Ok(())
    }

    /// Plays until `stop`, or until no bot is left.
    pub fn play(&mut self, stop: &Stop, mut after_frame: impl FnMut(&Self)) -> Result<()> {
        while !stop.is_due() && !self.bots.iter().all(|bot| bot.client.is_drained()) {
            self.frame()?;
            after_frame(self);
        }
        Ok(())
    }

    fn leave(mut self) -> Result<()> {
        self.bots.iter_mut().for_each(|bot| bot.client.disconnect());
        self.play(&Stop::default(), |_| {})
    }

    /// How many bots are out of the game for each reason.
    fn troubles(&self) -> BTreeMap<String, usize> {
        let mut troubles = BTreeMap::new();
        for bot in &self.bots {
            let trouble = match bot.client.status() {
                Status::Joined(_) => continue,
                Status::Joining => "not in yet, with no answer or a slow one from the server".into(),
                Status::Refused(refusal) => refusal.to_string(),
                Status::Disconnected(reason) => reason.to_string(),
            };
            *troubles.entry(trouble).or_default() += 1;
        }
        troubles
    }
}

pub fn run(args: &BotsArgs) -> Result<()> {
    let (mut console, server) = (Console::new(), args.address.resolve()?);
    let stop = Stop::on_signal_or_after(args.run.duration)?;
    console.line(format_args!("Joining {server}"));
    let mut flock = Flock::connect(server, args.address.trust(), (args.count, args.play), "bot")?;

    let mut is_key_untold = args.address.trust() == Trust::AnyKey;
    flock.play(&stop, |flock| {
        if let Some(key) = flock.seen_key.get().filter(|_| is_key_untold) {
            console
                .line(format_args!("The server was not verified. To insist on this one, join {}#{key}", args.address));
            is_key_untold = false;
        }
        console.refresh(|_| Summary::of(&flock.bots).to_string());
    })?;

    let summary = Summary::of(&flock.bots);
    for (trouble, count) in flock.troubles() {
        console.line(format_args!("{count} of {}: {trouble}", args.count));
    }
    flock.leave()?;
    console.finish(&summary, args.run.json);
    if summary.joined < args.count.into() {
        bail!("only {} of {} bots joined", summary.joined, args.count);
    }
    Ok(())
}
