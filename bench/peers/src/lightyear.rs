//! lightyear, on raw links whose packets the harness carries. Prediction and interpolation are not compiled in.

use std::net::{Ipv4Addr, SocketAddr};

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use lightyear::prelude::client::{ClientPlugins, RawClient};
use lightyear::prelude::server::{RawServer, ServerPlugins};
use lightyear::prelude::{
    AppComponentExt, Link, LinkOf, Linked, LocalAddr, NetworkTarget, PeerAddr, Replicate, ReplicationReceiver,
    ReplicationSender, VisibilityExt,
};
use mock_instant::global::MockClock;
use tradelane_bench::scale::{Datagrams, Health, Name, TICK};

use crate::forms::Form;
use crate::peer::Library;

pub struct Lightyear;

/// On a client, the entity with its [`Link`].
#[derive(Resource)]
struct Connection(Entity);

fn finish<B: Form>(app: &mut App) {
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

    fn make_server<B: Form>(app: &mut App, clients: usize) -> Vec<Entity> {
        app.add_plugins(ServerPlugins { tick_duration: TICK });
        finish::<B>(app);
        let world = app.world_mut();
        let server = world.spawn(RawServer).insert(Linked).id();
        let connect = |number| {
            let parts = (LinkOf { server }, Link::default(), PeerAddr(address(number)), ReplicationSender);
            world.spawn(parts).insert(Linked).id()
        };
        (0..clients).map(connect).collect()
    }

    fn make_client<B: Form>(app: &mut App, number: usize) {
        app.add_plugins(ClientPlugins { tick_duration: TICK });
        finish::<B>(app);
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
