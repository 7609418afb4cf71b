//! Stories of ships, passengers and props, in virtual time.

mod autopilot;
mod combat;
mod docking;
mod flying;
mod lanes;
mod props;
mod ramming;
mod riding;
mod sector;
