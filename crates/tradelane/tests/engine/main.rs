//! Stories of real servers and clients in virtual time.

mod audience;
mod bad_bytes;
mod budget;
mod conduct;
mod crowds;
mod events;
mod faults;
mod fields;
mod handshake;
mod leaving;
mod waiting_logins;

mod handover;
mod lists;
mod misuse;
mod ordered;
mod overhead;
mod paths;
mod prediction;
mod registration;
mod replication;
mod scene_index;
mod support;
mod values;
mod wire_format;
