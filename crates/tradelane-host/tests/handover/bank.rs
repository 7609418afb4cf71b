//! The smallest game in which a wrong handover shows: coins pass between players and their world's chest on every tick.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tradelane::{ClientId, Protocol, Server, ServerNotice};
use tradelane_host::{Format, Game, Handle, NoSettings, Reader, Result, Snapshot, Start};
use tradelane_store::Records;

pub const PURSE: &str = "purse";
const FIRST_COINS: i64 = 1_000_000;

#[derive(Serialize, Deserialize, Clone, Copy, Default)]
struct Chest {
    coins: i64,
    /// All that this world has given to newcomers.
    minted: i64,
}

pub struct Bank {
    server: Server,
    host: Handle,
    saved: Reader,
    chest: Chest,
    present: BTreeMap<ClientId, String>,
    /// The purses of those who are here, or have left and may not be saved yet.
    purses: BTreeMap<String, i64>,
    /// The mistake of a game that has no `forget_player`.
    pub keeps_purses: bool,
}

impl Bank {
    pub fn player(&self, identity: &str) -> Option<ClientId> {
        self.present.iter().find(|(_, other)| *other == identity).map(|(&client, _)| client)
    }

    pub fn hand_over(&mut self, identity: &str, world: &str) -> bool {
        self.player(identity).is_some_and(|player| self.host.hand_over(&mut self.server, player, world).is_ok())
    }

    fn on_join(&mut self, client: ClientId) -> Result<()> {
        let Some(identity) = self.host.gate().identity(client).map(|identity| identity.0) else { return Ok(()) };
        if !self.purses.contains_key(&identity) {
            let saved = self.saved.get(PURSE, &identity)?;
            self.chest.minted += saved.map_or(FIRST_COINS, |_| 0);
            self.purses.insert(identity.clone(), saved.unwrap_or(FIRST_COINS));
        }
        self.present.insert(client, identity);
        Ok(())
    }
}

impl Game for Bank {
    const FORMAT: Format = Format { game: "bank", migrations: &[] };
    const CARRIED: &'static [&'static str] = &[PURSE];
    type Settings = NoSettings;

    fn start(Start { config, records, saved, host, .. }: Start<NoSettings>) -> Result<Self> {
        let (server, chest) = (Server::new(Protocol::new(), config)?, records.get("chest", "")?.unwrap_or_default());
        Ok(Self { server, host, saved, chest, present: BTreeMap::new(), purses: BTreeMap::new(), keeps_purses: false })
    }

    fn server(&mut self) -> &mut Server {
        &mut self.server
    }

    fn tick(&mut self) -> Result<()> {
        while let Some(notice) = self.server.poll() {
            match notice {
                ServerNotice::Joined(client) => self.on_join(client)?,
                ServerNotice::Left { client, .. } => _ = self.present.remove(&client),
                _ => {}
            }
        }
        for identity in self.present.values() {
            self.purses.entry(identity.clone()).and_modify(|coins| *coins -= 1);
            self.chest.coins += 1;
        }
        Ok(())
    }

    fn save(&mut self, snapshot: &mut Snapshot) {
        snapshot.put("chest", "", self.chest);
        self.purses.iter().for_each(|(identity, &coins)| snapshot.put(PURSE, identity, coins));
    }

    fn forget_player(&mut self, identity: &str) {
        (!self.keeps_purses).then(|| self.purses.remove(identity));
    }
}

/// The coins in some worlds' saves, less those that were minted.
pub fn surplus(worlds: &BTreeMap<String, Records>) -> i64 {
    let of_world = |records: &Records| {
        let chest: Chest = records.get("chest", "").unwrap().unwrap_or_default();
        records.all::<i64>(PURSE).unwrap().values().sum::<i64>() + chest.coins - chest.minted
    };
    worlds.values().map(of_world).sum()
}
