//! Server apps and client apps, over a simulated link.

mod actions;
mod any_component;
mod apps;
mod audiences;
mod compat;
mod disabled;
mod drawing;
mod emitted;
mod events;
mod fixed_step;
mod globals;
mod hosting;
mod mirroring;
mod modes;
mod party;
mod play;
mod players;
mod posing;
mod registering;
mod relations;
mod relaying;
mod requests;
mod sessions;
mod simulating;
mod steering;
mod transforms;
