//! What an action is run against on a client.

use crate::base::NetId;
use crate::client::prediction::Predictor;
use crate::client::replicas::{Overlay, Replicas};
use crate::error::ActionError;
use crate::messages::ActionHeader;
use crate::schema::{Event, Schema};

/// Runs the `Action::predict` of an action's type.
pub(crate) type PredictActionFn = fn(&Event, &mut Forecast) -> Result<(), ActionError>;

/// The server's state with the player's earlier pending actions on top, for [`Action::predict`](crate::Action::predict)
/// to change. If that returns an error, none of its changes show.
#[doc(alias("predicted action", "optimistic update"))]
pub struct Forecast<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) replicas: &'a Replicas,
    pub(crate) predictor: &'a Predictor,
    pub(crate) header: ActionHeader,
    pub(crate) earlier: &'a Overlay,
    pub(crate) changes: Overlay,
    /// The ids that the action's spawns had when it last ran. This run has reused `spawn_count` of them.
    pub(crate) spawned: &'a mut Vec<NetId>,
    pub(crate) spawn_count: usize,
    pub(crate) ids_made: &'a mut u64,
}
