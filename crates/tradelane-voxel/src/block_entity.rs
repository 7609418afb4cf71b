//! Entities and events that belong to a block.

use tradelane::{Client, NetId, Replicate};

use crate::position::BlockPos;

/// On an entity that belongs to a block, such as a chest. [`ServerWorld::bind`](crate::ServerWorld::bind) adds it.
#[doc(alias = "tile entity")]
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "bevy", derive(bevy_ecs::component::Component))]
pub struct BlockEntity(pub BlockPos);

impl BlockEntity {
    /// The entity of a block, on a client. This is a linear search, so call it on a click and not on every frame.
    pub fn find(client: &Client, at: BlockPos) -> Option<NetId> {
        client.iter::<Self>().find(|&(_, Self(place))| place == at).map(|(entity, _)| entity)
    }
}

/// An event that is aimed at a block. Register it with `Protocol::server_event::<AtBlock<E>>()`, and send it with
/// [`ServerWorld::send_event`](crate::ServerWorld::send_event).
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub struct AtBlock<E> {
    /// The block.
    pub at: BlockPos,
    /// What happens there.
    pub event: E,
}
