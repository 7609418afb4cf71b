//! Running many servers: their worlds and players in PostgreSQL, and Agones to start and watch them. `docs/fleet.md` is the manual.
//!
//! A `Database` holds worlds by name. A server that opens one gets a `Lease` on it and a `Postgres` store. Each opening raises the world's
//! *epoch*, and every commit checks that. So a server that was paused and replaced cannot write.
//!
//! Each player is held by one world, whose records include those that the player carries. A handover has two steps. The holder commits an
//! [`Offer`] together with its save. The next world's [`Claim`] then moves the records, in one transaction.
//!
//! Games use this through `tradelane-host`, whose feature `fleet` gives a dedicated server `--database`.

#[cfg(feature = "agones")]
mod agones;
mod messages;
#[cfg(feature = "postgres")]
mod postgres;

#[cfg(feature = "agones")]
pub use agones::Agones;
pub use messages::{Arrival, Claim, Claimed, Destination, Directory, News, OFFER_KIND, Offer, ROSTER_KIND};
#[cfg(feature = "postgres")]
pub use postgres::{Claims, Database, Import, Lease, ListedWorld, Listing, OpenWorld, Postgres, Standing};
