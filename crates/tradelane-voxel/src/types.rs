//! The kinds of block that a game has.

use std::collections::BTreeMap;

use tradelane::Printable;

use crate::bounds::Bounds;
use crate::limits::{MAX_BLOCK_NAME_BYTES, MAX_BLOCKS};
use crate::material::{Material, Matter};

/// A type of block in one combination of its states. It is a handle into the [`BlockTypes`] that made it, and means
/// nothing on another machine, so send or save its [name](BlockTypes::name).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub(crate) u16);

impl Block {
    /// Nothing. Every game has it, as `air`.
    pub const AIR: Self = Self(0);
}

/// A way in which blocks of one type differ, such as their facing or growth. Its values count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    /// Lower-case letters, digits and `_`.
    pub name: &'static str,
    /// How many values it has.
    pub values: u8,
}

/// Why a type of block was not added.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TypeError {
    /// A type's or a state's name is empty, or has a character that is not allowed.
    #[error("`{}` is no name for a block or a state: use a to z, 0 to 9, `_`, `.` and `:`", Printable(.0))]
    BadName(String),
    /// The name, with its states, is longer than [`MAX_BLOCK_NAME_BYTES`].
    #[error("the name `{0}` is over {MAX_BLOCK_NAME_BYTES} bytes")]
    LongName(String),
    /// Another type has the name, or another state of the same type does.
    #[error("the name `{0}` is taken")]
    Taken(String),
    /// The named state has no values.
    #[error("the state `{0}` needs at least one value")]
    NoValues(String),
    /// The type would take the total beyond [`MAX_BLOCKS`].
    #[error("`{0}` would make over {MAX_BLOCKS} blocks, counting each combination of states")]
    TooMany(String),
    /// A box is empty, or sticks out.
    #[error("each box in the shape of `{0}` must have a volume, and lie within `Bounds::CUBE`")]
    BadShape(String),
}

struct Entry {
    name: String,
    /// The block of this type with every state at 0. The type's other blocks follow that one, with the first state
    /// changing fastest.
    first: Block,
    states: std::sync::Arc<[State]>,
    material: Material,
}

/// The types of block that a program knows. A client must have those that its server uses, added in any order.
///
/// ```
/// use tradelane_voxel::{BlockTypes, Bounds, Material, State};
///
/// const GROWTH: State = State { name: "growth", values: 8 };
///
/// let mut types = BlockTypes::default();
/// let stone = types.add("stone", Material::solid())?;
/// let wheat = types.add_with_states("wheat", [GROWTH], |[growth]| {
///     Material::passable(Bounds::new([0.0; 3], [1.0, f64::from(growth + 1) / 8.0, 1.0]))
/// })?;
///
/// let ripe = types.with_state(wheat, GROWTH, 7).unwrap();
/// assert_eq!((types.name(ripe), types.state(ripe, GROWTH)), ("wheat[growth=7]", Some(7)));
/// assert_eq!((types.find("stone"), types.type_of(ripe)), (Some(stone), wheat));
/// # Ok::<(), tradelane_voxel::TypeError>(())
/// ```
///
/// # Panics
/// Methods that take a [`Block`] may panic if another `BlockTypes` made it.
#[doc(alias = "block registry")]
pub struct BlockTypes {
    entries: Vec<Entry>,
    by_name: BTreeMap<String, Block>,
}

impl Default for BlockTypes {
    fn default() -> Self {
        let mut types = Self { entries: Vec::new(), by_name: BTreeMap::new() };
        types.add("air", Material { matter: Matter::Passable, ..Material::shaped([]) }).expect("it is the first");
        types
    }
}

fn check_name(name: &str) -> Result<(), TypeError> {
    let is_allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'.' | b':');
    if !name.is_empty() && name.bytes().all(is_allowed) { Ok(()) } else { Err(TypeError::BadName(name.into())) }
}

fn is_within_block(part: &Bounds) -> bool {
    part.min.cmplt(part.max).all() && part.min.min_element() >= 0.0 && part.max.max_element() <= 1.0
}

impl BlockTypes {
    /// Adds a type that has no states.
    pub fn add(&mut self, name: &str, material: Material) -> Result<Block, TypeError> {
        self.add_with_states(name, [], |[]| material.clone())
    }

    /// Adds a type with a material for each combination of its states' values. Returns the block with every state at 0.
    pub fn add_with_states<const N: usize>(
        &mut self,
        name: &str,
        states: [State; N],
        material: impl Fn([u8; N]) -> Material,
    ) -> Result<Block, TypeError> {
        let count = self.check(name, &states)?;
        let (first, shared) = (Block(self.entries.len() as u16), std::sync::Arc::<[State]>::from(states));
        let entry = |mut number: usize| {
            let values = states.map(|state| {
                let value = number % usize::from(state.values);
                number /= usize::from(state.values);
                value as u8
            });
            let mut pairs: Vec<_> =
                states.iter().zip(values).map(|(state, value)| format!("{}={value}", state.name)).collect();
            // Two programs may list the states in different orders.
            pairs.sort();
            let name = if N == 0 { name.into() } else { format!("{name}[{}]", pairs.join(",")) };
            match material(values) {
                _ if name.len() > MAX_BLOCK_NAME_BYTES => Err(TypeError::LongName(name)),
                material if !material.shape.iter().all(is_within_block) => Err(TypeError::BadShape(name)),
                material => Ok(Entry { name, first, states: shared.clone(), material }),
            }
        };
        for entry in (0..count).map(entry).collect::<Result<Vec<_>, _>>()? {
            self.by_name.insert(entry.name.clone(), Block(self.entries.len() as u16));
            self.entries.push(entry);
        }
        self.by_name.insert(name.into(), first);
        Ok(first)
    }

    /// Returns how many blocks the type has.
    fn check(&self, name: &str, states: &[State]) -> Result<usize, TypeError> {
        check_name(name)?;
        if self.by_name.contains_key(name) {
            return Err(TypeError::Taken(name.into()));
        }
        for (place, state) in states.iter().enumerate() {
            check_name(state.name)?;
            if states[..place].iter().any(|other| other.name == state.name) {
                return Err(TypeError::Taken(state.name.into()));
            } else if state.values == 0 {
                return Err(TypeError::NoValues(state.name.into()));
            }
        }
        let count = states.iter().fold(1usize, |count, state| count.saturating_mul(state.values.into()));
        if count <= MAX_BLOCKS - self.entries.len() { Ok(count) } else { Err(TypeError::TooMany(name.into())) }
    }

    /// The block with this [name](Self::name). A type's name alone gives the one with every state at 0.
    pub fn find(&self, name: &str) -> Option<Block> {
        self.by_name.get(name).copied()
    }

    /// Its type's name, and then any states in alphabetical order: `door[facing=2,open=1]`.
    pub fn name(&self, block: Block) -> &str {
        &self.entry(block).name
    }

    /// How it collides, and what it does to light.
    #[inline]
    pub fn material(&self, block: Block) -> &Material {
        &self.entry(block).material
    }

    /// The block of its type that has every state at 0.
    pub fn type_of(&self, block: Block) -> Block {
        self.entry(block).first
    }

    /// The value of a state, if the block's type has the state.
    pub fn state(&self, block: Block, state: State) -> Option<u8> {
        let number = block.0 - self.type_of(block).0;
        Some((number / self.stride(block, state)? % u16::from(state.values)) as u8)
    }

    /// The same block with another value of a state, if its type has that state and value.
    pub fn with_state(&self, block: Block, state: State, value: u8) -> Option<Block> {
        let (old, stride) = (self.state(block, state)?, self.stride(block, state)?);
        (value < state.values).then(|| Block(block.0 - u16::from(old) * stride + u16::from(value) * stride))
    }

    /// Every block, air first.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = Block> + use<> {
        (0..self.entries.len()).map(|number| Block(number as u16))
    }

    pub(crate) fn has(&self, block: Block) -> bool {
        usize::from(block.0) < self.entries.len()
    }

    fn stride(&self, block: Block, state: State) -> Option<u16> {
        let states = &self.entry(block).states;
        let place = states.iter().position(|other| *other == state)?;
        Some(states[..place].iter().map(|earlier| u16::from(earlier.values)).product())
    }

    #[inline]
    fn entry(&self, block: Block) -> &Entry {
        self.entries.get(usize::from(block.0)).expect("the block is of another `BlockTypes`")
    }
}
