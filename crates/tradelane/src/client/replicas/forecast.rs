//! Showing what pending actions are expected to do, on top of the server's state.

use std::collections::BTreeMap;

use super::presenter::ShownEntity;
use super::{ReadContext, Replica, Replicas, replica};
use crate::base::NetId;
use crate::client::notice::ClientNotice;
use crate::codec::{EntityState, TypeIndex};
use crate::schema::Schema;
use crate::value::View;

impl Replicas {
    fn shown_replica(&self, id: NetId) -> Option<&Replica> {
        self.by_alias[*self.aliases.get(&id)? as usize].present.as_deref().filter(|replica| replica.shown.is_some())
    }

    /// The view of an entity's ordered components. `None` unless the entity is the server's.
    pub fn ordered_view(&self, id: NetId) -> Option<View> {
        self.shown_replica(id).map(|replica| replica.ordered.view)
    }

    /// A component as it would be with no action pending.
    pub fn unforecast(&self, id: NetId, component: TypeIndex, schema: &Schema) -> Option<(&[i64], View)> {
        match self.shown_replica(id).filter(|_| schema[component].declared.flags.is_ordered) {
            Some(Replica { ordered, .. }) => Some((ordered.state.get(component)?, ordered.view)),
            None => self.get(id).filter(|_| !id.is_provisional())?.get(component),
        }
    }

    /// Shows `overlay` in place of the previous one, with notices of only what differs.
    pub fn show_forecast(&mut self, overlay: &Overlay, context: &mut ReadContext) {
        let earlier = std::mem::replace(&mut self.forecast, overlay.keys().copied().collect());
        let ended = earlier.into_iter().filter(|id| !overlay.contains_key(id)).map(|id| (id, None));
        for (id, components) in ended.chain(overlay.iter().map(|(&id, components)| (id, Some(components)))) {
            if let Some(replica) = replica(&mut self.by_alias, &self.aliases, id) {
                replica.shown.iter_mut().for_each(|shown| shown.forecast = components.cloned().unwrap_or_default());
                self.presenter.show_ordered(replica, context);
            } else if let Some(components) = components {
                let shown = self.locals.entry(id).or_insert_with(|| {
                    context.notices.push(ClientNotice::Spawned(id));
                    ShownEntity::local()
                });
                for (part, is_ordered) in [(&mut shown.latest, false), (&mut shown.ordered, true)] {
                    let mut state = EntityState::default();
                    for (&component, value) in components {
                        let is_in_part = context.schema[component].declared.flags.is_ordered == is_ordered;
                        value.as_ref().filter(|_| is_in_part).inspect(|(words, _)| state.set(component, words));
                    }
                    self.presenter.show_whole(id, part, state, context);
                }
            } else if let Some(shown) = id.is_provisional().then(|| self.locals.remove(&id)).flatten() {
                self.retire(id, shown, context.schema, context.notices);
            }
        }
    }
}

/// The components that pending actions have set or removed. Every provisional entity has an entry.
pub(crate) type Overlay = BTreeMap<NetId, BTreeMap<TypeIndex, Option<(Vec<i64>, View)>>>;
