//! lightyear, on raw links whose packets the harness carries. Prediction and interpolation are not compiled in.

use std::net::{Ipv4Addr, SocketAddr};

use bevy_app::{App, Update};
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use lightyear::prelude::client::{ClientPlugins, RawClient};
use lightyear::prelude::server::{RawServer, ServerPlugins};
use lightyear::prelude::{
    AppChannelExt, AppComponentExt, AppMessageExt, ChannelMode, ChannelSettings, Link, LinkOf, Linked, LocalAddr,
    MessageReceiver, MessageSender, NetworkDirection, NetworkTarget, PeerAddr, Replicate, ReplicationReceiver,
    ReplicationSender, Server, ServerMultiMessageSender, VisibilityExt,
};
use mock_instant::global::MockClock;
use tradelane_bench::scale::{Datagrams, Footfalls, Health, Name, Scale, Shot, TICK};

use crate::forms::Form;
use crate::interest::Interest;
use crate::peer::{Library, Talk};
use crate::play::{Fire, Heard, Input, Player, Players, Verdict};

pub struct Lightyear;

/// On a client, the entity with its [`Link`].
#[derive(Resource)]
struct Connection(Entity);

struct Unreliable;
struct Ordered;

/// lightyear gives a connection its receiver for a type when the first such message comes, so each has a query of its own.
fn read_clients(
    mut inputs: Query<(Entity, &mut MessageReceiver<Input>)>,
    mut shots: Query<(&mut MessageReceiver<Fire>, &mut MessageSender<Verdict>)>,
    mut players: ResMut<Players>,
) {
    for (connection, mut inputs) in &mut inputs {
        inputs.receive().for_each(|input| players.steer(connection, input));
    }
    for (mut shots, mut verdicts) in &mut shots {
        shots.receive().for_each(|_| verdicts.send::<Ordered>(Verdict));
    }
}

fn send_footsteps(
    mut sender: ServerMultiMessageSender,
    (server, interest): (Single<&Server>, Option<Res<Interest>>),
    (mut footfalls, mut watchers): (ResMut<Footfalls>, Local<EntityHashSet>),
) -> Result {
    for (mover, footstep) in footfalls.0.drain(..) {
        let heard = Heard { mover, footstep };
        let Some(interest) = &interest else {
            sender.send::<_, Unreliable>(&heard, &server, &NetworkTarget::All)?;
            continue;
        };
        watchers.clear();
        watchers.extend(interest.watchers(mover));
        sender.send_to_entities::<_, Unreliable>(&heard, &*watchers)?;
    }
    Ok(())
}

fn talk_to_server(
    mut to_server: Single<(&mut MessageSender<Input>, &mut MessageSender<Fire>)>,
    (mut verdicts, mut footsteps): (Query<&mut MessageReceiver<Verdict>>, Query<&mut MessageReceiver<Heard>>),
    mut player: ResMut<Player>,
) {
    to_server.0.send::<Unreliable>(Input(player.turn.steer));
    if player.turn.shoots {
        to_server.1.send::<Ordered>(Fire(Shot::default()));
    }
    player.experience.shots_answered += verdicts.iter_mut().map(|mut all| all.receive().count() as u64).sum::<u64>();
    player.experience.footsteps += footsteps.iter_mut().map(|mut all| all.receive().count() as u64).sum::<u64>();
}

fn finish<B: Form>(app: &mut App, scale: &Scale) {
    if scale.is_played {
        use NetworkDirection::{Bidirectional, ClientToServer, ServerToClient};
        let settings = |mode| ChannelSettings { mode, ..Default::default() };
        app.add_channel::<Unreliable>(settings(ChannelMode::UnorderedUnreliable)).add_direction(Bidirectional);
        app.add_channel::<Ordered>(settings(ChannelMode::OrderedReliable(Default::default())))
            .add_direction(Bidirectional);
        app.register_message::<Input>().add_direction(ClientToServer);
        app.register_message::<Fire>().add_direction(ClientToServer);
        app.register_message::<Verdict>().add_direction(ServerToClient);
        app.register_message::<Heard>().add_map_entities().add_direction(ServerToClient);
    }
    app.component::<B>().replicate();
    app.component::<Health>().replicate();
    app.component::<Name>().replicate_once();
    app.finish();
    app.cleanup();
}

/// A raw link is known by its address. Nothing is bound to it.
fn address(client: usize) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, u16::try_from(client + 1).expect("the harness has fewer clients than ports")).into()
}

fn link(world: &mut World, connection: Entity) -> Mut<'_, Link> {
    world.get_mut(connection).expect("connections keep their links")
}

impl Library for Lightyear {
    const NAMES: [&str; 2] = ["lightyear", "lightyear_quantised"];

    fn make_server<B: Form>(app: &mut App, scale: &Scale) -> Vec<Entity> {
        app.add_plugins(ServerPlugins { tick_duration: TICK });
        if scale.is_played {
            app.add_systems(Update, (read_clients, send_footsteps).in_set(Talk));
        }
        finish::<B>(app, scale);
        let world = app.world_mut();
        let server = world.spawn(RawServer).insert(Linked).id();
        let connect = |number| {
            let parts = (LinkOf { server }, Link::default(), PeerAddr(address(number)), ReplicationSender);
            world.spawn(parts).insert(Linked).id()
        };
        (0..scale.clients).map(connect).collect()
    }

    fn make_client<B: Form>(app: &mut App, scale: &Scale, number: usize) {
        app.add_plugins(ClientPlugins { tick_duration: TICK });
        if scale.is_played {
            app.add_systems(Update, talk_to_server);
        }
        finish::<B>(app, scale);
        let parts = (RawClient, LocalAddr(address(number)), ReplicationReceiver);
        let connection = app.world_mut().spawn(parts).insert(Linked).id();
        app.insert_resource(Connection(connection));
    }

    fn replicated() -> impl Bundle + Clone {
        Replicate::to_clients(NetworkTarget::All)
    }

    fn set_visible(world: &mut World, connection: Entity, entity: Entity, is_visible: bool) {
        if is_visible { world.gain_visibility(entity, connection) } else { world.lose_visibility(entity, connection) }
    }

    fn deliver_to_server(world: &mut World, connection: Entity, bytes: &[u8]) {
        link(world, connection).recv.push_raw(bytes.into());
    }

    fn collect_from_server(world: &mut World, connections: &[Entity], sent: &mut Datagrams) {
        for (number, &connection) in connections.iter().enumerate() {
            link(world, connection).send.drain().for_each(|packet| sent.send(number, &packet));
        }
    }

    fn deliver_to_client(world: &mut World, bytes: &[u8]) {
        let Connection(connection) = *world.resource();
        link(world, connection).recv.push_raw(bytes.into());
    }

    fn collect_from_client(world: &mut World, number: usize, sent: &mut Datagrams) {
        let Connection(connection) = *world.resource();
        link(world, connection).send.drain().for_each(|packet| sent.send(number, &packet));
    }

    /// By the wall clock, round trips would seem shorter than they are, and it would resend too soon.
    fn update(app: &mut App) {
        MockClock::set_time(app.world().resource::<Time<Real>>().elapsed());
        app.update();
    }
}
