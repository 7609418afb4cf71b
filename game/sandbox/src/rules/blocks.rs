//! The game's types of block.

use std::sync::{Arc, LazyLock};

use tradelane_voxel::{Block, BlockTypes, Bounds, HillBlocks, Level, Material, State, TypeError};

/// The direction that a block faces, in quarter turns to the left from −z.
pub const FACING: State = State { name: "facing", values: 4 };

/// The game's blocks.
pub struct Kinds {
    /// The registry of all block types.
    pub types: Arc<BlockTypes>,
    /// The blocks that generated land is made of.
    pub hills: HillBlocks,
    /// A container for any items, with a [`FACING`] state.
    pub chest: Block,
    /// A container for books only.
    pub bookshelf: Block,
    /// The floor of a town's square.
    pub paving: Block,
    /// The edge of that floor.
    pub kerb: Block,
    /// The roofs in a town's square.
    pub awning: Block,
    /// The front of a town's trading post.
    pub counter: Block,
    /// Sawn wood.
    pub planks: Block,
    /// A light.
    pub torch: Block,
}

/// The game's block types, shared by the server and its clients.
pub static KINDS: LazyLock<Kinds> = LazyLock::new(|| Kinds::new().expect("the game's own types are valid"));

impl Kinds {
    /// Whether a block holds items.
    pub(crate) fn is_container(&self, block: Block) -> bool {
        [self.chest, self.bookshelf].contains(&self.types.type_of(block))
    }

    /// The name of a block's type, without its states.
    pub fn name(&self, block: Block) -> &str {
        self.types.name(block).split('[').next().unwrap_or_default()
    }

    fn new() -> Result<Self, TypeError> {
        let mut types = BlockTypes::default();
        let flame = Material::passable(Bounds::new([0.4375, 0.0, 0.4375], [0.5625, 0.625, 0.5625]));
        let coffer = Material::shaped([Bounds::new([0.0625, 0.0, 0.0625], [0.9375, 0.875, 0.9375])]);
        let hills = HillBlocks::add_to(&mut types)?;
        let planks = types.add("planks", Material::solid())?;
        types.add("slab", Material::shaped([Bounds::new([0.0; 3], [1.0, 0.5, 1.0])]))?;
        let torch = types.add("torch", Material { emission: Level::new(14), ..flame })?;
        Ok(Self {
            hills,
            chest: types.add_with_states("chest", [FACING], |_| coffer.clone())?,
            bookshelf: types.add("bookshelf", Material::solid())?,
            paving: types.add("paving", Material::solid())?,
            kerb: types.add("kerb", Material::solid())?,
            awning: types.add("awning", Material { opacity: Level::new(1), ..Material::solid() })?,
            counter: types.add("counter", Material::solid())?,
            planks,
            torch,
            types: Arc::new(types),
        })
    }
}
