//! Server apps and client apps, over a simulated link.

mod apps;
mod mirroring;
mod modes;
mod relations;
