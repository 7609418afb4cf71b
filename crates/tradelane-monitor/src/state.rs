//! A sample as the JSON that the page draws. Bytes are totals, from which the page works out rates.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};
use tradelane::{Flow, TypeFlow};

use crate::sample::{Dot, PlayerRow, ServerSample};
use crate::traffic::{lanes, untyped};

/// To a hundredth, which keeps the text short.
fn rounded(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

fn player(row: &PlayerRow) -> Value {
    json!({
        "id": row.id,
        "name": row.name,
        "places": Vec::from_iter(row.places.iter().map(|place| place.0.map(rounded))),
        "sees": row.sees,
        "round_trip_ms": rounded(row.link.round_trip.as_secs_f64() * 1000.0),
        "loss_in": row.link.loss_in,
        "loss_out": row.link.loss_out,
        "silence_s": rounded(row.silence.as_secs_f64()),
        "lag": row.lag.map(|lag| json!({ "cause": lag.cause, "severity": rounded(lag.severity) })),
        "bytes_in": row.link.bytes_in,
        "bytes_out": row.link.bytes_out,
        "budget_bytes_per_s": row.budget.map(|budget| budget.bytes_per_s()),
        "is_backlogged": row.is_backlogged,
        "corrections": row.corrections,
        "ignored": row.ignored,
    })
}

fn dot(dot: &Dot) -> Value {
    json!({ "id": dot.entity.to_string(), "at": dot.position.0.map(rounded), "seen_as": dot.seen_as })
}

fn type_flow(one: &TypeFlow) -> Value {
    let fields = one.fields.iter().map(|(name, bits)| json!({ "name": name, "bytes": bits.bytes() }));
    json!({ "role": one.role.to_string(), "name": one.name, "bytes": one.total.bytes(), "fields": Vec::from_iter(fields) })
}

fn flow(flow: &Flow) -> Value {
    let part = |(name, bytes): (&str, f64)| json!({ "name": name, "bytes": bytes });
    json!({
        "bytes": flow.bytes,
        "lanes": lanes(flow).map(part),
        "untyped": untyped(flow).map(part),
        "types": Vec::from_iter(flow.types.iter().filter(|one| one.total.0 > 0).map(type_flow)),
    })
}

fn saves(sample: &ServerSample) -> Value {
    let (saves, age_s) = (&sample.saves, |earlier| rounded(sample.seconds_since(earlier)));
    json!({
        "last_age_s": saves.last_ended.map(age_s),
        "last_took_s": saves.last_took.as_secs_f64(),
        "failure": saves.failure.as_ref().map(|failure| json!({ "cause": failure.cause, "age_s": age_s(failure.since) })),
    })
}

pub(crate) fn render(sample: &ServerSample) -> String {
    let (ticks, started) = (&sample.history.ticks, sample.history.started_at.duration_since(UNIX_EPOCH));
    let state = json!({
        "started_unix_s": started.unwrap_or_default().as_secs_f64(),
        "uptime_s": sample.uptime.as_secs_f64(),
        "tick": sample.tick.0,
        "tick_rate": sample.tick_rate.per_second(),
        "is_paused": sample.is_paused,
        "tick_ms": Vec::from_iter(ticks.recent.iter().map(|tick| rounded(tick.took.as_secs_f64() * 1000.0))),
        "tick_is_late": Vec::from_iter(ticks.recent.iter().map(|tick| tick.is_late)),
        "overlong_ticks": ticks.overlong,
        "late_ticks": ticks.late,
        "saves": saves(sample),
        "entities": sample.stats.entities,
        "players": Vec::from_iter(sample.players.iter().map(player)),
        "dots": Vec::from_iter(sample.dots.iter().map(dot)),
        "chosen": sample.chosen,
        "out": flow(&sample.traffic.sent),
        "in": flow(&sample.traffic.received),
    });
    state.to_string()
}
