//! Running many servers: their worlds in PostgreSQL, and Agones to start and watch them. `docs/fleet.md` is the manual.
//!
//! A [`Database`] holds worlds by name. A server that [opens](Database::open_world) one gets a [`Lease`] on it and a [`Postgres`] store.
//! Each opening raises the world's *epoch*, and every commit checks that. So a server that was paused and replaced cannot write.
//!
//! Games use this through `tradelane-host`, whose feature `fleet` gives a dedicated server `--database`.

mod agones;
mod connection;
mod database;
mod lease;
mod schema;
mod store;
mod url;

pub use agones::Agones;
pub use database::{Database, ListedWorld, OpenWorld};
pub use lease::{Lease, Listing, Standing};
pub use store::Postgres;
