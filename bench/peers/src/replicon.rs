//! bevy_replicon, with the least backend that can carry its messages: each is a datagram, after a byte for its
//! channel. That is enough on a link that keeps order and loses nothing.

use bevy_app::{App, PluginGroup, PostUpdate, Update};
use bevy_ecs::prelude::*;
use bevy_replicon::bytes::Bytes;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use bevy_state::state::NextState;
use tradelane_bench::scale::{Datagrams, Footfalls, Health, Name, Scale, Shot};

use crate::forms::Form;
use crate::interest::Interest;
use crate::peer::{Library, Talk};
use crate::play::{Fire, Heard, Input, Player, Players, Verdict};

/// The usual size for a backend on UDP.
const MESSAGE_BYTES: usize = 1200;

pub struct Replicon;

/// The visibility bit that hides a whole entity for being out of range.
#[derive(Resource)]
struct RangeBit(FilterBit);

/// On a connection.
#[derive(Component)]
struct ClientNumber(usize);

fn talk_to_clients(
    (mut inputs, mut shots): (MessageReader<FromClient<Input>>, MessageReader<FromClient<Fire>>),
    (mut verdicts, mut footsteps): (MessageWriter<ToClients<Verdict>>, MessageWriter<ToClients<Heard>>),
    (mut players, mut footfalls, interest): (ResMut<Players>, ResMut<Footfalls>, Option<Res<Interest>>),
) {
    for input in inputs.read() {
        input.client_id.entity().inspect(|&connection| players.steer(connection, input.message.clone()));
    }
    verdicts.write_batch(
        shots.read().map(|shot| ToClients { targets: SendTargets::Single(shot.client_id), message: Verdict }),
    );
    for (mover, footstep) in footfalls.0.drain(..) {
        let mut send = |targets| _ = footsteps.write(ToClients { targets, message: Heard { mover, footstep } });
        match &interest {
            Some(interest) => interest.watchers(mover).for_each(|one| send(SendTargets::Single(one.into()))),
            None => send(SendTargets::CLIENTS_ONLY),
        }
    }
}

fn talk_to_server(
    (mut inputs, mut shots): (MessageWriter<Input>, MessageWriter<Fire>),
    (mut verdicts, mut footsteps): (MessageReader<Verdict>, MessageReader<Heard>),
    mut player: ResMut<Player>,
) {
    inputs.write(Input(player.turn.steer));
    shots.write_batch(player.turn.shoots.then(|| Fire(Shot::default())));
    player.experience.shots_answered += verdicts.read().count() as u64;
    player.experience.footsteps += footsteps.read().count() as u64;
}

fn finish<B: Form>(app: &mut App, scale: &Scale) {
    if scale.is_played {
        app.add_client_message::<Input>(Channel::Unreliable).add_client_message::<Fire>(Channel::Ordered);
        app.add_server_message::<Verdict>(Channel::Ordered).add_mapped_server_message::<Heard>(Channel::Unreliable);
    }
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

    fn make_server<B: Form>(app: &mut App, scale: &Scale) -> Vec<Entity> {
        app.add_plugins(
            plugins().set(ServerPlugin::new(PostUpdate)).disable::<ClientPlugin>().disable::<ClientMessagePlugin>(),
        );
        if scale.is_played {
            app.add_systems(Update, talk_to_clients.in_set(Talk));
        }
        finish::<B>(app, scale);
        let world = app.world_mut();
        let bit = world.resource_scope(|world, mut filters: Mut<FilterRegistry>| {
            world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
                filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
            })
        });
        world.insert_resource(RangeBit(bit));
        world.resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        let connect = |number| world.spawn((ConnectedClient { max_size: MESSAGE_BYTES }, ClientNumber(number))).id();
        (0..scale.clients).map(connect).collect()
    }

    fn make_client<B: Form>(app: &mut App, scale: &Scale, _: usize) {
        app.add_plugins(plugins().disable::<ServerPlugin>().disable::<ServerMessagePlugin>());
        if scale.is_played {
            app.add_systems(Update, talk_to_server);
        }
        finish::<B>(app, scale);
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
