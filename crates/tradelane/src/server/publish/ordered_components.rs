//! Sending the changes to ordered components, which travel reliably and on every tick.

use crate::base::ClientSlot;
use crate::codec::EntityState;
use crate::messages::OrderedState;
use crate::schema::Schema;
use crate::server::delta_cache::RecordEncoder;
use crate::server::interest::TickContext;
use crate::server::world::Entity;
use crate::value::View;

/// `newcomers` are the new watchers of entities, sorted, which get the components whole. It is left empty.
pub(crate) fn send_ordered_components(
    newcomers: &mut Vec<(u32, ClientSlot)>,
    context: &mut TickContext,
    encoder: &mut RecordEncoder,
) {
    while let Some(index) = context.world.changes.ordered.first_from(0) {
        context.world.changes.ordered.remove(index);
        View::BOTH.into_iter().for_each(|view| send_change(index, view, newcomers, context, encoder));
    }
    let TickContext { world, peers, round, .. } = context;
    for (index, slot) in newcomers.drain(..) {
        let entity = &world.entities[index as usize];
        let Some((watcher, side)) = entity.watcher(slot).zip(entity.side.as_ref()) else { continue };
        let whole = &side.ordered[watcher.view() as usize];
        if !whole.is_empty() {
            let message = OrderedState::new(entity.id, watcher.view(), None, whole, round.schema);
            peers[slot].send_ordered_state(watcher.alias, &message, &mut encoder.source(world, *round));
        }
    }
}

/// The change to an entity's ordered components in one view since its watchers were last sent them, if there is any.
pub(crate) fn ordered_change(entity: &Entity, view: View, schema: &Schema) -> Option<OrderedState> {
    let side = entity.side.as_ref()?;
    let (sent, new) = (&side.ordered_sent[view as usize], &side.ordered[view as usize]);
    // With nothing sent before, a watcher may not know of the view yet.
    (sent != new).then(|| OrderedState::new(entity.id, view, Some(sent).filter(|sent| !sent.is_empty()), new, schema))
}

fn send_change(
    index: u32,
    view: View,
    newcomers: &[(u32, ClientSlot)],
    TickContext { world, peers, round, .. }: &mut TickContext,
    encoder: &mut RecordEncoder,
) {
    let entity = &mut world.entities[index as usize];
    let Some((change, side)) = ordered_change(entity, view, round.schema).zip(entity.side.as_mut()) else { return };
    side.ordered_sent[view as usize].copy_from(&side.ordered[view as usize]);
    let are_all_removed = side.ordered[view as usize].is_empty();

    let (entity, source) = (&world.entities[index as usize], &mut encoder.source(world, *round));
    for watcher in entity.watchers.iter().filter(|watcher| watcher.view() == view) {
        let peer = &mut peers[watcher.slot()];
        if newcomers.binary_search(&(index, watcher.slot())).is_err() {
            peer.send_ordered_state(watcher.alias, &change, source);
        } else if are_all_removed {
            let nothing = OrderedState::new(entity.id, view, None, EntityState::EMPTY, round.schema);
            peer.send_ordered_state(watcher.alias, &nothing, source);
        }
    }
}
