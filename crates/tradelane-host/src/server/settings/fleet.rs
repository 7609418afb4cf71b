//! The settings for a world in a database.

use std::fmt;
use std::net::SocketAddr;

use anyhow::{Context, Result, bail};

use crate::ServerAddress;

/// A URL that may hold a password. Any text is taken, so that no parser's message repeats it.
#[derive(Clone, PartialEq)]
pub(in crate::server) struct DatabaseUrl(pub String);

impl DatabaseUrl {
    /// The flag's URL, or else that in the variable which this game's `serve` reads.
    pub fn of_flag_or_variable(flag: &Option<Self>, game: &str) -> Result<Self> {
        let name = format!("{}DATABASE", super::variable_prefix(game));
        let variable = || std::env::var(&name).ok().filter(|url| !url.is_empty()).map(Self);
        flag.clone().or_else(variable).with_context(|| format!("give the database with --database URL or {name}"))
    }
}

impl From<&str> for DatabaseUrl {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DatabaseUrl(..)")
    }
}

// The settings for a world in a database. A doc comment here would become the help of each command that has them.
#[derive(clap::Args, Clone, Debug, PartialEq)]
pub(in crate::server) struct FleetSettings {
    /// Keep the world in PostgreSQL, such as postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "URL")]
    database: Option<DatabaseUrl>,
    /// The world's name in that database. It is made if need be
    #[arg(long, value_name = "NAME")]
    system: Option<String>,
    /// Where players reach this server, so that other servers can send them here. Under Agones it is known
    #[arg(long, value_name = "HOST:PORT", value_parser = public)]
    pub public: Option<String>,
}

fn public(text: &str) -> Result<String, String> {
    let address = text.parse::<ServerAddress>().map_err(|_| "write a host and a port, such as game.example:7450")?;
    match address.host_and_port() {
        text if text.parse().is_ok_and(|address: SocketAddr| address.ip().is_unspecified()) => {
            Err("write an address that players can reach, such as game.example:7450".into())
        }
        text => Ok(text.into()),
    }
}

impl FleetSettings {
    /// The database's URL and the world's name, unless the world is in a folder or is not kept.
    pub fn world(&self) -> Result<Option<(&str, &str)>> {
        match (&self.database, &self.system) {
            (Some(DatabaseUrl(url)), Some(name)) => Ok(Some((url, name))),
            (None, None) => Ok(None),
            (Some(_), None) => bail!("name the world in the database with --system NAME"),
            (None, Some(_)) => bail!("--system names a world in a database: give that with --database URL"),
        }
    }
}
