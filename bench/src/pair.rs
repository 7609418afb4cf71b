//! `pair`: a host and one guest, who walk and look around without pause.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde::Serialize;
use tradelane::{
    Client, ClientConfig, Hertz, MemoryTransport, NetId, Protocol, Server, ServerConfig, ServerNotice, Tick,
};
use tradelane_kit::{Character, CharacterInput, FlatGround, Gait, Look, Surroundings};
use tradelane_sim::{Game, Guest, Link, Sim};

use crate::body::is_nearest_step;

const WARM_UP: Duration = Duration::from_secs(5);
const MEASURED: Duration = Duration::from_secs(120);
const VALID: &str = "the character is registered, live and owned";

/// What `pair` reports, all of it about the guest.
#[derive(Serialize)]
pub struct Figures {
    down_bytes_per_s: f64,
    up_bytes_per_s: f64,
    down_packets_per_s: f64,
    up_packets_per_s: f64,
    corrections: u64,
    inputs_on_time: f64,
}

struct Bot {
    rng: Pcg64Mcg,
    look: Look,
}

impl Bot {
    fn tick(&mut self, client: &mut Client, surroundings: &Surroundings) {
        let Some(body) = client.owned::<Character>() else { return };
        let mut step = || if self.rng.random() { 0.25 } else { -0.25 };
        self.look =
            Look { yaw_deg: self.look.yaw_deg + step(), pitch_deg: (self.look.pitch_deg + step()).clamp(-90.0, 90.0) };
        let input = CharacterInput { forward: 1.0, look: Some(self.look), ..Default::default() };
        client.set_input(body, &input).expect(VALID);
        client.predict::<Character>(body, surroundings).expect(VALID);
    }
}

struct PairGame {
    surroundings: Surroundings,
    characters: BTreeMap<NetId, Character>,
    truth: BTreeMap<(NetId, Tick), Character>,
    guest: Bot,
}

impl Game for PairGame {
    fn server_frame(&mut self, server: &mut Server) {
        while let Some(notice) = server.poll() {
            if let ServerNotice::Joined(client) = notice {
                let entity = server.spawn().expect(VALID);
                server.set_owner(entity, client).expect(VALID);
                self.characters.insert(entity, Character::default());
            }
        }
    }

    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        for (&entity, character) in &mut self.characters {
            server.step(entity, character, &self.surroundings).expect(VALID);
            self.truth.insert((entity, tick), character.clone());
        }
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        self.guest.tick(client, &self.surroundings);
    }
}

impl PairGame {
    fn check(&self, client: &Client) -> Result<()> {
        for (entity, copy) in client.iter::<Character>() {
            let truth = client
                .tick_of(entity)
                .and_then(|tick| self.truth.get(&(entity, tick)))
                .context("a character is on one side only")?;
            let is_placed = if client.owns(entity) {
                copy.position == truth.position
            } else {
                is_nearest_step(copy.position, truth.position)
            };
            let stride_error = (copy.stride - truth.stride + 0.5).rem_euclid(1.0) - 0.5;
            let exact = Character { position: truth.position, stride: truth.stride, ..copy };
            ensure!(
                is_placed && stride_error.abs() <= 1.0 / 64.0 && exact == *truth,
                "a client holds {copy:?} where the server had {truth:?}"
            );
        }
        Ok(())
    }
}

/// Plays for two minutes after a warm-up.
pub fn run(link: Link, seed: u64) -> Result<Figures> {
    let protocol = Protocol::new().predicted::<Character>();
    let config = ServerConfig { send_rate: Hertz::new(20), client_send_rate: Hertz::new(20), ..Default::default() };
    let mut sim = Sim::new(protocol.clone(), config, seed)?;
    let (listener, connector) = MemoryTransport::listen();
    sim.server.add_transport(listener);
    let mut host = Client::new(protocol, ClientConfig::named("host"), connector.connect())?;

    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let [mut host_bot, guest_bot] = [(); 2].map(|()| Bot {
        look: Look { yaw_deg: f32::from(rng.random_range(0..360u16)), pitch_deg: 0.0 },
        rng: Pcg64Mcg::seed_from_u64(rng.random()),
    });
    let surroundings = Surroundings::new(FlatGround::default(), Gait::default());
    let mut game = PairGame { surroundings, characters: BTreeMap::new(), truth: BTreeMap::new(), guest: guest_bot };
    let guest = sim.connect(link);
    let guest_id = sim.finish_joining(guest, &mut game)?;

    let mut play = |time: Duration| -> Result<_> {
        let end = sim.now() + time;
        while sim.now() < end {
            sim.step(&mut game);
            host.receive(sim.now());
            while host.next_tick().is_some() {
                host_bot.tick(&mut host, &game.surroundings);
            }
            host.send();
            [&sim[guest], &host].into_iter().try_for_each(|client| game.check(client))?;
        }
        let down = sim.server.player(guest_id).context("the guest lost its connection")?.traffic().sent;
        Ok((down, sim[guest].traffic().sent, sim[guest].prediction()))
    };
    let ((down_before, up_before, before), (down, up, after)) = (play(WARM_UP)?, play(MEASURED)?);
    let has_walked = |(_, character): &(NetId, Character)| character.position.length() > 50.0;
    ensure!(sim[guest].iter().filter(has_walked).count() == 2, "the guest did not see both players walk");

    let per_second = |count: u64| count as f64 / MEASURED.as_secs_f64();
    Ok(Figures {
        down_bytes_per_s: per_second(down.bytes - down_before.bytes),
        up_bytes_per_s: per_second(up.bytes - up_before.bytes),
        down_packets_per_s: per_second(down.packets - down_before.packets),
        up_packets_per_s: per_second(up.packets - up_before.packets),
        corrections: after.corrections - before.corrections,
        inputs_on_time: (after.inputs_on_time - before.inputs_on_time) as f64
            / (after.inputs_due - before.inputs_due) as f64,
    })
}
