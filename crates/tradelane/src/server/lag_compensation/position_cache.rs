//! Where bodies were before this tick's steps. Every step asks what is near, so the positions are decoded once for all.

use std::sync::{Mutex, PoisonError};

use glam::DVec3;

use crate::base::NetId;
use crate::codec::TypeIndex;
use crate::sim::Entities;

struct Listing {
    component: TypeIndex,
    is_current: bool,
    /// `None` for an entity with a parent, which may be anywhere.
    places: Vec<(NetId, Option<DVec3>)>,
}

/// Filled lazily. It has a mutex because a scene is read through a shared reference.
#[derive(Default)]
pub(crate) struct PositionCache(Mutex<Vec<Listing>>);

impl PositionCache {
    #[inline]
    pub fn invalidate(&mut self, mut has_changed: impl FnMut(TypeIndex) -> bool) {
        let listings = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        listings
            .iter_mut()
            .for_each(|listing| listing.is_current = listing.is_current && !has_changed(listing.component));
    }

    /// A superset of the entities within `within_m` of `centre`. `places` refills the cache if that is stale.
    pub fn find<P: Iterator<Item = (NetId, Option<DVec3>)>>(
        &self,
        component: TypeIndex,
        (centre, within_m): (DVec3, f64),
        places: impl FnOnce() -> P,
    ) -> Entities {
        let mut listings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = listings.iter().position(|listing| listing.component == component).unwrap_or(listings.len());
        if found == listings.len() {
            listings.push(Listing { component, is_current: false, places: Vec::new() });
        }
        let listing = &mut listings[found];
        if !listing.is_current {
            listing.places.clear();
            listing.places.extend(places());
            listing.is_current = true;
        }
        let is_near = |place: DVec3| place.distance(centre) <= within_m;
        listing.places.iter().filter(|(_, place)| place.is_none_or(is_near)).map(|&(entity, _)| entity).collect()
    }
}
