//! Stories of real servers and clients in virtual time.

mod bad_bytes;
mod events;
mod faults;
mod handshake;
mod leaving;
mod misuse;
mod prediction;
mod replication;
mod support;
mod values;
mod wire_format;
