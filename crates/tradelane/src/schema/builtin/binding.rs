//! Components that bindings to game engines replicate by themselves. Every client knows them, so one
//! without that engine can still join.

use crate::base::{ClientId, MAX_PLAYER_NAME_BYTES};
use crate::value::{EntityRef, Replicate};

/// What everyone may know of a player. In Bevy it is a component, on an entity that the player owns.
#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub struct PlayerInfo {
    /// The player.
    pub client: Option<ClientId>,
    /// The name given at login.
    #[replicate(max_len = MAX_PLAYER_NAME_BYTES)]
    pub name: String,
    /// The player's round trip to the server, to within a tenth plus 5 ms.
    #[doc(alias("RTT", "latency"))]
    pub ping_ms: u16,
}

/// The entity that this one is a child of, in the game engine's hierarchy.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parent(pub EntityRef);

/// Orders an entity among the children of its [`Parent`]. Without this, its rank is zero.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[replicate(name = "tradelane::SiblingRank")]
pub struct SiblingRank(pub u32);

/// Marks the one entity whose components stand for a game engine's global values, such as Bevy's resources.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[replicate(name = "tradelane::Globals")]
pub struct Globals;

#[cfg(any(feature = "bevy_0_19", feature = "bevy_0_20"))]
macro_rules! bevy_components {
    ($ecs:ident: $($type:ty),*) => {$(
        impl $ecs::component::Component for $type {
            const STORAGE_TYPE: $ecs::component::StorageType = $ecs::component::StorageType::Table;
            type Mutability = $ecs::component::Mutable;
        }
    )*};
}

#[cfg(feature = "bevy_0_19")]
bevy_components!(bevy_ecs: PlayerInfo, SiblingRank);
#[cfg(feature = "bevy_0_20")]
bevy_components!(bevy_ecs_0_20: PlayerInfo, SiblingRank);
