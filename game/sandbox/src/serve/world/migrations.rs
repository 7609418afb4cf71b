//! Migrations from each version of the save to the next. Each spells out both versions' records, so that the game's
//! types can change.

use std::collections::BTreeMap;
use std::time::Duration;

use ciborium::{Value, cbor};
use serde::Deserialize;
use tradelane_store::{Key, Migration, Records, StoreError};

pub const ALL: &[Migration] = &[name_the_generator_and_give_ships_records, give_ships_their_crews];

/// A record's fields, by name.
type Fields = BTreeMap<String, Value>;

/// From version 1 to 2. Version 1 kept a docked ship within its pilot's place, and no other ship.
fn name_the_generator_and_give_ships_records(records: &mut Records) -> Result<(), StoreError> {
    #[derive(Deserialize)]
    enum Place {
        Docked { station: usize, berth: [f64; 3], damage: f32 },
    }

    let mut next_ship = 100_u64;
    for (identity, mut player) in records.all::<Fields>("player")? {
        let Some(place) = player.get_mut("place") else { continue };
        let Ok(Place::Docked { station, berth, damage }) = place.deserialized() else { continue };
        let unfit = |cause| Key::new("player", &identity).unfit(cause);
        let (zero, upright, on_deck) = ([0.0; 3], [0.0, 0.0, 0.0, 1.0], [0.0, 1.3, 0.0]);
        let ship = cbor!({
            "pose" => { "position" => berth, "velocity" => zero, "rotation" => upright, "spin" => zero },
            "flight" => { "AtStation" => { "station" => station, "berth" => berth, "is_docked" => true } },
            "charge" => 0.0, "shield" => 100.0, "hull" => 100.0 - damage,
            "autopilot" => null, "idle" => Duration::ZERO, "is_stowed" => true,
        });
        let aboard = cbor!({
            "Aboard" => { "ship" => next_ship, "is_pilot" => true, "feet" => on_deck, "yaw_deg" => 0.0, "is_ghost" => false },
        });
        *place = aboard.map_err(unfit)?;
        records.set("ship", &next_ship.to_string(), &ship.map_err(unfit)?)?;
        records.set("player", &identity, &player)?;
        next_ship += 1;
    }

    #[derive(Deserialize)]
    struct Header {
        seed: u64,
        clock: Duration,
        block_names: Vec<String>,
        ledger: Value,
    }

    let Some(Header { seed, clock, block_names, ledger }) = records.get("world", "")? else { return Ok(()) };
    let name = format!("hills[seed={seed},clearing=75,spacing=4096]");
    let header = cbor!({
        "seed" => seed, "clock" => clock, "ledger" => ledger, "next_ship" => next_ship,
        "land" => { "generator" => { "name" => name, "version" => 1, "fingerprint" => null }, "block_names" => block_names },
    });
    records.set("world", "", &header.map_err(|cause| Key::new("world", "").unfit(cause))?)
}

/// From version 2 to 3. A ship's crew was known from reading every player, and stowed ships were among the rest. The roster splits its own
/// record.
fn give_ships_their_crews(records: &mut Records) -> Result<(), StoreError> {
    #[derive(Deserialize)]
    enum Place {
        Aboard { ship: u64, is_pilot: bool },
    }

    #[derive(Deserialize)]
    struct Player {
        place: Option<Value>,
    }

    let mut crews = BTreeMap::<String, BTreeMap<String, bool>>::new();
    for (identity, Player { place }) in records.all("player")? {
        if let Some(Ok(Place::Aboard { ship, is_pilot })) = place.map(|place| place.deserialized()) {
            crews.entry(ship.to_string()).or_default().insert(identity, is_pilot);
        }
    }
    for (number, ship) in records.all::<Fields>("ship")? {
        let (key, crew) = (Key::new("ship", &number), crews.remove(&number).unwrap_or_default());
        let kind = if ship.get("is_stowed") == Some(&Value::Bool(true)) { "stowed_ship" } else { "ship" };
        records.0.remove(&key);
        records.set(kind, &number, &cbor!({ "ship" => ship, "crew" => crew }).map_err(|cause| key.unfit(cause))?)?;
    }
    Ok(())
}
