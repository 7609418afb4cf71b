//! What a client may change: local entities, and the `from = owner` fields of the entities that it owns.

use std::sync::Arc;

use super::presenter::{Part, PendingWrite, ShownEntity};
use super::{ReadContext, Replicas, replica};
use crate::base::{MAX_TORN_AWAY, NetId, NoticeQueue};
use crate::client::notice::ClientNotice;
use crate::codec::TypeIndex;
use crate::error::SetError;
use crate::messages::{changed_fields, encode_write};
use crate::schema::Schema;
use crate::value::View;

impl ShownEntity {
    pub(super) fn local() -> Self {
        let part = || Part { view: View::Owner, ..Part::default() };
        Self { latest: part(), ordered: part(), is_local: true, ..Self::default() }
    }
}

impl Replicas {
    pub fn spawn_local(&mut self) -> NetId {
        let id = NetId::local(self.locals_made);
        self.locals_made += 1;
        self.locals.insert(id, ShownEntity::local());
        id
    }

    pub fn locals(&self) -> impl Iterator<Item = NetId> {
        self.locals.keys().copied()
    }

    pub(super) fn adopt(
        &mut self,
        id: NetId,
        shown: ShownEntity,
        ReadContext { schema, notices, .. }: &mut ReadContext,
    ) {
        self.locals.insert(id, ShownEntity { is_local: true, pending: Vec::new(), ..shown });
        notices.push(ClientNotice::TornAway(id));
        self.torn.push_back(id);
        if self.torn.len() > MAX_TORN_AWAY * 2 {
            self.torn.retain(|id| self.locals.contains_key(id));
        }
        self.torn_kept += 1;
        while self.torn_kept > MAX_TORN_AWAY
            && let Some(oldest) = self.torn.pop_front()
        {
            self.despawn_local(oldest, schema, notices);
        }
    }

    pub fn despawn_local(&mut self, id: NetId, schema: &Schema, notices: &mut NoticeQueue<ClientNotice>) -> bool {
        let Some(shown) = (!id.is_provisional()).then(|| self.locals.remove(&id)).flatten() else { return false };
        self.torn_kept -= usize::from(NetId::to_word(Some(id)) != 0);
        self.retire(id, shown, schema, notices);
        true
    }

    /// The view in which to capture a component for [`set_local`](Self::set_local).
    pub fn local_view(&mut self, id: NetId, component: TypeIndex, schema: &Schema) -> Option<View> {
        Some(self.locals.get_mut(&id)?.part_for(component, schema).view)
    }

    /// Returns false if the entity is not local.
    pub fn set_local(&mut self, id: NetId, component: TypeIndex, words: Option<&[i64]>, schema: &Schema) -> bool {
        let part =
            self.locals.get_mut(&id).filter(|_| !id.is_provisional()).map(|shown| shown.part_for(component, schema));
        part.map(|part| self.presenter.show_own(id, part, component, words, schema)).is_some()
    }

    /// Shows the owner's fields of `new` at once, if `send` takes the message that proposes them.
    pub fn write(
        &mut self,
        (id, component): (NetId, TypeIndex),
        new: &[i64],
        schema: &Schema,
        send: impl FnOnce(Arc<[u8]>) -> Result<(), SetError>,
    ) -> Result<(), SetError> {
        let shown = replica(&mut self.by_alias, &self.aliases, id)
            .and_then(|replica| replica.shown.as_mut())
            .filter(|shown| shown.is_owned());
        let shown = shown.ok_or(SetError::NotOwned(id))?;
        let Some((current, View::Owner)) = shown.get(component) else { return Err(SetError::NotOwned(id)) };
        let (fields, mut words) = (changed_fields(&schema[component], current, new), current.to_vec());
        if fields.is_empty() {
            return Ok(());
        }
        send(encode_write(id, component, &fields, schema).finish().into())?;
        self.writes_made += 1;
        for (place, field) in fields {
            words.splice(schema[component].shape(View::Owner).field_range(place, &words), field.iter().copied());
            shown.pending.retain(|earlier| (earlier.component, earlier.place) != (component, place));
            shown.pending.push(PendingWrite { serial: self.writes_made, component, place, words: field });
        }
        self.presenter.show_own(id, shown.part_for(component, schema), component, Some(&words), schema);
        Ok(())
    }

    /// The server has processed the first `count` writes, and the entity's state has their outcome.
    pub fn on_writes_settled(&mut self, id: NetId, count: u64, context: &mut ReadContext) {
        let Some(replica) = replica(&mut self.by_alias, &self.aliases, id) else { return };
        replica.shown.iter_mut().for_each(|shown| shown.pending.retain(|write| write.serial > count));
        self.presenter.show_newest(replica, true, context);
        self.presenter.show_ordered(replica, context);
    }
}
