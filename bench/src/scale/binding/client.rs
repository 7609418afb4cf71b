//! Tradelane's clients: a few Bevy apps, and the rest bare.

use std::marker::PhantomData;

use anyhow::{Context, Result, bail};
use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use tradelane::glam::DVec3;
use tradelane::{Client, ClientConfig, ClientNotice, NetId, Status, Time};
use tradelane_bevy::{
    Act, Answered, Controls, FromServer, NetClient, NetEntities, NetEntity, Owned, ReplicateApp, TickInput,
};

use super::BodyComponent;
use crate::scale::datagrams::{Datagram, Datagrams};
use crate::scale::engine::{Guest, Sighting, TIMED_CLIENTS, count_changed};
use crate::scale::mailbox::Mailbox;
use crate::scale::played::{Experience, Footstep, PlayedBody, Shot, Steer, Turn};
use crate::scale::workload::{RANGE_M, Scale, TICK};
use crate::scale::world::{Health, Name};

/// Leaves room for what the shooter and its target move before the shot is judged.
const AIM_WITHIN_M: f32 = RANGE_M * 0.8;

/// What a player is to do in this frame, and what has come of its play.
#[derive(Resource, Default)]
struct Player {
    turn: Turn,
    footsteps: u64,
    shots_answered: u64,
    shots_hit: u64,
}

impl Player {
    fn count_verdict(&mut self, is_hit: bool) {
        self.shots_answered += 1;
        self.shots_hit += u64::from(is_hit);
    }

    fn experience(&self, client: &Client) -> Experience {
        let Self { footsteps, shots_answered, shots_hit, .. } = *self;
        let corrections = Some(client.prediction().corrections);
        Experience { footsteps, shots_answered, shots_hit: Some(shots_hit), corrections }
    }
}

pub(super) fn start<B: BodyComponent>(mut app: App, scale: &Scale, number: usize) -> Result<Box<dyn Guest>> {
    let (mailbox, player, body) = (Mailbox::default(), Player::default(), PhantomData::<B>);
    let client = Client::new(app.protocol(), ClientConfig::default(), mailbox.transport(number..number + 1))?;
    if number >= TIMED_CLIENTS {
        return Ok(Box::new(BareClient { client, mailbox, now: Time::ZERO, changed: Vec::new(), player, body }));
    }
    app.insert_resource(NetClient::new(client)).insert_resource(player);
    if scale.is_played {
        app.add_systems(Update, (take_controls, take_turn))
            .add_observer(|_: On<FromServer<Footstep>>, mut player: ResMut<Player>| player.footsteps += 1)
            .add_observer(|shot: On<Answered<Shot>>, mut player: ResMut<Player>| {
                player.count_verdict(shot.outcome.is_ok());
            });
    }
    Ok(Box::new(ClientApp { app, mailbox, body }))
}

/// Aims at the middle of the nearest body as it is drawn, and at a moving one if there is any.
fn aim(client: &Client, own: NetId) -> Option<(NetId, Shot)> {
    let origin = client.drawn().pose(own)?.position;
    let others = client.drawn().without(own).near::<PlayedBody>(origin.into(), AIM_WITHIN_M.into());
    let (target, pose) = others
        .filter(|(_, pose)| pose.position.distance(origin) > 1.0)
        .min_by_key(|(_, pose)| (pose.velocity == DVec3::ZERO, pose.position.distance(origin) as u32))?;
    Some((target, Shot { origin: origin.as_vec3(), direction: (pose.position - origin).as_vec3() }))
}

type Uncontrolled = (With<PlayedBody>, With<Owned>, Without<Controls<Steer>>);

fn take_controls(mut commands: Commands, own: Single<Entity, Uncontrolled>) {
    commands.entity(*own).insert((Controls::<Steer>::default(), TickInput::<Steer>::default()));
}

fn take_turn(
    mut commands: Commands,
    (player, client, entities): (Res<Player>, Res<NetClient>, Res<NetEntities>),
    mut own: Single<(Entity, &NetEntity, &mut Controls<Steer>)>,
) {
    own.2.0 = player.turn.steer;
    if let Some((target, shot)) = player.turn.shoots.then(|| aim(&client, own.1.id())).flatten() {
        entities.get(target).inspect(|&target| commands.act_at(own.0, target, shot));
    }
}

struct ClientApp<B> {
    app: App,
    mailbox: Mailbox,
    body: PhantomData<B>,
}

impl<B: BodyComponent> Guest for ClientApp<B> {
    fn deliver(&mut self, datagram: Datagram) {
        self.mailbox.put([datagram]);
    }

    fn play(&mut self, turn: Turn) {
        self.app.world_mut().resource_mut::<Player>().turn = turn;
    }

    fn update(&mut self) {
        self.app.update();
    }

    fn collect(&mut self, sent: &mut Datagrams) {
        self.mailbox.take_sent(sent);
    }

    fn bodies_changed(&mut self) -> usize {
        count_changed::<B>(&mut self.app)
    }

    fn experience(&self) -> Experience {
        self.app.world().resource::<Player>().experience(self.app.world().resource::<NetClient>())
    }

    fn has_joined(&self) -> Result<bool> {
        has_joined(self.app.world().resource::<NetClient>())
    }

    fn sightings(&mut self) -> Result<Vec<Sighting>> {
        let world = self.app.world_mut();
        let mut copies = world.query::<(&NetEntity, Option<&Name>, Option<&B>, Option<&Health>)>();
        let client = world.resource::<NetClient>();
        // An entity that has left the view stays in the app for as long as it is drawn.
        let sighted = copies.iter(world).filter(|(entity, ..)| client.contains(entity.id())).filter_map(
            |(entity, name, body, health)| {
                // The player's own component is predicted, and so is ahead of the server's.
                let body = if client.owns(entity.id()) { client.get(entity.id()) } else { body.copied() };
                sighting(client, entity.id(), (name.cloned(), body, health.copied())).transpose()
            },
        );
        sighted.collect()
    }
}

/// A real client with no Bevy app around it. The server cannot tell, and a thousand of them run much faster.
struct BareClient<B> {
    client: Client,
    mailbox: Mailbox,
    now: Time,
    changed: Vec<NetId>,
    player: Player,
    body: PhantomData<B>,
}

impl<B> BareClient<B> {
    fn take_turn(&mut self, own: NetId) {
        const OWNED: &str = "a player may steer, predict and shoot with a body that it owns";
        let (client, Turn { steer, shoots }) = (&mut self.client, self.player.turn);
        client.set_input(own, &steer).expect(OWNED);
        while client.next_tick().is_some() {
            client.predict::<PlayedBody>(own, &()).expect(OWNED);
        }
        if let Some((target, shot)) = shoots.then(|| aim(client, own)).flatten() {
            // The target may be one that has left the view and is still drawn.
            client.act_at(own, target, &shot).ok();
        }
    }
}

impl<B: BodyComponent> Guest for BareClient<B> {
    fn as_send(&mut self) -> Option<&mut (dyn Guest + Send)> {
        Some(self)
    }

    fn deliver(&mut self, datagram: Datagram) {
        self.mailbox.put([datagram]);
    }

    fn play(&mut self, turn: Turn) {
        self.player.turn = turn;
    }

    fn update(&mut self) {
        self.now += TICK;
        self.client.receive(self.now);
        self.changed.clear();
        while let Some(notice) = self.client.poll() {
            match notice {
                ClientNotice::Changed { entity, component } if component.is::<B>() => self.changed.push(entity),
                ClientNotice::Event(event) if event.get::<Footstep>().is_some() => self.player.footsteps += 1,
                ClientNotice::Verdict(verdict) => self.player.count_verdict(verdict.outcome.is_ok()),
                _ => {}
            }
        }
        self.client.owned::<PlayedBody>().inspect(|&own| self.take_turn(own));
        self.client.send();
    }

    fn collect(&mut self, sent: &mut Datagrams) {
        self.mailbox.take_sent(sent);
    }

    /// A body that changed twice in a frame counts once, as it does in an app.
    fn bodies_changed(&mut self) -> usize {
        self.changed.sort_unstable();
        self.changed.dedup();
        self.changed.len()
    }

    fn experience(&self) -> Experience {
        self.player.experience(&self.client)
    }

    fn has_joined(&self) -> Result<bool> {
        has_joined(&self.client)
    }

    fn sightings(&mut self) -> Result<Vec<Sighting>> {
        let client = &self.client;
        let copy = |entity| sighting::<B>(client, entity, (client.get(entity), client.get(entity), client.get(entity)));
        client.entities().filter_map(|entity| copy(entity).transpose()).collect()
    }
}

fn has_joined(client: &Client) -> Result<bool> {
    match client.status() {
        Status::Joining => Ok(false),
        Status::Joined(_) => Ok(true),
        Status::Refused(refusal) => bail!("a client did not get in: {refusal}"),
        Status::Disconnected(reason) => bail!("a client dropped out: {reason}"),
    }
}

/// `None` for the entities that the binding gives each player.
fn sighting<B: BodyComponent>(
    client: &Client,
    entity: NetId,
    (name, body, health): (Option<Name>, Option<B>, Option<Health>),
) -> Result<Option<Sighting>> {
    match (name, body.map(B::into), health) {
        (None, None, None) => Ok(None),
        (Some(name), Some(body), Some(health)) => {
            let tick = client.tick_of(entity).context("an app has an entity that its client lacks")?;
            Ok(Some(Sighting { tick: tick.0, name, body, health }))
        }
        part => bail!("a client holds only {part:?} of entity {entity}"),
    }
}
