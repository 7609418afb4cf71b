//! Events and writes that cannot be sent.

use bevy_app::App;
use bevy_ecs::prelude::*;
use tradelane::{Replicate, SendError, To};
use tradelane_bevy::*;

use crate::apps::*;

#[derive(Replicate, Clone)]
struct Parcel(#[replicate(max_len = 10_000)] Vec<u64>);

/// A parcel that does not compress.
fn noise(len: u64) -> Parcel {
    Parcel((0..len).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15)).collect())
}

#[derive(Resource, Default)]
struct Parcels {
    arrived: usize,
    returned: Vec<NotSentCause>,
}

fn post(app: &mut App) {
    app.server_event::<Parcel>().client_event::<Parcel>().init_resource::<Parcels>();
    app.add_observer(|_: On<FromServer<Parcel>>, mut parcels: ResMut<Parcels>| parcels.arrived += 1);
    app.add_observer(|back: On<NotSent<Parcel>>, mut parcels: ResMut<Parcels>| {
        parcels.returned.push(back.cause.clone())
    });
}

#[test]
fn an_event_that_cannot_be_sent_comes_back_with_the_cause() {
    let mut apps = Apps::with(post);
    let plain = apps.spawn(());
    apps.server.world_mut().commands().send_to_clients(To::All, plain, Parcel(Vec::new()));
    apps.server.world_mut().flush();
    apps.client.world_mut().resource_mut::<NetClient>().disconnect();
    apps.client.world_mut().commands().send_to_server(None, Parcel(Vec::new()));
    apps.client.world_mut().flush();
    apps.run(1);
    assert_eq!(apps.server.world().resource::<Parcels>().returned, [NotSentCause::TargetNotReplicated]);
    assert_eq!(apps.client.world().resource::<Parcels>().returned, [SendError::NotJoined.into()]);
}

#[test]
fn each_event_of_a_burst_that_overflows_a_players_backlog_arrives_or_comes_back() {
    let (mut apps, count) = (Apps::with(post), 250);
    let player = apps.player();
    for _ in 0..count {
        apps.server.world_mut().commands().send_to_clients(player, None, noise(5000));
    }
    apps.server.world_mut().flush();
    apps.run(3000);
    let returned = &apps.server.world().resource::<Parcels>().returned;
    assert!(!returned.is_empty() && returned.iter().all(|cause| *cause == SendError::Backlog.into()));
    assert_eq!(apps.client.world().resource::<Parcels>().arrived + returned.len(), count);
}

#[test]
fn an_owners_write_waits_for_room_in_the_backlog() {
    let mut apps = Apps::with(post);
    let key = apps.spawn((Replicated, Key::default(), Owner(apps.player())));
    apps.run(20);
    let mut client = apps.client.world_mut().resource_mut::<NetClient>();
    for len in [5000, 100, 0] {
        while client.send_event(&noise(len)).is_ok() {}
    }
    apps.copy(key).get_mut::<Key>().unwrap().label = 7;
    apps.run(3000);
    assert_eq!(apps.original(key).get::<Key>().unwrap().label, 7);
}
