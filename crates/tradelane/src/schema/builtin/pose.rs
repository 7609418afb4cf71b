//! Where a body is, and what that is relative to.

use glam::{DQuat, DVec3};

use crate::base::NetId;
use crate::codec::{Kind, Shape};
use crate::value::{Capture, Options, Replicate, Restore, Shaping};

/// The field that says which entity a component's position and rotation are relative to, if any.
///
/// While it is set, the entity is seen by whoever sees its parent, and counts as being where its parent is. Its owner
/// is sent the parent too. Nothing is blended between two states with different parents. A component has at most one,
/// outside any option, enum or collection, and an entity has at most one such component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AttachedTo(pub Option<NetId>);

impl AttachedTo {
    /// Relative to the world.
    pub const NOTHING: Self = Self(None);
}

impl From<NetId> for AttachedTo {
    fn from(parent: NetId) -> Self {
        Self(Some(parent))
    }
}

/// Unlike an `EntityRef`, this does not read as null where the parent is not replicated. If it did, a relative position
/// would be taken for a world position.
impl Replicate for AttachedTo {
    fn shape(_: &Options, _: &mut Shaping) -> Shape {
        Shape::new(Kind::Entity).into_attachment()
    }

    fn capture(&self, _: &Options, out: &mut Capture) {
        out.words.push(NetId::to_word(self.0));
    }

    fn restore(_: &Options, input: &mut Restore) -> Self {
        Self(NetId::from_word(input.word()))
    }
}

/// A rigid body's place and motion, in its parent's axes or else in the world's. It is a [`Posed`] component as it is,
/// and can be a field of another.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    /// What the rest is relative to.
    pub parent: AttachedTo,
    /// In metres. Others see it to 1 cm, and its owner to 1 mm.
    #[replicate(step = 0.01, owner_step = 0.001, rate = velocity)]
    pub position: DVec3,
    /// In metres a second.
    #[replicate(step = 0.01, threshold = 2)]
    pub velocity: DVec3,
    /// From its own axes to its parent's.
    #[replicate(degrees = 0.05, owner_degrees = 0.002, rate = spin)]
    pub rotation: DQuat,
    /// The axis that it turns about, scaled by radians a second.
    #[replicate(step = 0.01, owner_step = 0.001, threshold = 0.5)]
    pub spin: DVec3,
}

/// A component that says where its entity is. Register it with [`Protocol::posed`](crate::Protocol::posed), and
/// [`Scene::pose`](crate::Scene::pose) then finds the entity in the world, through any parents.
///
/// ```
/// use tradelane::glam::{DQuat, DVec3};
/// use tradelane::{AttachedTo, Pose, Posed, Replicate};
///
/// #[derive(Replicate, Default)]
/// struct Turret {
///     hull: AttachedTo,
///     #[replicate(step = 0.01)]
///     mount: DVec3,
///     #[replicate(step = 0.5, wrap = 360)]
///     yaw_deg: f64,
/// }
///
/// impl Posed for Turret {
///     fn pose(&self) -> Pose {
///         let rotation = DQuat::from_rotation_y(self.yaw_deg.to_radians());
///         Pose { parent: self.hull, position: self.mount, rotation, ..Pose::default() }
///     }
/// }
/// ```
pub trait Posed: Replicate + Default {
    /// Relative to its [`AttachedTo`] field, if it has one.
    fn pose(&self) -> Pose;
}

impl Posed for Pose {
    fn pose(&self) -> Pose {
        *self
    }
}

impl Pose {
    /// At rest at a place in the world.
    pub fn at(position: DVec3) -> Self {
        Self { position, ..Self::default() }
    }

    /// Transforms a point from the body's own axes to its parent's.
    pub fn point(&self, own: DVec3) -> DVec3 {
        self.position + self.rotation * own
    }

    /// Composes two poses: makes `child`, which is relative to this pose, relative to this pose's parent.
    #[must_use]
    pub fn carry(&self, child: &Self) -> Self {
        let arm = self.rotation * child.position;
        Self {
            parent: self.parent,
            position: self.position + arm,
            velocity: self.velocity + self.spin.cross(arm) + self.rotation * child.velocity,
            rotation: self.rotation * child.rotation,
            spin: self.spin + self.rotation * child.spin,
        }
    }

    /// The inverse of [`carry`](Self::carry): makes `other` relative to the entity `parent`, whose pose is `self`.
    #[must_use]
    pub fn take_aboard(&self, parent: NetId, other: &Self) -> Self {
        let (arm, inwards) = (other.position - self.position, self.rotation.conjugate());
        Self {
            parent: parent.into(),
            position: inwards * arm,
            velocity: inwards * (other.velocity - self.velocity - self.spin.cross(arm)),
            rotation: inwards * other.rotation,
            spin: inwards * (other.spin - self.spin),
        }
    }

    /// The pose after coasting for `seconds`, which should be about a tick. It uses no trigonometry, so every platform
    /// gets the same result.
    #[must_use]
    pub fn advanced(&self, seconds: f64) -> Self {
        let turn = DQuat::from_vec4((self.spin * seconds / 2.0).extend(1.0));
        let rotation = if self.spin == DVec3::ZERO { self.rotation } else { (turn * self.rotation).normalize() };
        Self { position: self.position + self.velocity * seconds, rotation, ..*self }
    }
}
