//! The message with an entity's ordered components: a delta from the last such message, or else the whole state.

use std::sync::Arc;

use super::assets::Recipient;
use super::kind::MessageKind;
use super::record::Baseline;
use crate::base::NetId;
use crate::codec::{BitWriter, Elapsed, EntityState};
use crate::link::Delivery;
use crate::schema::{Cost, Schema};
use crate::value::View;

pub(crate) enum OrderedState {
    Shared(Arc<[u8]>, Vec<Cost>),
    /// The state has private asset names, so it is encoded for each client.
    PerClient {
        id: NetId,
        view: View,
        last: Option<EntityState>,
        new: EntityState,
    },
}

/// Writes the head, and returns what the rest is coded against.
fn start<'a>(id: NetId, view: View, last: Option<&'a EntityState>, schema: &'a Schema) -> (BitWriter, Baseline<'a>) {
    let mut out = MessageKind::OrderedState.start();
    id.write(&mut out);
    out.write_flag(view == View::Owner);
    out.write_flag(last.is_some());
    (out, Baseline { schema, view, state: last.unwrap_or(EntityState::EMPTY), elapsed: Elapsed::default() })
}

impl OrderedState {
    pub fn new(id: NetId, view: View, last: Option<&EntityState>, new: &EntityState, schema: &Schema) -> Self {
        let ((mut out, baseline), mut costs) = (start(id, view, last, schema), Vec::new());
        match baseline.write(new, &mut out, &mut Default::default(), &mut costs) {
            true => Self::PerClient { id, view, last: last.cloned(), new: new.clone() },
            false => Self::Shared(out.finish().into(), costs),
        }
    }

    pub fn queue(&self, schema: &Schema, recipient: &mut Recipient) {
        match self {
            Self::Shared(bytes, costs) => {
                recipient.link.ordered_out.push(bytes.clone(), Delivery::Prompt);

                recipient.link.counted_out.add_costs(costs);
            }
            Self::PerClient { id, view, last, new } => {
                let ((mut out, baseline), mut costs) = (start(*id, *view, last.as_ref(), schema), Vec::new());
                baseline.write_for_client(new, recipient, &mut out, &mut Default::default(), &mut costs);
                Self::Shared(out.finish().into(), costs).queue(schema, recipient);
            }
        }
    }
}
