//! Server apps and client apps, over a simulated link.

mod actions;
mod apps;
mod drawing;
mod mirroring;
mod modes;
mod play;
mod posing;
mod relations;
mod simulating;
mod steering;
