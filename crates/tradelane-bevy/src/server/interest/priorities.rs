//! Passing send rates and importances to the engine. Neither is inherited.

use bevy_ecs::prelude::*;

use super::components::{Importance, SendRate};
use crate::endpoint::server::NetServer;
use crate::server::changes::Changes;
use crate::server::errors::log_entity_error;

pub(crate) fn sync_send_rates(mut server: ResMut<NetServer>, mut rates: Changes<SendRate>) {
    rates.for_each(|_, entity, rate| log_entity_error(entity, server.set_send_rate(entity.0, rate.map(|rate| rate.0))));
}

pub(crate) fn sync_importances(mut server: ResMut<NetServer>, mut importances: Changes<Importance>) {
    importances.for_each(|_, entity, importance| {
        log_entity_error(entity, server.set_importance(entity.0, importance.map_or(1.0, |importance| importance.0)));
    });
}
