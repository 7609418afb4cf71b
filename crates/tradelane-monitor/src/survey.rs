//! Copying figures out of a server. This is all that the game's thread does for a request.

use std::collections::BTreeMap;
use std::time::Duration;

use tradelane::{Bandwidth, Hertz, LinkStats, NetId, Player, Position, Server, ServerStats, Tick, Traffic};

use crate::ticks::TickTimes;

/// The map of a larger world has the players, and the first so many of the rest.
pub(crate) const MAX_DOTS: usize = 5000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Question {
    Metrics,
    /// With the number of the player to go into.
    Page(Option<u64>),
}

pub(crate) struct PlayerRow {
    pub id: u64,
    pub name: String,
    pub link: LinkStats,
    pub budget: Option<Bandwidth>,
    pub is_backlogged: bool,
    pub backlog_bytes: usize,
    pub corrections: u64,
    pub ignored: u64,
    /// Its viewpoints, or without any, the first thing with a place that it owns.
    pub places: Vec<Position>,
    /// How many entities.
    pub sees: usize,
}

pub(crate) struct Dot {
    pub entity: NetId,
    pub position: Position,
    /// The names of its components, if the chosen player sees it.
    pub seen_as: Option<Vec<String>>,
}

pub(crate) struct Survey {
    pub uptime: Duration,
    pub tick: Tick,
    pub tick_rate: Hertz,
    pub ticks: TickTimes,
    pub stats: ServerStats,
    pub players: Vec<PlayerRow>,
    pub dots: Vec<Dot>,
    /// The player that `traffic` is of, unless it is of all.
    pub chosen: Option<u64>,
    pub traffic: Traffic,
}

impl PlayerRow {
    fn of(player: Player) -> Self {
        Self {
            id: player.id().number(),
            name: player.name().into(),
            link: player.link(),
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

impl Survey {
    pub fn take(server: &Server, question: Question, ticks: &TickTimes, uptime: Duration) -> Self {
        let chosen = server.players().find(|player| question == Question::Page(Some(player.id().number())));
        let mut players: BTreeMap<_, _> = server.players().map(|player| (player.id(), PlayerRow::of(player))).collect();
        let (mut seen, mut unseen) = (Vec::new(), Vec::new());
        for entity in (question != Question::Metrics).then(|| server.entities()).into_iter().flatten() {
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
            uptime,
            tick: server.tick(),
            tick_rate: server.tick_rate(),
            ticks: ticks.clone(),
            stats: server.stats(),
            players: players.into_values().collect(),
            dots: seen.into_iter().chain(unseen).take(MAX_DOTS).collect(),
            chosen: chosen.map(|player| player.id().number()),
            traffic: chosen.map_or_else(|| server.traffic(), Player::traffic),
        }
    }
}
