//! The one tick that the server runs, and that a client predicts and replays.
//!
//! A rapier world remembers contacts, impulses and what is asleep, and a replay could restore none of that. So each
//! tick builds a new world from the replicated state, steps it once and drops it.

use std::collections::BTreeMap;

use rapier2d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle};
use tradelane::{NetId, PredictError, Simulation};

use crate::Vec2;
use crate::map::{CRATE_HALF_SIDE_M, PLAYER_RADIUS_M, WALLS};
use crate::state::{Crate, Player, TICK_RATE, Teleport};

/// How fast a player walks.
pub const SPEED_M_PER_S: f32 = 6.0;
const ACCELERATION_M_PER_S2: f32 = 40.0;
const CRATE_DRAG_PER_S: f32 = 6.0;
/// Drag alone would never bring a crate to rest.
const CRATE_FRICTION_M_PER_S2: f32 = 10.0;
const CRATE_FRICTION_DEG_PER_S2: f32 = 600.0;

/// The bodies that one side moves: all of them on the server, and the crates and its own player on a client.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bodies {
    /// The players, by entity.
    pub players: BTreeMap<NetId, Player>,
    /// The crates, by entity.
    pub crates: BTreeMap<NetId, Crate>,
}

/// Moves `bodies` through the tick that `side` is running, and commits them.
pub fn tick(side: &mut impl Simulation, bodies: &mut Bodies) -> Result<(), PredictError> {
    for (&id, player) in &mut bodies.players {
        player.controls = side.input(id)?;
        if let Some(teleport) = side.commands::<Teleport>(id).last() {
            (player.position, player.velocity) = (teleport.to, Vec2::ZERO);
        }
    }
    // Players that this side does not move still push and block. Both sides add players in the order of their ids.
    let mut everyone: BTreeMap<NetId, Player> = side.others().iter().collect();
    everyone.extend(&bodies.players);

    let mut world = walled_world();
    let players: BTreeMap<_, _> = everyone.iter().map(|(&id, player)| (id, add_player(&mut world, player))).collect();
    let crates: Vec<_> = bodies.crates.values().map(|cargo| add_crate(&mut world, cargo)).collect();
    world.step();

    for (&id, player) in &mut bodies.players {
        let body = &world.bodies[players[&id]];
        (player.position, player.velocity) = (body.translation(), body.linvel());
        side.commit(id, player)?;
        if side.commands::<Teleport>(id).next().is_some() {
            side.mark_teleport(id);
        }
    }
    for ((&id, cargo), handle) in bodies.crates.iter_mut().zip(crates) {
        let body = &world.bodies[handle];
        (cargo.position, cargo.velocity) = (body.translation(), body.linvel());
        (cargo.angle_deg, cargo.spin_deg_per_s) = (body.rotation().angle().to_degrees(), body.angvel().to_degrees());
        side.commit(id, cargo)?;
    }
    Ok(())
}

fn walled_world() -> PhysicsWorld {
    let mut world = PhysicsWorld { gravity: Vec2::ZERO, ..Default::default() };
    let tick_s = TICK_RATE.interval().as_secs_f32();
    world.integration_parameters.dt = tick_s;
    // Contacts are found a tick's walk ahead, so that nobody sinks into a wall.
    world.integration_parameters.normalized_prediction_distance = SPEED_M_PER_S * tick_s;
    for wall in WALLS {
        let shape = ColliderBuilder::cuboid(wall.half_size.x, wall.half_size.y);
        world.insert_collider(shape.translation(wall.centre).friction(0.0), None);
    }
    world
}

fn add_player(world: &mut PhysicsWorld, player: &Player) -> RigidBodyHandle {
    let wanted = player.controls.walk.clamp_length_max(1.0) * SPEED_M_PER_S;
    let velocity = player.velocity.move_towards(wanted, ACCELERATION_M_PER_S2 * world.integration_parameters.dt);
    let body = RigidBodyBuilder::dynamic().translation(player.position).linvel(velocity).lock_rotations();
    world.insert(body, ColliderBuilder::ball(PLAYER_RADIUS_M).mass(1.0).friction(0.0)).0
}

fn add_crate(world: &mut PhysicsWorld, cargo: &Crate) -> RigidBodyHandle {
    let tick_s = world.integration_parameters.dt;
    let spin_lost = cargo.spin_deg_per_s.clamp(-CRATE_FRICTION_DEG_PER_S2 * tick_s, CRATE_FRICTION_DEG_PER_S2 * tick_s);
    let body = RigidBodyBuilder::dynamic()
        .translation(cargo.position)
        .rotation(cargo.angle_deg.to_radians())
        .linvel(cargo.velocity.move_towards(Vec2::ZERO, CRATE_FRICTION_M_PER_S2 * tick_s))
        .angvel((cargo.spin_deg_per_s - spin_lost).to_radians())
        .linear_damping(CRATE_DRAG_PER_S)
        .angular_damping(CRATE_DRAG_PER_S);
    world.insert(body, ColliderBuilder::cuboid(CRATE_HALF_SIDE_M, CRATE_HALF_SIDE_M).mass(1.2)).0
}
