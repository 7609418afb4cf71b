//! Congestion control and large transfers, on the networks that people have.

mod competing;
mod paths;
mod random;
mod rfc8867;
mod shared_loss;
mod stalls;
mod support;
mod uploads;
