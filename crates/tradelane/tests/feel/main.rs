//! Stories of prediction, smoothing, interpolation, rewinding and actions, in virtual time.

mod attachment;
mod blending;
mod corrections;
mod driving;
mod emitted;
mod handover;
mod inputs;
mod nearness;
mod projectiles;
mod remote;
mod replays;
mod rewinding;
mod rink;
mod spinning;
mod time;
mod transfers;
