//! The server's simulation of props, by rapier.

use std::collections::BTreeMap;
use std::time::Duration;

use glam::{DQuat, DVec3};
use rapier3d_f64::math::{Pose as Placement, Rotation, Vector};
use rapier3d_f64::prelude::{ColliderBuilder, PhysicsWorld, RigidBody, RigidBodyBuilder, RigidBodyHandle, SharedShape};
use tradelane::{Pose, Volume};

use super::{Prop, PropShape};
use crate::collision::{Figure, FlatGround};

const MIN_SIZE_M: f64 = 0.01;
/// Without damping a ball would roll for ever, and never sleep.
const SPIN_DAMPING_PER_S: f64 = 1.0;
/// A kinematic body that moves faster has teleported, and sweeps nothing along.
const MAX_PUSH_M_PER_S: f64 = 400.0;
/// A kinematic body that moves further in a tick could tunnel through a prop, so it is swept instead, and knocks props
/// aside.
const MAX_STEP_M: f64 = 0.3;

/// A capsule that pushes props, and is never pushed back.
struct KinematicBody {
    handle: RigidBodyHandle,
    figure: Figure,
    feet: DVec3,
    is_renewed: bool,
}

/// Props, the solids that they lie on, and the bodies that push them. `K` is the game's name for an entity.
///
/// The bodies that push are kinematic: never pushed back, so a player's prediction need not know of props. A step
/// visits only the props that are awake, unless such a body is moving fast.
///
/// ```
/// use std::time::Duration;
/// use tradelane::Pose;
/// use tradelane_kit::{FlatGround, PropShape, PropWorld, glam::DVec3};
///
/// let mut props = PropWorld::new(DVec3::NEG_Y * 20.0);
/// props.add_ground(FlatGround::default());
/// props.insert("crate", PropShape::default(), &Pose::at(DVec3::Y * 3.0));
/// let mut height_m = 3.0;
/// for _ in 0..180 {
///     props.step(Duration::from_secs(1) / 60, |_, prop| height_m = prop.position.y);
/// }
/// assert!((height_m - 0.5).abs() < 0.01 && props.awake() == 0);
/// ```
#[doc(alias("physics", "rapier"))]
pub struct PropWorld<K> {
    pub(super) world: PhysicsWorld,
    pub(super) props: BTreeMap<K, RigidBodyHandle>,
    /// Each prop's key, indexed by its handle's index.
    keys: Vec<Option<K>>,
    kinematics: BTreeMap<K, KinematicBody>,
    /// The props that were awake after the last step, or have been woken since.
    pub(super) awake: Vec<RigidBodyHandle>,
    #[cfg(feature = "voxel")]
    pub(super) terrain: super::terrain::Terrain,
}

impl KinematicBody {
    /// If the body's sweep from `start` hits the prop, knocks the prop out of the way, but never downwards into the
    /// floor.
    fn knock_aside(&self, start: DVec3, seconds: f64, prop: RigidBodyHandle, world: &mut PhysicsWorld) {
        let (Figure { radius_m, height_m }, motion) = (self.figure, self.feet - start);
        let ends = [radius_m, radius_m.max(height_m - radius_m)].map(|up| (start + DVec3::Y * up).into());
        let (Prop { position, velocity, .. }, collider) =
            (prop_of(&world.bodies[prop]), world.bodies[prop].colliders()[0]);
        let size_m = world.colliders[collider].shape().compute_local_bounding_sphere().radius;
        let Some(touch) = Volume::Capsule { ends, radius: radius_m }.sweep_ball(size_m, position, -motion) else {
            return;
        };
        let away = DVec3::from(touch.normal).max(DVec3::NEG_ONE.with_y(0.0)).normalize_or_zero();
        let closing = (motion / seconds - velocity).dot(away);
        if closing > 0.0 {
            world.bodies[prop].set_linvel(vector(velocity + away * closing), true);
        }
    }
}

pub(super) fn vector(vector: DVec3) -> Vector {
    vector.to_array().into()
}

fn placement(position: impl Into<[f64; 3]>, rotation: impl Into<[f64; 4]>) -> Placement {
    Placement::from_parts(position.into().into(), Rotation::from_array(rotation.into()).normalize())
}

pub(super) fn prop_of(body: &RigidBody) -> Prop {
    Prop {
        position: body.translation().to_array().into(),
        velocity: if body.is_sleeping() || !body.is_enabled() { DVec3::ZERO } else { body.linvel().to_array().into() },
        rotation: DQuat::from_array(body.rotation().to_array()),
    }
}

impl<K: Copy + Ord> PropWorld<K> {
    /// With nothing in it. Gravity is in metres a second squared.
    pub fn new(gravity: DVec3) -> Self {
        let world = PhysicsWorld { gravity: vector(gravity), ..PhysicsWorld::default() };
        let (props, keys, kinematics, awake) = Default::default();
        Self {
            world,
            props,
            keys,
            kinematics,
            awake,
            #[cfg(feature = "voxel")]
            terrain: Default::default(),
        }
    }

    /// Adds a floor without end.
    pub fn add_ground(&mut self, ground: FlatGround) {
        let floor = ColliderBuilder::new(SharedShape::halfspace(Vector::Y));
        self.world.insert_collider(floor.translation(Vector::Y * ground.height_m), None);
    }

    /// Adds a solid that never moves.
    pub fn add_solid(&mut self, solid: Volume) {
        let collider = match solid {
            Volume::Ball { centre, radius } => ColliderBuilder::ball(radius).translation(centre.0.into()),
            Volume::Capsule { ends: [a, b], radius } => {
                ColliderBuilder::capsule_from_endpoints(a.0.into(), b.0.into(), radius)
            }
            Volume::Cuboid { centre, rotation, half_extents: [x, y, z] } => {
                ColliderBuilder::cuboid(x, y, z).position(placement(centre.0, rotation))
            }
            _ => unreachable!("the kit is released with the engine, and knows each of its volumes"),
        };
        self.world.insert_collider(collider, None);
    }

    /// Adds a prop at a pose in the world, in place of any with this key. Rapier sets aside one whose numbers are not
    /// finite, and it is never reported.
    pub fn insert(&mut self, key: K, shape: PropShape, pose: &Pose) {
        self.remove(key);
        let collider = match shape {
            PropShape::Ball { radius_m } => ColliderBuilder::ball(radius_m.max(MIN_SIZE_M)),
            PropShape::Crate { half_size } => {
                let [x, y, z] = half_size.to_array().map(|half| half.max(MIN_SIZE_M));
                ColliderBuilder::cuboid(x, y, z)
            }
        };
        let body = RigidBodyBuilder::dynamic()
            .pose(placement(pose.position, pose.rotation))
            .linvel(vector(pose.velocity))
            .angvel(vector(pose.spin))
            .angular_damping(SPIN_DAMPING_PER_S);
        let (handle, _) = self.world.insert(body, collider);
        let index = handle.into_raw_parts().0 as usize;
        self.keys.resize(self.keys.len().max(index + 1), None);
        self.keys[index] = Some(key);
        self.props.insert(key, handle);
        self.awake.push(handle);
    }

    /// Takes a prop out, if it is there. What lay on it wakes.
    pub fn remove(&mut self, key: K) {
        if let Some(handle) = self.props.remove(&key) {
            self.keys[handle.into_raw_parts().0 as usize] = None;
            self.world.remove_body(handle);
        }
    }

    /// A prop's place, velocity and spin, for a save. [`insert`](Self::insert) puts it back.
    pub fn pose(&self, key: K) -> Option<Pose> {
        let body = &self.world.bodies[*self.props.get(&key)?];
        let (Prop { position, rotation, .. }, velocity) = (prop_of(body), body.linvel().to_array().into());
        Some(Pose { rotation, velocity, spin: body.angvel().to_array().into(), ..Pose::at(position) })
    }

    /// Adds to a prop's velocity, as a blast does, and wakes it. A change that is not finite is ignored.
    #[doc(alias = "impulse")]
    pub fn shove(&mut self, key: K, change: DVec3) {
        if let Some(&handle) = self.props.get(&key).filter(|_| change.is_finite()) {
            let body = &mut self.world.bodies[handle];
            body.set_linvel(body.linvel() + vector(change), true);
            self.awake.push(handle);
        }
    }

    /// Says where a body that pushes props is after this tick. Call it before each step, or the body is taken out,
    /// as it is for numbers that are not finite.
    #[doc(alias = "kinematic body")]
    pub fn push_with(&mut self, key: K, figure: Figure, feet: DVec3) {
        if !(feet.is_finite() && figure.radius_m > 0.0 && (figure.radius_m + figure.height_m).is_finite()) {
            return;
        }
        if let Some(resized) = self.kinematics.get(&key).filter(|kinematic| kinematic.figure != figure) {
            self.world.remove_body(resized.handle);
            self.kinematics.remove(&key);
        }
        let kinematic = self.kinematics.entry(key).or_insert_with(|| {
            let capsule =
                ColliderBuilder::capsule_y((figure.height_m / 2.0 - figure.radius_m).max(0.0), figure.radius_m);
            let body = RigidBodyBuilder::kinematic_position_based().translation(vector(feet));
            // With friction the capsule would drag a prop down into the floor as it passed.
            let capsule = capsule.translation(Vector::Y * figure.height_m / 2.0).friction(0.0);
            KinematicBody { handle: self.world.insert(body, capsule).0, figure, feet, is_renewed: true }
        });
        (kinematic.feet, kinematic.is_renewed) = (feet, true);
    }

    /// Runs one tick. It calls `moved` for each prop that is awake, and once more for one that has fallen asleep.
    pub fn step(&mut self, delta: Duration, mut moved: impl FnMut(K, Prop)) {
        self.move_kinematics(delta);
        self.world.integration_parameters.dt = delta.as_secs_f64();
        self.world.step();
        let Self { world, keys, awake, .. } = self;
        let key_of = |handle: RigidBodyHandle| keys.get(handle.into_raw_parts().0 as usize).copied().flatten();
        for handle in awake.drain(..) {
            let is_waiting = |body: &RigidBody| !body.is_enabled() && body.translation().is_finite();
            let asleep = world.bodies.get(handle).filter(|body| body.is_sleeping() || is_waiting(body));
            key_of(handle).zip(asleep).into_iter().for_each(|(key, body)| moved(key, prop_of(body)));
        }
        for (handle, body) in world.active_bodies().filter(|(_, body)| !body.is_sleeping() && body.is_enabled()) {
            if let Some(key) = key_of(handle) {
                awake.push(handle);
                moved(key, prop_of(body));
            }
        }
    }

    fn move_kinematics(&mut self, delta: Duration) {
        let Self { world, kinematics, props, .. } = self;
        kinematics.retain(|_, kinematic| {
            if !std::mem::take(&mut kinematic.is_renewed) {
                world.remove_body(kinematic.handle);
                return false;
            }
            let (from, to) = (world.bodies[kinematic.handle].translation(), vector(kinematic.feet));
            let is_fast = from.distance(to) > MAX_STEP_M;
            let capsule = world.bodies[kinematic.handle].colliders()[0];
            if world.colliders[capsule].is_enabled() == is_fast {
                world.colliders[capsule].set_enabled(!is_fast);
            }
            if is_fast {
                let (start, seconds) = (DVec3::from(from.to_array()), delta.as_secs_f64());
                if from.distance(to) <= MAX_PUSH_M_PER_S * seconds {
                    props.values().for_each(|&prop| kinematic.knock_aside(start, seconds, prop, world));
                }
                world.bodies[kinematic.handle].set_translation(to, true);
            } else if from != to {
                world.bodies[kinematic.handle].set_next_kinematic_translation(to);
            }
            true
        });
    }

    /// How many props were awake after the last step, or have been added or shoved since.
    pub fn awake(&self) -> usize {
        self.awake.len()
    }
}
