//! The world in three dimensions.

mod atmosphere;
mod cast;
mod figures;
mod land;
mod lens;
mod mesher;
mod models;
mod paint;
mod particles;
mod scenery;
mod shapes;
mod things;
mod vessels;

use bevy::prelude::*;
pub use land::Land;
pub use lens::Lens;
pub use shapes::{CORNERS, axes};

use crate::game::Phase;

pub fn plugin(app: &mut App) {
    app.add_plugins(paint::plugin).init_resource::<Land>().init_resource::<Lens>();
    app.init_resource::<cast::Cast>().init_resource::<models::Built>();
    app.add_systems(Startup, (lens::spawn_camera, scenery::spawn_sky));
    let models = (things::show, particles::show, scenery::show, cast::stage).chain();
    app.add_systems(
        Update,
        (lens::aim, atmosphere::follow_clock, land::keep_meshed, models, lens::place).chain().in_set(Phase::Show),
    );
}
