//! Rendering the 3D world.

mod atmosphere;
mod camera_view;
mod draw_list;
mod far_land;
mod figures;
mod land;
mod mesher;
mod models;
mod paint;
mod particles;
mod scenery;
mod shapes;
mod ships;
mod things;
mod time_slice;

use bevy::prelude::*;
pub use camera_view::CameraView;
pub use land::Land;
pub use shapes::{CORNERS, axes};

use crate::game::Phase;

pub fn plugin(app: &mut App) {
    app.add_plugins(paint::plugin).init_resource::<Land>().init_resource::<CameraView>();
    app.init_resource::<draw_list::DrawList>()
        .init_resource::<models::MeshCache>()
        .init_resource::<far_land::FarLand>();
    app.add_systems(Startup, (camera_view::spawn_camera, scenery::spawn_sky));
    app.add_systems(Last, time_slice::renew);
    let models = (things::show, particles::show, scenery::show, draw_list::sync_entities).chain();
    app.add_systems(
        Update,
        (
            camera_view::aim,
            far_land::keep_mapped,
            atmosphere::follow_clock,
            land::keep_meshed,
            models,
            camera_view::place,
        )
            .chain()
            .in_set(Phase::Show),
    );
}
