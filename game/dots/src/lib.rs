//! The smallest game that joins from a desktop and from a browser. Each player is a dot that paces to and fro.

use std::collections::BTreeMap;

use anyhow::Result;
use tradelane::{Client, ClientId, NetId, PathKind, Predicted, Protocol, Replicate, Server, ServerNotice, Step};

/// A dot turns round after this many ticks, so that a lost input matters often.
const TICKS_PER_TURN: u64 = 20;

#[derive(Replicate, Default)]
struct Dot {
    name: String,
    /// How far it has gone in all, in metres.
    #[replicate(step = 0.01, owner_step = 0.001)]
    travelled: f32,
    #[replicate(step = 0.01, owner_step = 0.001)]
    x: f32,
}

impl Predicted for Dot {
    type Input = i8;
    type Context = ();

    fn step(&mut self, stick: &i8, step: &mut Step<()>) {
        let way = 5.0 * f32::from(stick.signum()) * step.delta.as_secs_f32();
        (self.x, self.travelled) = (self.x + way, self.travelled + way.abs());
    }
}

/// What the server and its clients share.
pub fn protocol() -> Protocol {
    Protocol::new().predicted::<Dot>()
}

/// The server's half.
#[derive(Default)]
pub struct Referee(BTreeMap<ClientId, (NetId, Dot)>);

impl Referee {
    /// Runs one tick.
    pub fn tick(&mut self, server: &mut Server) -> Result<()> {
        while let Some(notice) = server.poll() {
            if let ServerNotice::Joined(player) = notice
                && let Some(name) = server.player(player).map(|player| player.name().to_owned())
            {
                let entity = server.spawn()?;
                server.set_owner(entity, player)?;
                self.0.insert(player, (entity, Dot { name, ..Dot::default() }));
            }
        }
        for (_, (entity, _)) in Vec::from_iter(self.0.extract_if(.., |&player, _| server.player(player).is_none())) {
            server.despawn(entity)?;
        }
        Ok(self.0.values_mut().try_for_each(|(entity, dot)| server.step(*entity, dot, &()))?)
    }
}

/// Runs a client's ticks that are due.
pub fn pace(client: &mut Client) -> Result<()> {
    while let Some(tick) = client.next_tick() {
        let Some(own) = client.owned::<Dot>() else { continue };
        client.set_input(own, &if (tick.0 / TICKS_PER_TURN).is_multiple_of(2) { 1i8 } else { -1 })?;
        client.predict::<Dot>(own, &())?;
    }
    Ok(())
}

/// What a client sees, and how well its prediction is going.
pub fn report(client: &Client) -> serde_json::Value {
    let dots = client.entities().filter_map(|entity| client.get(entity)).map(|dot: Dot| (dot.name, dot.travelled));
    let transport = match client.path().kind {
        PathKind::CongestionControlled => "webtransport",
        PathKind::Reliable => "websocket",
        _ => "udp",
    };
    let prediction = client.prediction();
    serde_json::json!({
        "status": client.status().to_string(),
        "transport": transport,
        "travelled": BTreeMap::from_iter(dots),
        "corrections": prediction.corrections,
        "inputs_due": prediction.inputs_due,
        "inputs_on_time": prediction.inputs_on_time,
        "input_lead_ms": prediction.input_lead.as_millis(),
    })
}
