//! Keeping the spatial index up to date, and with it the clients that each entity is in range of.

use crate::base::{ClientSlot, Viewpoint, prefetch};
use crate::server::peer::{Peer, Peers};
use crate::server::spatial_index::{Anchor, SpatialIndex};
use crate::server::world::{Changes, Visibility, World};

/// How many entities early one is prefetched.
const ENTITIES_AHEAD: usize = 6;
/// The list of crossings keeps no more room than this after a rush of joins or teleports.
const MOST_KEPT_CROSSINGS: usize = 1 << 14;

pub(super) struct Ranges {
    pub index: SpatialIndex,
    /// Scratch space: each entity with a client whose viewpoints may have entered or left its range.
    crossed: Vec<(u32, ClientSlot)>,
    /// Entities processed since the server began.
    pub visits: u64,
}

impl Ranges {
    pub fn new(hysteresis: f64) -> Self {
        Self { index: SpatialIndex::new(hysteresis), crossed: Vec::new(), visits: 0 }
    }

    /// Updates the index, and lists each entity that has entered or left a client's range for its audience to be recomputed.
    ///
    /// No range is judged until both of its ends have moved, so what travels along with a viewpoint stays as it is.
    pub fn update(&mut self, world: &mut World, peers: &mut Peers) {
        prefetch_viewpoints(world, peers);
        peers.players_mut().for_each(|peer| self.move_viewpoints(peer, world));
        let mut next = 0;
        while let Some(&index) = world.changes.moved.get(next) {
            world.changes.moved.get(next + ENTITIES_AHEAD).inspect(|&&later| world.prefetch_entity(later));
            self.move_entity(index, world);
            world.note_below(index, Changes::note_moved);
            next += 1;
        }
        // The flags are cleared only now, as owner links and parent links together can form a cycle.
        world.changes.moved.drain(..).for_each(|index| world.entities[index as usize].listed.moved = false);
        if self.index.take_has_new_ranges() {
            peers.players_mut().for_each(|peer| self.move_viewpoints(peer, world));
        }
        self.apply_crossings(world);
        self.index.drop_empty_grids();
    }

    fn move_entity(&mut self, index: u32, world: &mut World) {
        self.visits += 1;
        let (room, position) = (world.chain(index).room(), world.chain(index).position());
        let entity = &mut world.entities[index as usize];
        let audience = &mut entity.audience;
        let wanted = match (audience.visibility, position.filter(|_| audience.parent().is_none())) {
            (Visibility::Within { range }, Some(position)) => Some(Anchor { room, range, position }),
            _ => None,
        };
        let is_anchored = audience.anchor.zip(wanted).is_some_and(|(old, new)| {
            (old.room, old.range) == (new.room, new.range) && old.anchor_ball().holds(new.position)
        });
        let has_other_clients = !is_anchored && {
            let wanted = wanted.map(|wanted| wanted.ahead_of(audience.anchor));
            match (std::mem::replace(&mut audience.anchor, wanted), wanted) {
                (old, Some(new)) => self.index.put(index, old, new, &mut audience.near),
                (old, None) => {
                    old.inspect(|&old| self.index.remove(index, old));
                    !std::mem::take(&mut audience.near).is_empty()
                }
            }
        };
        let is_alone = audience.owned.is_empty() && audience.attachment.is_none();
        audience.anchor_ball = audience.anchor.filter(|_| is_alone).map(Anchor::anchor_ball).unwrap_or_default();
        if has_other_clients {
            world.changes.note_audience(entity);
        }
    }

    fn move_viewpoints(&mut self, Peer { slot, interest, outbox, .. }: &mut Peer, world: &World) {
        let locate = |viewpoint: &Viewpoint| match *viewpoint {
            Viewpoint::At(position) => Some(position),
            Viewpoint::Entity(id) => world.position(id),
        };
        interest.view_positions.clear();
        interest.view_positions.extend(interest.viewpoints.iter().filter_map(locate));
        let has_moved_rooms = std::mem::take(&mut interest.has_moved_rooms);
        outbox.defers_entries |= has_moved_rooms;
        let on_crossed = |index| self.crossed.push((index, *slot));
        self.index.update_viewpoints(*slot, &interest.view_positions, &interest.rooms, has_moved_rooms, on_crossed);
    }

    fn apply_crossings(&mut self, world: &mut World) {
        for (place, &(index, slot)) in self.crossed.iter().enumerate() {
            self.crossed.get(place + ENTITIES_AHEAD).inspect(|&&(later, _)| world.prefetch_entity(later));
            let entity = &mut world.entities[index as usize];
            let (anchor, near) = (entity.audience.anchor, &mut entity.audience.near);
            let found = near.binary_search(&slot);
            match (found, anchor.is_some_and(|anchor| self.index.is_in_range(slot, anchor, found.is_ok()))) {
                (Ok(place), false) => _ = near.remove(place),
                (Err(place), true) => near.insert(place, slot),
                _ => continue,
            }
            world.changes.note_audience(entity);
        }
        self.crossed.clear();
        self.crossed.shrink_to(MOST_KEPT_CROSSINGS);
    }
}

/// In a loop this short, the waits for different clients' viewpoints overlap.
fn prefetch_viewpoints(world: &World, peers: &Peers) {
    for Peer { interest, .. } in peers.iter() {
        prefetch::up_to(&interest.view_positions, 1);
        if let Some(Viewpoint::Entity(id)) = interest.viewpoints.first()
            && let Some(entity) = world.entities.get(id.index as usize)
        {
            prefetch::one(&entity.audience.position);
            prefetch::one(&entity.audience.attachment);
        }
    }
}
