//! The built-in metrics. None has a label for a player, so the number of series depends only on the protocol.

use tradelane::{Flow, TypeFlow};

use crate::exposition::{Exposition, MetricType};
use crate::histogram::Histogram;
use crate::sample::{PlayerRow, ServerSample};
use crate::traffic::lanes;

const PREFIX: &str = "tradelane_";

/// Where a family's samples come from.
enum Source {
    Counter(fn(&ServerSample) -> f64),
    Gauge(fn(&ServerSample) -> f64),
    Histogram(fn(&ServerSample) -> &Histogram),
    /// Counters that are written for each direction, given its label.
    Flow(fn(&str, &Flow, &mut Exposition)),
}

/// Each family's name after the prefix, its help, and its source.
#[rustfmt::skip]
const FAMILIES: &[(&str, &str, Source)] = &[
    ("uptime_seconds", "Since the monitor began.", Source::Gauge(|s| s.uptime.as_secs_f64())),
    ("players", "Players in the game.", Source::Gauge(|s| s.players.len() as f64)),
    ("entities", "Replicated entities.", Source::Gauge(|s| s.stats.entities as f64)),
    ("entity_versions", "Versions of entities that are kept.", Source::Gauge(|s| s.stats.versions as f64)),
    ("records_encoded_total", "Entities' records that were encoded.",
        Source::Counter(|s| s.stats.records_encoded as f64)),
    ("records_sent_total", "Entities' records that were put in packets.",
        Source::Counter(|s| s.stats.records_sent as f64)),
    ("notices_dropped_total", "Notices that the game did not poll in time.",
        Source::Counter(|s| s.stats.notices_dropped as f64)),

    ("ticks_total", "Ticks run.", Source::Counter(|s| s.history.ticks.seconds.count as f64)),
    ("overlong_ticks_total", "Ticks that took longer than a tick lasts.",
        Source::Counter(|s| s.history.ticks.overlong as f64)),
    ("late_ticks_total", "Ticks that finished after the next was due.",
        Source::Counter(|s| s.history.ticks.late as f64)),
    ("tick_seconds", "How long ticks take.", Source::Histogram(|s| &s.history.ticks.seconds)),

    ("saves_total", "Saves that succeeded.", Source::Counter(|s| s.saves.succeeded as f64)),
    ("failed_saves_total", "Saves that failed.", Source::Counter(|s| s.saves.failed as f64)),
    ("save_failing_seconds", "Since saves began to fail, or 0 if the last one did not.",
        Source::Gauge(|s| s.saves.failure.as_ref().map_or(0.0, |failure| s.seconds_since(failure.since)))),
    ("last_save_age_seconds", "Since the last successful save or, before any, since the monitor began.",
        Source::Gauge(|s| s.saves.last_ended.map_or(s.uptime.as_secs_f64(), |ended| s.seconds_since(ended)))),
    ("last_save_seconds", "How long the last successful save took.",
        Source::Gauge(|s| s.saves.last_took.as_secs_f64())),

    ("packets_total", "Datagrams.", Source::Flow(add_packets)),
    ("lane_bytes_total", "Payload by lane.", Source::Flow(add_lanes)),
    ("type_bytes_total", "Payload by component, input or event.", Source::Flow(add_types)),
    ("field_bytes_total", "Payload by field.", Source::Flow(add_fields)),

    ("lagging_players", "Players with high loss, a long round trip or no recent ack.",
        Source::Gauge(|s| s.players.iter().filter(|row| row.lag.is_some()).count() as f64)),
    ("backlogged_players", "Players for whom there is more to send than their budget takes.",
        Source::Gauge(|s| s.players.iter().filter(|row| row.is_backlogged).count() as f64)),
    ("player_round_trip_seconds", "Each player's round trip, observed once a second.",
        Source::Histogram(|s| &s.history.players.round_trip_s)),
    ("player_loss_in_ratio", "The loss of recent packets from each player, observed once a second.",
        Source::Histogram(|s| &s.history.players.loss_in)),
    ("player_loss_out_ratio", "The loss of recent packets to each player, observed once a second.",
        Source::Histogram(|s| &s.history.players.loss_out)),
    ("player_max_round_trip_seconds", "The longest round trip of any player.",
        Source::Gauge(|s| highest(s, |row| row.link.round_trip.as_secs_f64()))),
    ("player_max_loss_ratio", "The highest loss of any player, in either direction.",
        Source::Gauge(|s| highest(s, |row| row.link.loss_in.max(row.link.loss_out).into()))),
    ("player_min_budget_bytes_per_second", "The smallest budget of any player.", Source::Gauge(smallest_budget)),
    ("player_backlog_bytes", "Unacknowledged on the ordered lane, over all players.",
        Source::Gauge(|s| s.players.iter().map(|row| row.backlog_bytes).sum::<usize>() as f64)),
    ("player_in_bytes_total", "Payload from all players.", Source::Counter(|s| s.traffic.received.bytes as f64)),
    ("player_out_bytes_total", "Payload to all players.", Source::Counter(|s| s.traffic.sent.bytes as f64)),
    ("player_corrections_total", "Corrected predictions, as clients report them.",
        Source::Counter(|s| s.history.players.counters.corrections as f64)),
    ("player_ignored_total", "What players sent that was not theirs to send.",
        Source::Counter(|s| s.history.players.counters.ignored as f64)),
];

/// Whether a built-in family, or one of a built-in histogram's series, has this name.
pub(crate) fn is_built_in(name: &str) -> bool {
    FAMILIES.iter().any(|(family, _, source)| match name.strip_prefix(PREFIX).and_then(|n| n.strip_prefix(family)) {
        Some("") => true,
        Some("_bucket" | "_sum" | "_count") => matches!(source, Source::Histogram(_)),
        _ => false,
    })
}

pub(crate) fn render(sample: &ServerSample) -> String {
    let mut out = Exposition::default();
    for (family, help, source) in FAMILIES {
        let metric_type = match source {
            Source::Counter(_) | Source::Flow(_) => MetricType::Counter,
            Source::Gauge(_) => MetricType::Gauge,
            Source::Histogram(_) => MetricType::Histogram,
        };
        out.start(metric_type, &format!("{PREFIX}{family}"), help);
        match source {
            Source::Counter(read) | Source::Gauge(read) => out.add(&[], read(sample)),
            Source::Histogram(read) => out.add_histogram(read(sample)),
            Source::Flow(add) => {
                add("out", &sample.traffic.sent, &mut out);
                add("in", &sample.traffic.received, &mut out);
            }
        }
    }
    sample.history.game_metrics.write(&mut out);
    out.text
}

fn highest(sample: &ServerSample, read: fn(&PlayerRow) -> f64) -> f64 {
    sample.players.iter().map(read).fold(0.0, f64::max)
}

fn smallest_budget(sample: &ServerSample) -> f64 {
    let budgets = sample.players.iter().filter_map(|row| row.budget);
    budgets.map(|budget| budget.bytes_per_s() as f64).fold(f64::INFINITY, f64::min)
}

fn used_types(flow: &Flow) -> impl Iterator<Item = &TypeFlow> {
    flow.types.iter().filter(|one| one.total.0 > 0)
}

fn add_packets(direction: &str, flow: &Flow, out: &mut Exposition) {
    out.add(&[("direction", &direction)], flow.packets as f64);
}

fn add_lanes(direction: &str, flow: &Flow, out: &mut Exposition) {
    for (lane, bytes) in lanes(flow) {
        out.add(&[("direction", &direction), ("lane", &lane)], bytes);
    }
}

fn add_types(direction: &str, flow: &Flow, out: &mut Exposition) {
    for one in used_types(flow) {
        out.add(&[("direction", &direction), ("role", &one.role), ("type", &one.name)], one.total.bytes());
    }
}

fn add_fields(direction: &str, flow: &Flow, out: &mut Exposition) {
    for TypeFlow { role, name, fields, .. } in used_types(flow) {
        for (field, bits) in fields {
            out.add(&[("direction", &direction), ("role", role), ("type", name), ("field", field)], bits.bytes());
        }
    }
}
