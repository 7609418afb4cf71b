//! A block's shape, collision and effect on light.

use crate::bounds::Bounds;

/// An amount of light, from 0 to 15.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Level(u8);

impl Level {
    /// Darkness.
    pub const NONE: Self = Self(0);
    /// Open daylight.
    pub const FULL: Self = Self(15);

    /// More than 15 is 15.
    pub const fn new(level: u8) -> Self {
        if level < Self::FULL.0 { Self(level) } else { Self::FULL }
    }

    /// From 0 to 15.
    pub const fn get(self) -> u8 {
        self.0
    }
}

/// What a block's shape does to a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matter {
    /// It stops bodies and shots. Nothing can be placed in it.
    Solid,
    /// Characters swim in it. It cannot be dug, and it does not flow.
    Liquid,
    /// Bodies pass through it, like a plant.
    Passable,
}

/// How a block collides, and what it does to light. Start from one of the ready-made ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    /// Boxes within [`Bounds::CUBE`].
    pub shape: Vec<Bounds>,
    /// What the boxes do to a body.
    pub matter: Matter,
    /// The levels that light loses on entering the block. Light loses at least 1 for each block, but full sunlight
    /// falls straight through blocks of no opacity.
    pub opacity: Level,
    /// The light that the block emits.
    pub emission: Level,
}

impl Material {
    /// A cube that stops bodies and light.
    pub fn solid() -> Self {
        Self { shape: vec![Bounds::CUBE], matter: Matter::Solid, opacity: Level::FULL, emission: Level::NONE }
    }

    /// Boxes that stop bodies, and let light by, like a slab or a chest.
    pub fn shaped(shape: impl IntoIterator<Item = Bounds>) -> Self {
        Self { shape: shape.into_iter().collect(), opacity: Level::NONE, ..Self::solid() }
    }

    /// A box that can be pointed at and dug, and stops nothing.
    pub fn passable(shape: Bounds) -> Self {
        Self { matter: Matter::Passable, ..Self::shaped([shape]) }
    }

    /// A cube to swim in, which dims light.
    pub fn liquid() -> Self {
        Self { matter: Matter::Liquid, opacity: Level::new(2), ..Self::solid() }
    }

    /// Whether a player can point at it and dig it.
    pub fn is_tangible(&self) -> bool {
        self.matter != Matter::Liquid && !self.shape.is_empty()
    }

    /// Whether it stops bodies.
    pub fn is_solid(&self) -> bool {
        self.matter == Matter::Solid && !self.shape.is_empty()
    }
}
