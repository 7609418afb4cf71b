//! Two ways to divide a flow's payload, each of which adds up to all of it.

use tradelane::{Flow, Lane};

/// The bytes of each lane, and then the rest of the payload.
pub(crate) fn lanes(flow: &Flow) -> [(&'static str, f64); 4] {
    let [latest, ordered, bulk] = [Lane::Latest, Lane::Ordered, Lane::Bulk].map(|lane| flow.lane(lane).bytes());
    [("latest", latest), ("ordered", ordered), ("bulk", bulk), ("headers", flow.overhead().bytes())]
}

/// The bytes that belong to no registered type. A type is charged when its message is queued, and a lane when the
/// message is sent, so a long queue can make the first part negative.
pub(crate) fn untyped(flow: &Flow) -> [(&'static str, f64); 3] {
    let (bulk, headers) = (flow.lane(Lane::Bulk).bytes(), flow.overhead().bytes());
    let typed: f64 = flow.types.iter().map(|one| one.total.bytes()).sum();
    [
        ("ids, framing and resends", flow.bytes as f64 - headers - bulk - typed),
        ("bulk payloads", bulk),
        ("packet headers and acks", headers),
    ]
}
