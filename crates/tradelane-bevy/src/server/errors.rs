//! Logging the changes that the engine refuses.

use tradelane::EntityError;

use crate::base::entities::NetEntity;

#[inline(always)]
pub(crate) fn log_entity_error(entity: &NetEntity, outcome: Result<(), EntityError>) {
    #[cold]
    fn log(entity: &NetEntity, cause: EntityError) {
        tracing::error!("a change to entity {} is not replicated: {cause}", entity.0);
    }
    outcome.unwrap_or_else(|cause| log(entity, cause));
}
