//! The fleet's state in PostgreSQL.

mod connection;
mod database;
mod lease;
mod players;
mod roster;
mod schema;
mod store;
mod url;

pub use database::{Database, Import, ListedWorld, OpenWorld};
pub use lease::{Lease, Listing, Standing};
pub use players::Claims;
pub use store::Postgres;
