//! A sample as the JSON that the page draws. Bytes are totals, from which the page works out rates.

use serde_json::{Value, json};
use tradelane::{Flow, TypeFlow};

use crate::metrics::lanes;
use crate::sample::{Dot, PlayerRow, ServerSample};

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
    json!({
        "lanes": lanes(flow).map(|(name, bytes)| json!({ "name": name, "bytes": bytes })),
        "types": Vec::from_iter(flow.types.iter().filter(|one| one.total.0 > 0).map(type_flow)),
    })
}

pub(crate) fn render(sample: &ServerSample) -> String {
    let state = json!({
        "uptime_s": sample.uptime.as_secs_f64(),
        "tick": sample.tick.0,
        "tick_rate": sample.tick_rate.per_second(),
        "tick_ms": Vec::from_iter(sample.ticks.recent.iter().map(|took| rounded(took.as_secs_f64() * 1000.0))),
        "overlong_ticks": sample.ticks.overlong,
        "entities": sample.stats.entities,
        "players": Vec::from_iter(sample.players.iter().map(player)),
        "dots": Vec::from_iter(sample.dots.iter().map(dot)),
        "chosen": sample.chosen,
        "out": flow(&sample.traffic.sent),
        "in": flow(&sample.traffic.received),
    });
    state.to_string()
}
