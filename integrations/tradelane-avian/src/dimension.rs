//! What the plugin needs of avian2d or avian3d. The two crates have the same names for different types.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::InternedSystemSet;

use crate::mismatch::Properties;
use crate::setup::BodyKind;

/// A collision's message, with its two colliders.
pub trait Collision: Message + Copy {
    fn colliders(&self) -> [Entity; 2];
}

pub trait Dimension: 'static {
    type RigidBody: Component + Copy + From<BodyKind> + Into<BodyKind>;
    type Collider: Component;
    type RigidBodyDisabled: Component + Default;
    type ColliderDisabled: Component + Default;
    type SleepingDisabled: Component + Default;
    type RecomputeMassProperties: Component + Default;
    type CollisionStart: Collision;
    type CollisionEnd: Collision;

    /// Avian's sets, in the order that they run: preparing, stepping, and writing back to `Transform`.
    fn sets() -> [InternedSystemSet; 3];

    /// Adds the systems that cannot be written for both dimensions at once.
    fn add_systems(app: &mut App);

    /// What decides how an entity moves and collides, and is not replicated.
    fn properties(world: &World, entity: EntityRef) -> Properties;
}

/// Implements [`Dimension`] with the avian whose prelude is in scope.
macro_rules! dimension {
    ($name:ty) => {
        const _: () = {
            use $crate::dimension::{Collision, Dimension};
            use $crate::setup::BodyKind;

            impl Dimension for $name {
                type RigidBody = RigidBody;
                type Collider = Collider;
                type RigidBodyDisabled = RigidBodyDisabled;
                type ColliderDisabled = ColliderDisabled;
                type SleepingDisabled = SleepingDisabled;
                type RecomputeMassProperties = RecomputeMassProperties;
                type CollisionStart = CollisionStart;
                type CollisionEnd = CollisionEnd;

                fn sets() -> [bevy_ecs::schedule::InternedSystemSet; 3] {
                    [PhysicsSystems::Prepare, PhysicsSystems::StepSimulation, PhysicsSystems::Writeback].map(|set| set.intern())
                }

                fn add_systems(app: &mut App) {
                    let is_altered = |time: Res<bevy_time::Time<Physics>>| time.is_paused() || time.relative_speed() != 1.0;
                    let report = || {
                        tracing::error!(
                            "`Time<Physics>` is not replicated, so clients would predict at full speed: leave it alone, and pause \
                             `Time<Virtual>` on the server"
                        )
                    };
                    app.add_systems(tradelane_bevy::NetTick, report.run_if(is_altered.and_then(run_once)));
                }

                fn properties(world: &World, entity: EntityRef) -> $crate::mismatch::Properties {
                    fn of<T: Component + std::fmt::Debug>(entity: EntityRef) -> String {
                        entity.get::<T>().map_or(String::new(), |value| format!("{value:.3?}"))
                    }

                    let shape = entity.get::<Collider>().map(Collider::shape);
                    let shape = shape.map(|shape| (shape.shape_type(), shape.compute_local_aabb()));
                    let surface = [of::<CollisionLayers>, of::<Sensor>, of::<Friction>, of::<Restitution>];
                    let joints = world.get_resource::<JointGraph>().map(|graph| graph.joints_of(entity.id()).count());
                    let mass = entity.get::<ComputedMass>().map_or(0.0, |mass| mass.value());
                    let distribution = [of::<AngularInertia>, of::<CenterOfMass>];
                    let motion = [
                        of::<GravityScale>,
                        of::<LinearDamping>,
                        of::<AngularDamping>,
                        of::<LockedAxes>,
                        of::<Dominance>,
                        of::<MaxLinearSpeed>,
                        of::<MaxAngularSpeed>,
                    ];
                    [
                        format!("{shape:.3?}"),
                        shape.map_or(String::new(), |_| surface.map(|of| of(entity)).concat()),
                        format!("{joints:?}"),
                        format!("{mass:.2e} {}", distribution.map(|of| of(entity)).concat()),
                        format!("{:.3?} {}", world.get_resource::<Gravity>(), motion.map(|of| of(entity)).concat()),
                    ]
                }
            }

            impl From<BodyKind> for RigidBody {
                fn from(kind: BodyKind) -> Self {
                    match kind {
                        BodyKind::Dynamic => Self::Dynamic,
                        BodyKind::Static => Self::Static,
                        BodyKind::Kinematic => Self::Kinematic,
                    }
                }
            }

            impl From<RigidBody> for BodyKind {
                fn from(body: RigidBody) -> Self {
                    match body {
                        RigidBody::Dynamic => Self::Dynamic,
                        RigidBody::Static => Self::Static,
                        RigidBody::Kinematic => Self::Kinematic,
                    }
                }
            }

            impl Collision for CollisionStart {
                fn colliders(&self) -> [Entity; 2] {
                    [self.collider1, self.collider2]
                }
            }

            impl Collision for CollisionEnd {
                fn colliders(&self) -> [Entity; 2] {
                    [self.collider1, self.collider2]
                }
            }
        };
    };
}

pub(crate) use dimension;
