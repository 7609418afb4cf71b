//! Drawing a host's own bodies with no lag. A guest predicts them; a host has the server's last two ticks.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;

use crate::base::entities::NetEntity;
use crate::base::mapping::Blended;
use crate::base::markers::{Owned, Predict, Replicated};
use crate::endpoint::client::NetClient;
use crate::endpoint::owned::is_hosts;
use crate::endpoint::server::NetServer;

/// The values from before the last tick, of the bodies that the host would predict if it were a guest.
#[derive(Resource)]
pub(crate) struct BeforeTick<T: Send + Sync + 'static>(EntityHashMap<T>);

impl<T: Send + Sync> Default for BeforeTick<T> {
    fn default() -> Self {
        Self(EntityHashMap::default())
    }
}

type Candidates<'w, 's, T> = Query<
    'w,
    's,
    (Entity, &'static NetEntity, &'static T, Has<Predict>),
    (With<Replicated>, Or<(With<Owned>, With<Predict>)>),
>;

pub(crate) fn note_before_tick<M: Blended>(
    server: Res<NetServer>,
    bodies: Candidates<M::Component>,
    mut before: ResMut<BeforeTick<M::Component>>,
) {
    let own = bodies.iter().filter(|&(_, id, _, is_marked)| is_marked || is_hosts(id, &server));
    before.0.clear();
    before.0.extend(own.map(|(entity, _, value, _)| (entity, value.clone())));
}

pub(crate) fn override_drawn<M: Blended>(
    (server, mut client): (Res<NetServer>, ResMut<NetClient>),
    bodies: Candidates<M::Component>,
    mut before: ResMut<BeforeTick<M::Component>>,
) {
    for (&entity, before) in &mut before.0 {
        let Ok((_, &NetEntity(id), now, _)) = bodies.get(entity) else { continue };
        if server.has_teleported(id) {
            before.clone_from(now);
        }
        M::view(before, |before| M::view(now, |now| client.override_drawn(id, [before, now], server.tick_fraction())));
    }
}
