//! Which world holds each player: claims, offers, and the check that a world writes only its own players.
//!
//! A player's lease is that of the world that holds it. Only that world's commits set an offer, so a player with none cannot be taken away.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use tradelane_store::{Format, StoreError};

use super::connection::{Connection, Parameter};
use super::lease::Fence;
use super::store::record_in;
use super::url::Target;
use crate::messages::{Arrival, Claim, Claimed, Offer};

/// A player is waiting.
const CLAIM_PATIENCE: Duration = Duration::from_secs(3);
/// The expression that the index of names has.
pub(crate) const LOWER_NAME: &str = "lower(name COLLATE \"C\")";
/// These take an identity, a name, a world and an epoch.
const ADD: &str = "INSERT INTO tradelane.player VALUES ($1, $2, $3, $4, NULL)";
const TAKE: &str =
    "UPDATE tradelane.player SET name = $2, world = $3, epoch = $4, offered_to = NULL WHERE identity = $1";

/// A player's row.
struct Holder {
    world: String,
    epoch: i64,
    offered_to: Option<String>,
    name: String,
}

/// What a claim comes to, given the player's row.
enum Step {
    Answer(Claimed),
    Add,
    /// The player's name or offer changes, or it moves here.
    Take(Holder),
}

/// Claims players for one world, on a connection of its own.
pub struct Claims {
    connection: Connection,
    fence: Fence,
    carried: &'static [&'static str],
}

fn look(connection: &mut Connection, fence: &Fence, claim: &Claim) -> Result<Step, StoreError> {
    let statement = format!(
        "SELECT player.world, player.epoch, offered_to, player.name,
            EXISTS (SELECT FROM tradelane.player WHERE {LOWER_NAME} = $4 AND identity <> $3)
         FROM tradelane.world LEFT JOIN tradelane.player ON identity = $3 WHERE world.name = $1 AND world.epoch = $2"
    );
    let (identity, name) = (claim.identity.as_bytes(), claim.name.to_ascii_lowercase());
    let parameters: [Parameter; 4] =
        [(&fence.world, Type::TEXT), (&fence.epoch, Type::INT8), (&identity, Type::BYTEA), (&name, Type::TEXT)];
    let row = connection.query(&statement, &parameters)?.pop().ok_or_else(|| fence.lose())?;
    let holder = row.get::<_, Option<String>>(0).map(|world| Holder {
        world,
        epoch: row.get(1),
        offered_to: row.get(2),
        name: row.get(3),
    });
    Ok(match holder {
        Some(Holder { world, offered_to, .. }) if world != fence.world && offered_to.as_ref() != Some(&fence.world) => {
            Step::Answer(Claimed::Elsewhere(world))
        }
        _ if row.get(4) => Step::Answer(Claimed::NameTaken),
        _ if !claim.has_room => Step::Answer(Claimed::NoRoom),
        None => Step::Add,
        Some(Holder { epoch, offered_to: None, name, .. }) if name == claim.name => {
            Step::Answer(Claimed::Held { epoch, arrival: None, records: Vec::new() })
        }
        Some(holder) => Step::Take(holder),
    })
}

fn have_one_format(connection: &mut Connection, worlds: [&str; 2]) -> Result<bool, StoreError> {
    let statement = "SELECT value FROM tradelane.record WHERE world = ANY ($1) AND kind = $2 AND name = ''";
    let rows = connection
        .query(statement, &[(&&worlds[..], Type::TEXT_ARRAY), (&Format::STAMP_KIND.as_bytes(), Type::BYTEA)])?;
    Ok(matches!(&rows[..], [one, other] if one.get::<_, &[u8]>(0) == other.get::<_, &[u8]>(0)))
}

impl Claims {
    pub(crate) fn new(target: &Target, fence: Fence, carried: &'static [&'static str]) -> Self {
        Self { connection: Connection::new(target, CLAIM_PATIENCE), fence, carried }
    }

    /// Has this world hold a player, if it does already, if the player is new, or if the player is offered to it. It blocks.
    ///
    /// That withdraws any offer of this world's. So do not claim a player whose offer is in a commit that has not succeeded.
    pub fn claim(&mut self, claim: &Claim) -> Result<Claimed, StoreError> {
        let Self { connection, fence, carried } = self;
        fence.check_standing()?;
        if let Step::Answer(answer) = look(connection, fence, claim)? {
            return Ok(answer);
        }
        let identity = claim.identity.as_bytes();
        let [identity, world, name]: [Parameter; 3] =
            [(&identity, Type::BYTEA), (&fence.world, Type::TEXT), (&claim.name, Type::TEXT)];
        let held = |epoch, arrival, mut found: BTreeMap<String, Vec<u8>>| Claimed::Held {
            epoch,
            arrival,
            records: carried.iter().map(|&kind| (kind.into(), found.remove(kind).map(Into::into))).collect(),
        };
        connection.transaction(|connection| {
            connection.query(
                "SELECT FROM tradelane.player WHERE identity = $1 FOR UPDATE",
                std::slice::from_ref(&identity),
            )?;
            let write = |connection: &mut Connection, statement, epoch: i64| {
                connection
                    .query(statement, &[identity.clone(), name.clone(), world.clone(), (&epoch, Type::INT8)])
                    .map(drop)
            };
            match look(connection, fence, claim)? {
                Step::Answer(answer) => Ok(answer),
                Step::Add => write(connection, ADD, 1).map(|()| held(1, None, BTreeMap::new())),
                Step::Take(Holder { world, epoch, offered_to, .. }) if world == fence.world => {
                    write(connection, TAKE, epoch)?;
                    Ok(Claimed::Held { epoch, arrival: offered_to.map(Arrival::TurnedBack), records: Vec::new() })
                }
                Step::Take(Holder { world: from, .. }) if !have_one_format(connection, [&from, &fence.world])? => {
                    Ok(Claimed::OtherVersion(from))
                }
                Step::Take(Holder { world: from, epoch, .. }) => {
                    write(connection, TAKE, epoch + 1)?;
                    let statement = "
                        UPDATE tradelane.record SET world = $2 WHERE world = $3 AND kind = ANY ($4) AND name = $1
                        RETURNING kind, name, value, checksum";
                    let kinds = as_bytes(carried.iter().copied());
                    let parameters =
                        [identity.clone(), world.clone(), (&from, Type::TEXT), (&kinds, Type::BYTEA_ARRAY)];
                    let moved = connection.query(statement, &parameters)?;
                    let found = moved.iter().map(|row| record_in(row).map(|(key, value)| (key.kind, value)));
                    Ok(held(epoch + 1, Some(Arrival::From(from)), found.collect::<Result<_, _>>()?))
                }
            }
        })
    }
}

pub(crate) fn as_bytes<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<&'a [u8]> {
    texts.into_iter().map(str::as_bytes).collect()
}

pub(crate) fn identity_in(row: &Row) -> String {
    String::from_utf8_lossy(row.get(0)).into()
}

/// Makes a world's offers, in the transaction of its commit. Returns the players who have moved on since an earlier attempt at that commit
/// succeeded unknown to its server. Their records are another world's now, or have come back newer.
pub(crate) fn offer(
    connection: &mut Connection,
    world: &str,
    offers: &BTreeMap<&str, Offer>,
) -> Result<BTreeSet<String>, StoreError> {
    if offers.is_empty() {
        return Ok(BTreeSet::new());
    }
    let statement = "
        UPDATE tradelane.player SET offered_to = offer.world FROM unnest($2, $3, $4) AS offer (identity, epoch, world)
        WHERE player.identity = offer.identity AND player.epoch = offer.epoch AND player.world = $1 RETURNING player.identity";
    let (identities, (epochs, worlds)): (_, (Vec<_>, Vec<_>)) =
        (as_bytes(offers.keys().copied()), offers.values().map(|offer| (offer.epoch, offer.to.as_str())).unzip());
    let parameters: [Parameter; 4] = [
        (&world, Type::TEXT),
        (&identities, Type::BYTEA_ARRAY),
        (&epochs, Type::INT8_ARRAY),
        (&worlds, Type::TEXT_ARRAY),
    ];
    let made = BTreeSet::from_iter(connection.query(statement, &parameters)?.iter().map(identity_in));
    Ok(offers.keys().filter(|&&identity| !made.contains(identity)).map(|&identity| identity.into()).collect())
}

/// One of some players whom a world does not hold, if there is any. The rest cannot be claimed away until the transaction ends.
pub(crate) fn find_stranger<'a>(
    connection: &mut Connection,
    world: &str,
    mut identities: BTreeSet<&'a str>,
) -> Result<Option<&'a str>, StoreError> {
    // A lock writes to its row, and only an offered player needs one.
    for ending in ["AND offered_to IS NULL", "FOR UPDATE"] {
        if !identities.is_empty() {
            let statement =
                format!("SELECT identity FROM tradelane.player WHERE identity = ANY ($2) AND world = $1 {ending}");
            let rows = connection.query(
                &statement,
                &[(&world, Type::TEXT), (&as_bytes(identities.iter().copied()), Type::BYTEA_ARRAY)],
            )?;
            rows.iter().for_each(|row| _ = identities.remove(identity_in(row).as_str()));
        }
    }
    Ok(identities.pop_first())
}

/// Adds the players of a world that is being imported, each an identity and a name. Fails if the fleet has either already.
pub(crate) fn import(connection: &mut Connection, world: &str, players: &[(String, String)]) -> Result<(), StoreError> {
    let statement = "
        INSERT INTO tradelane.player SELECT *, $1, 1, NULL FROM unnest($2, $3) ON CONFLICT DO NOTHING RETURNING identity";
    for batch in players.chunks(2000) {
        let (identities, names): (Vec<_>, Vec<_>) =
            batch.iter().map(|(identity, name)| (identity.as_bytes(), name.as_str())).unzip();
        let rows = connection
            .query(statement, &[(&world, Type::TEXT), (&identities, Type::BYTEA_ARRAY), (&names, Type::TEXT_ARRAY)])?;
        let added = BTreeSet::from_iter(rows.iter().map(identity_in));
        if let Some((_, name)) = batch.iter().find(|(identity, _)| !added.contains(identity)) {
            return Err(StoreError::Io(format!(
                "the database has the player {name:?} already, or another of that name, and a player has one character in a fleet: use another database"
            )));
        }
    }
    Ok(())
}

/// Fails unless each carried record is in the world that holds its player.
pub(crate) fn check_places(connection: &mut Connection, carried: &[&str]) -> Result<(), StoreError> {
    let statement = "
        SELECT name, world FROM tradelane.record WHERE kind = ANY ($1)
        AND NOT EXISTS (SELECT FROM tradelane.player WHERE identity = record.name AND player.world = record.world) LIMIT 1";
    match connection.query(statement, &[(&as_bytes(carried.iter().copied()), Type::BYTEA_ARRAY)])?.first() {
        Some(row) => Err(StoreError::Damaged(format!(
            "{} has a record of the player {:?}, whom it does not hold",
            row.get::<_, &str>(1),
            identity_in(row)
        ))),
        None => Ok(()),
    }
}
