//! bevy_replicon, with the least backend that can carry its messages: each is a datagram, after a byte for its
//! channel. That is enough on a link that keeps order and loses nothing.

use bevy_app::{App, PluginGroup, PostUpdate};
use bevy_ecs::prelude::*;
use bevy_replicon::bytes::Bytes;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use bevy_state::state::NextState;
use tradelane_bench::scale::{Datagrams, Health, Name};

use crate::forms::Form;
use crate::peer::Library;

/// The usual size for a backend on UDP.
const MESSAGE_BYTES: usize = 1200;

pub struct Replicon;

/// The visibility bit that hides a whole entity for being out of range.
#[derive(Resource)]
struct RangeBit(FilterBit);

/// On a connection.
#[derive(Component)]
struct ClientNumber(usize);

fn finish<B: Form>(app: &mut App) {
    app.replicate::<B>().replicate::<Health>().replicate_once::<Name>();
    app.finish();
    app.cleanup();
}

fn plugins() -> bevy_app::PluginGroupBuilder {
    RepliconPlugins.set(RepliconSharedPlugin { auth_method: AuthMethod::None })
}

fn frame(channel: usize, message: &[u8]) -> Vec<u8> {
    [&[u8::try_from(channel).expect("only a few channels are registered")], message].concat()
}

fn unframe(datagram: &[u8]) -> (u8, Bytes) {
    let (&channel, message) = datagram.split_first().expect("the links deliver only what was framed");
    (channel, Bytes::copy_from_slice(message))
}

impl Library for Replicon {
    const NAMES: [&str; 2] = ["bevy_replicon", "bevy_replicon_quantised"];

    fn make_server<B: Form>(app: &mut App, clients: usize) -> Vec<Entity> {
        app.add_plugins(
            plugins().set(ServerPlugin::new(PostUpdate)).disable::<ClientPlugin>().disable::<ClientMessagePlugin>(),
        );
        finish::<B>(app);
        let world = app.world_mut();
        let bit = world.resource_scope(|world, mut filters: Mut<FilterRegistry>| {
            world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
                filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
            })
        });
        world.insert_resource(RangeBit(bit));
        world.resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        let connect = |number| world.spawn((ConnectedClient { max_size: MESSAGE_BYTES }, ClientNumber(number))).id();
        (0..clients).map(connect).collect()
    }

    fn make_client<B: Form>(app: &mut App, _: usize) {
        app.add_plugins(plugins().disable::<ServerPlugin>().disable::<ServerMessagePlugin>());
        finish::<B>(app);
        app.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
    }

    fn replicated() -> impl Bundle + Clone {
        Replicated
    }

    fn set_visible(world: &mut World, connection: Entity, entity: Entity, is_visible: bool) {
        let RangeBit(bit) = *world.resource();
        let mut visibility = world.get_mut::<ClientVisibility>(connection).expect("connections need no authorising");
        visibility.set(entity, bit, is_visible);
    }

    fn deliver_to_server(world: &mut World, connection: Entity, bytes: &[u8]) {
        let (channel, message) = unframe(bytes);
        world.resource_mut::<ServerMessages>().insert_received(connection, channel, message);
    }

    fn collect_from_server(world: &mut World, _: &[Entity], sent: &mut Datagrams) {
        world.resource_scope(|world, mut messages: Mut<ServerMessages>| {
            for (connection, channel, message) in messages.drain_sent() {
                let ClientNumber(number) = world.get(connection).expect("every connection is numbered");
                sent.send(*number, &frame(channel, &message));
            }
        });
    }

    fn deliver_to_client(world: &mut World, bytes: &[u8]) {
        let (channel, message) = unframe(bytes);
        world.resource_mut::<ClientMessages>().insert_received(channel, message);
    }

    fn collect_from_client(world: &mut World, number: usize, sent: &mut Datagrams) {
        for (channel, message) in world.resource_mut::<ClientMessages>().drain_sent() {
            sent.send(number, &frame(channel, &message));
        }
    }
}
