//! A sample in Prometheus's text exposition format.

use std::fmt::{Display, Write};

use tradelane::{Flow, Lane};

use crate::sample::{PlayerRow, ServerSample};
use crate::ticks::BUCKETS_S;

pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The bytes of each lane, and then the rest of the payload.
pub(crate) fn lanes(flow: &Flow) -> [(&'static str, f64); 4] {
    let [latest, ordered, bulk] = [Lane::Latest, Lane::Ordered, Lane::Bulk].map(|lane| flow.lane(lane).bytes());
    [("latest", latest), ("ordered", ordered), ("bulk", bulk), ("headers", flow.overhead().bytes())]
}

#[derive(Default)]
struct Exposition {
    text: String,
    family: &'static str,
}

impl Exposition {
    /// Starts a metric family: a counter if its name ends in `_total`, and otherwise a gauge.
    fn start(&mut self, family: &'static str, help: &str) {
        self.start_as(if family.ends_with("_total") { "counter" } else { "gauge" }, family, help);
    }

    fn start_as(&mut self, kind: &str, family: &'static str, help: &str) {
        self.family = family;
        _ = writeln!(self.text, "# HELP tradelane_{family} {help}\n# TYPE tradelane_{family} {kind}");
    }

    fn add(&mut self, labels: &[(&str, &dyn Display)], value: f64) {
        self.add_part("", labels, value);
    }

    fn add_part(&mut self, suffix: &str, labels: &[(&str, &dyn Display)], value: f64) {
        let escaped =
            |value: &dyn Display| value.to_string().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let labels: Vec<_> = labels.iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).collect();
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        _ = writeln!(self.text, "tradelane_{}{suffix}{labels} {value}", self.family);
    }
}

pub(crate) fn render(sample: &ServerSample) -> String {
    let mut out = Exposition::default();
    add_server(sample, &mut out);
    add_traffic(sample, &mut out);
    add_players(&sample.players, &mut out);
    out.text
}

fn add_server(ServerSample { uptime, ticks, stats, players, .. }: &ServerSample, out: &mut Exposition) {
    for (family, help, value) in [
        ("uptime_seconds", "Since the monitor began.", uptime.as_secs_f64()),
        ("players", "Players in the game.", players.len() as f64),
        ("entities", "Replicated entities.", stats.entities as f64),
        ("entity_versions", "Versions of entities that are kept.", stats.versions as f64),
        ("ticks_total", "Ticks run.", ticks.count as f64),
        ("overlong_ticks_total", "Ticks that took longer than a tick lasts.", ticks.overlong as f64),
        ("records_encoded_total", "Entities' records that were encoded.", stats.records_encoded as f64),
        ("records_sent_total", "Entities' records that were put in packets.", stats.records_sent as f64),
        ("notices_dropped_total", "Notices that the game did not poll in time.", stats.notices_dropped as f64),
    ] {
        out.start(family, help);
        out.add(&[], value);
    }
    out.start_as("histogram", "tick_seconds", "How long ticks take.");
    for (upper_end, count) in BUCKETS_S.into_iter().zip(ticks.bucket_counts) {
        out.add_part("_bucket", &[("le", &upper_end)], count as f64);
    }
    out.add_part("_bucket", &[("le", &"+Inf")], ticks.count as f64);
    out.add_part("_sum", &[], ticks.total.as_secs_f64());
    out.add_part("_count", &[], ticks.count as f64);
}

fn add_traffic(ServerSample { traffic, .. }: &ServerSample, out: &mut Exposition) {
    let flows = [("out", &traffic.sent), ("in", &traffic.received)];
    out.start("packets_total", "Datagrams.");
    flows.iter().for_each(|(direction, flow)| out.add(&[("direction", direction)], flow.packets as f64));
    out.start("lane_bytes_total", "Payload by lane.");
    for (direction, flow) in flows {
        lanes(flow).iter().for_each(|(lane, bytes)| out.add(&[("direction", &direction), ("lane", lane)], *bytes));
    }
    let types = flows.iter().flat_map(|(direction, flow)| flow.types.iter().map(move |one| (direction, one)));
    let used = types.filter(|(_, one)| one.total.0 > 0);
    out.start("type_bytes_total", "Payload by component, input or event.");
    for (direction, one) in used.clone() {
        out.add(&[("direction", direction), ("role", &one.role), ("type", &one.name)], one.total.bytes());
    }
    out.start("field_bytes_total", "Payload by field.");
    for (direction, one) in used {
        for (field, bits) in &one.fields {
            out.add(
                &[("direction", direction), ("role", &one.role), ("type", &one.name), ("field", field)],
                bits.bytes(),
            );
        }
    }
}

type ReadMetric = fn(&PlayerRow) -> Option<f64>;

const PLAYER_METRICS: [(&str, &str, ReadMetric); 9] = [
    ("player_round_trip_seconds", "Smoothed.", |row| Some(row.link.round_trip.as_secs_f64())),
    ("player_loss_in_ratio", "Of its recent packets.", |row| Some(row.link.loss_in.into())),
    ("player_loss_out_ratio", "Of recent packets to it.", |row| Some(row.link.loss_out.into())),
    ("player_in_bytes_total", "Payload from it.", |row| Some(row.link.bytes_in as f64)),
    ("player_out_bytes_total", "Payload to it.", |row| Some(row.link.bytes_out as f64)),
    ("player_budget_bytes_per_second", "Absent if nothing limits it.", |row| Some(row.budget?.bytes_per_s() as f64)),
    ("player_backlog_bytes", "Unacknowledged on the ordered lane.", |row| Some(row.backlog_bytes as f64)),
    ("player_corrections_total", "As its client reports them.", |row| Some(row.corrections as f64)),
    ("player_ignored_total", "What it sent that was not its to send.", |row| Some(row.ignored as f64)),
];

fn add_players(players: &[PlayerRow], out: &mut Exposition) {
    for (family, help, read) in PLAYER_METRICS {
        out.start(family, help);
        for (row, value) in players.iter().filter_map(|row| Some((row, read(row)?))) {
            out.add(&[("id", &row.id), ("name", &row.name)], value);
        }
    }
}
