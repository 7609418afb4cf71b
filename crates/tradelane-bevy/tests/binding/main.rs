//! Server apps and client apps, over a simulated link.

mod actions;
mod apps;
mod audiences;
mod disabled;
mod drawing;
mod emitted;
mod events;
mod mirroring;
mod modes;
mod play;
mod posing;
mod registering;
mod relations;
mod simulating;
mod steering;
