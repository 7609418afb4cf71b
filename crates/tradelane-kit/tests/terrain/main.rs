//! Characters, ships and props in a voxel world.

mod country;
mod flying;
mod props;
mod walking;
