//! Logging the predictions that the engine refuses.

use tradelane::{NetId, PredictError};

pub(crate) fn log_predict_error(entity: NetId, outcome: Result<(), PredictError>) {
    match outcome {
        // A host's world is ahead of its client, and a game may add components to its own copy.
        Ok(()) | Err(PredictError::NotOwned(_) | PredictError::NotHere(_) | PredictError::NotTracked(_)) => {}
        Err(cause) => tracing::error!("entity {entity} is not predicted: {cause}"),
    }
}
