//! Copying figures out of a server. This is all that the game's thread does for a request.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use tradelane::{Bandwidth, Hertz, LinkStats, NetId, Player, Position, Server, ServerStats, Tick, Traffic};

use crate::game_metrics::GameMetrics;
use crate::health::Saves;
use crate::lag::Lag;
use crate::player_totals::PlayerTotals;
use crate::ticks::TickTimes;

/// The most entities on the map. Those that the chosen player sees come first. Players are always shown.
pub(crate) const MAX_DOTS: usize = 5000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SampleKind {
    Metrics,
    /// For the page, with the number of the player to show in detail.
    Page(Option<u64>),
}

/// What the monitor has gathered from frame to frame, which the server itself does not keep.
#[derive(Clone)]
pub(crate) struct History {
    started: Instant,
    /// By the wall clock, so that it tells one run of a server from the next.
    pub started_at: SystemTime,
    pub ticks: TickTimes,
    pub players: PlayerTotals,
    pub game_metrics: GameMetrics,
}

impl History {
    pub fn start() -> Self {
        let (ticks, players, game_metrics) = Default::default();
        Self { started: Instant::now(), started_at: SystemTime::now(), ticks, players, game_metrics }
    }
}

pub(crate) struct PlayerRow {
    pub id: u64,
    pub name: String,
    pub link: LinkStats,
    pub silence: Duration,
    pub lag: Option<Lag>,
    pub budget: Option<Bandwidth>,
    pub is_backlogged: bool,
    pub backlog_bytes: usize,
    pub corrections: u64,
    pub ignored: u64,
    /// The player's viewpoints or, without any, the position of the first entity that the player owns and that has one.
    pub places: Vec<Position>,
    /// How many entities the player sees.
    pub sees: usize,
}

/// An entity on the page's map.
pub(crate) struct Dot {
    pub entity: NetId,
    pub position: Position,
    /// The names of the entity's components, if the chosen player sees the entity.
    pub seen_as: Option<Vec<String>>,
}

/// A copy of a server's figures at one moment, which the HTTP thread renders.
pub(crate) struct ServerSample {
    pub uptime: Duration,
    pub tick: Tick,
    pub tick_rate: Hertz,
    pub is_paused: bool,
    pub history: History,
    pub saves: Saves,
    pub stats: ServerStats,
    pub players: Vec<PlayerRow>,
    pub dots: Vec<Dot>,
    /// The player whose traffic is in `traffic`. With `None`, the traffic is that of all players.
    pub chosen: Option<u64>,
    pub traffic: Traffic,
}

impl PlayerRow {
    fn of(player: Player) -> Self {
        Self {
            id: player.id().number(),
            name: player.name().into(),
            link: player.link(),
            silence: player.silence(),
            lag: Lag::of(player),
            budget: player.budget(),
            is_backlogged: player.is_backlogged(),
            backlog_bytes: player.backlog_bytes(),
            corrections: player.corrections(),
            ignored: player.ignored(),
            places: player.viewpoints().into(),
            sees: 0,
        }
    }
}

impl ServerSample {
    /// How long before this sample something happened.
    pub fn seconds_since(&self, earlier: Instant) -> f64 {
        (self.history.started + self.uptime - earlier).as_secs_f64()
    }

    pub fn take(server: &Server, kind: SampleKind, history: &History, saves: Saves) -> Self {
        let chosen = server.players().find(|player| kind == SampleKind::Page(Some(player.id().number())));
        let mut players: BTreeMap<_, _> = server.players().map(|player| (player.id(), PlayerRow::of(player))).collect();
        let (mut seen, mut unseen) = (Vec::new(), Vec::new());
        for entity in (kind != SampleKind::Metrics).then(|| server.entities()).into_iter().flatten() {
            server.seen_by(entity).for_each(|player| _ = players.entry(player).and_modify(|row| row.sees += 1));
            let posed = || server.scene().pose(entity).map(|pose| pose.position.into());
            let Some(position) = server.position(entity).or_else(posed) else { continue };
            if let Some(row) = server.owner(entity).and_then(|owner| players.get_mut(&owner)) {
                row.places.extend(row.places.is_empty().then_some(position));
            }
            let is_seen = chosen.is_some_and(|player| server.is_seen_by(entity, player.id()));
            let dots = if is_seen { &mut seen } else { &mut unseen };
            if dots.len() < MAX_DOTS {
                let seen_as = is_seen.then(|| server.component_names(entity).map(String::from).collect());
                dots.push(Dot { entity, position, seen_as });
            }
        }
        Self {
            uptime: history.started.elapsed(),
            tick: server.tick(),
            tick_rate: server.tick_rate(),
            is_paused: server.is_paused(),
            history: history.clone(),
            saves,
            stats: server.stats(),
            players: players.into_values().collect(),
            dots: seen.into_iter().chain(unseen).take(MAX_DOTS).collect(),
            chosen: chosen.map(|player| player.id().number()),
            traffic: chosen.map_or_else(|| server.traffic(), Player::traffic),
        }
    }
}
