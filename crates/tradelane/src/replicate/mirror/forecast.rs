//! Showing what pending actions are expected to do, on top of the server's state.

use super::showing::Shown;
use super::{Mirror, Reading, Replica, replica};
use crate::action::Overlay;
use crate::client::ClientNotice;
use crate::ids::NetId;
use crate::replicate::snapshot::Snapshot;
use crate::schema::{Schema, TypeIndex};
use crate::value::View;

impl Mirror {
    fn shown_replica(&self, id: NetId) -> Option<&Replica> {
        self.slots[*self.aliases.get(&id)? as usize].present.as_deref().filter(|replica| replica.shown.is_some())
    }

    /// `None` unless the entity is the server's.
    pub fn ordered_view(&self, id: NetId) -> Option<View> {
        self.shown_replica(id).map(|replica| replica.ordered.view)
    }

    /// A component as it would be with no action pending.
    pub fn unforecast(&self, id: NetId, component: TypeIndex, schema: &Schema) -> Option<(&[i64], View)> {
        match self.shown_replica(id).filter(|_| schema[component].declared.manner.is_ordered) {
            Some(Replica { ordered, .. }) => Some((ordered.snapshot.get(component)?, ordered.view)),
            None => self.get(id).filter(|_| !id.is_provisional())?.get(component),
        }
    }

    /// Shows `overlay` in place of the last, with notices of only what differs.
    pub fn show_forecast(&mut self, overlay: &Overlay, reading: &mut Reading) {
        let earlier = std::mem::replace(&mut self.forecast, overlay.keys().copied().collect());
        let ended = earlier.into_iter().filter(|id| !overlay.contains_key(id)).map(|id| (id, None));
        for (id, components) in ended.chain(overlay.iter().map(|(&id, components)| (id, Some(components)))) {
            if let Some(replica) = replica(&mut self.slots, &self.aliases, id) {
                replica.shown.iter_mut().for_each(|shown| shown.forecast = components.cloned().unwrap_or_default());
                self.stage.show_ordered(replica, reading);
            } else if let Some(components) = components {
                let shown = self.locals.entry(id).or_insert_with(|| {
                    reading.notices.push(ClientNotice::Spawned(id));
                    Shown::local()
                });
                for (part, is_ordered) in [(&mut shown.latest, false), (&mut shown.ordered, true)] {
                    let mut snapshot = Snapshot::default();
                    for (&component, value) in components {
                        let is_in_part = reading.schema[component].declared.manner.is_ordered == is_ordered;
                        value.as_ref().filter(|_| is_in_part).inspect(|(words, _)| snapshot.set(component, words));
                    }
                    self.stage.show_whole(id, part, snapshot, reading);
                }
            } else if let Some(shown) = id.is_provisional().then(|| self.locals.remove(&id)).flatten() {
                self.retire(id, shown, reading.schema, reading.notices);
            }
        }
    }
}
