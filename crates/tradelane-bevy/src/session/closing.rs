//! Telling the other side that the app has left, in the background or as the app exits.

use std::time::Duration;

use bevy_app::AppExit;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use tradelane::{Client, Server};

use crate::endpoint::client::NetClient;
use crate::endpoint::server::NetServer;

/// The longest that an exit, or a game that needs the port, waits for the last messages.
const MOST_WAIT: Duration = Duration::from_secs(1);
const EXIT_FRAME: Duration = Duration::from_millis(5);

/// The servers and clients that the app has left, until they have said so.
#[derive(Default)]
pub(super) struct Closing {
    /// Each with the time that it was left.
    servers: Vec<(Server, Duration)>,
    clients: Vec<Client>,
}

fn run_server(server: &mut Server, now: Duration) {
    server.receive(now);
    while server.poll().is_some() || server.next_tick().is_some() {}
    server.send();
}

fn run_client(client: &mut Client, now: Duration) {
    client.receive(now);
    while client.poll().is_some() {}
    client.send();
}

impl Closing {
    pub fn add(&mut self, server: Option<NetServer>, client: Option<NetClient>, now: Duration) {
        self.servers.extend(server.map(|server| (server.server, now)));
        self.clients.extend(client.map(|client| client.client));
        self.servers.iter_mut().for_each(|(server, _)| server.shutdown());
        self.clients.iter_mut().for_each(Client::disconnect);
    }

    pub fn run(&mut self, now: Duration) {
        self.servers.iter_mut().for_each(|(server, _)| run_server(server, now));
        self.clients.iter_mut().for_each(|client| run_client(client, now));
        self.servers.retain(|(server, _)| !server.is_drained());
        self.clients.retain(|client| !client.is_drained());
    }

    /// Drops the servers that have had their time, and returns whether none is left.
    pub fn free_ports(&mut self, now: Duration) -> bool {
        self.servers.retain(|&(_, left_at)| now.saturating_sub(left_at) < MOST_WAIT);
        self.servers.is_empty()
    }
}

/// If the app is exiting, shuts its server down or leaves, and waits a moment for the other side to hear of it.
pub(crate) fn close_on_exit(world: &mut World) {
    if world.get_resource::<Messages<AppExit>>().is_none_or(Messages::is_empty) {
        return;
    }
    let Some(exit_at) = world.get_resource::<Time<Real>>().map(Time::elapsed) else { return };
    if let Some(mut server) = world.get_resource_mut::<NetServer>() {
        server.shutdown();
    } else if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        client.disconnect();
    }
    let mut waited = Duration::ZERO;
    while waited < MOST_WAIT && !run_all(world, exit_at + waited) && cfg!(not(target_family = "wasm")) {
        std::thread::sleep(EXIT_FRAME);
        waited += EXIT_FRAME;
    }
}

/// Returns whether all have closed.
fn run_all(world: &mut World, now: Duration) -> bool {
    let closing = &mut world.resource_mut::<super::Session>().into_inner().closing;
    closing.run(now);
    let mut has_closed = closing.servers.is_empty() && closing.clients.is_empty();
    if let Some(mut server) = world.get_resource_mut::<NetServer>() {
        run_server(&mut server, now);
        has_closed &= server.is_drained();
    }
    if let Some(mut client) = world.get_resource_mut::<NetClient>() {
        run_client(&mut client, now);
        has_closed &= client.is_drained();
    }
    has_closed
}
