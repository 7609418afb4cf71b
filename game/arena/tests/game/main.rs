//! The game, played in virtual time over seeded links.

mod pushing;
mod shots;
mod table;
