//! What scenes keep in their server or client, since a scene itself is `Copy`.

#[cfg(feature = "hitboxes")]
use std::sync::{PoisonError, RwLock};

use super::left_out::LeftOutArena;
#[cfg(feature = "hitboxes")]
use crate::codec::TypeIndex;

#[derive(Default)]
pub(crate) struct SceneMemory {
    pub left_out: LeftOutArena,
    /// For each type of hitbox that has been measured, how far its parts may be from its position.
    #[cfg(feature = "hitboxes")]
    reaches_m: RwLock<rustc_hash::FxHashMap<TypeIndex, f64>>,
}

#[cfg(feature = "hitboxes")]
impl SceneMemory {
    pub fn reach_m(&self, hitbox: TypeIndex) -> Option<f64> {
        self.reaches_m.read().unwrap_or_else(PoisonError::into_inner).get(&hitbox).copied()
    }

    pub fn widen_reach(&self, hitbox: TypeIndex, reach_m: f64) {
        let mut reaches_m = self.reaches_m.write().unwrap_or_else(PoisonError::into_inner);
        reaches_m.entry(hitbox).and_modify(|known_m| *known_m = known_m.max(reach_m)).or_insert(reach_m);
    }
}
