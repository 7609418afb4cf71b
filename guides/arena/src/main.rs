use std::time::{Duration, Instant};

use anyhow::Result;
use macroquad::prelude::*;
use my_arena::pilot::{Intent, Pilot, bot_intent};
use my_arena::referee::Referee;
use my_arena::rules::*;
use tradelane::{Client, ClientConfig, MemoryTransport, Server, ServerConfig, glam};
use tradelane_host::{Connection, Profile};
use tradelane_quic::{QuicTransport, ServerAddress, ServerKey};

const PIXELS_PER_M: f32 = 32.0;

struct Host {
    server: Server,
    referee: Referee,
    bot: (Client, Pilot),
}

impl Host {
    /// Also gives the host's own client.
    fn start() -> Result<(Self, Client)> {
        let (mut server, key) = (Server::new(protocol(), ServerConfig::default())?, ServerKey::generate()?);
        let (socket, (memory, connector)) =
            (QuicTransport::listen("127.0.0.1:0".parse()?, &key)?, MemoryTransport::listen());
        println!("Join with: cargo run -- {}", ServerAddress::new(socket.local_address(), key.fingerprint()));
        server.add_transport(socket);
        server.add_transport(memory);
        let join = |name| Client::new(protocol(), ClientConfig::named(name), connector.connect());
        let (own, bot) = (join("host")?, (join("bot")?, Pilot::default()));
        Ok((Self { server, referee: Referee::default(), bot }, own))
    }

    fn frame(&mut self, now: Duration) -> Result<()> {
        self.server.receive(now);
        while self.server.next_tick().is_some() {
            self.referee.tick(&mut self.server)?;
        }
        self.server.send();

        let (client, pilot) = &mut self.bot;
        client.receive(now);
        let intent = bot_intent(client);
        // A bot that never missed would be no fun.
        let fire_at = intent.fire_at.map(|point| point + glam::Vec2::from_angle(now.as_secs_f32() * 7.0) * 2.0);
        pilot.frame(client, Intent { fire_at, ..intent })?;
        client.send();
        Ok(())
    }
}

fn to_screen(point: glam::Vec2) -> Vec2 {
    vec2(screen_width(), screen_height()) / 2.0 + vec2(point.x, point.y) * PIXELS_PER_M
}

fn read_intent() -> Intent {
    let axis = |less, more| f32::from(is_key_down(more)) - f32::from(is_key_down(less));
    let aim = (Vec2::from(mouse_position()) - to_screen(glam::Vec2::ZERO)) / PIXELS_PER_M;
    let walk = [axis(KeyCode::A, KeyCode::D), axis(KeyCode::W, KeyCode::S)].into();
    Intent { walk, fire_at: is_mouse_button_down(MouseButton::Left).then_some(aim.to_array().into()) }
}

fn draw(client: &Connection, tracers: &[(Tracer, Duration)]) {
    for ([centre, half], colour) in
        [([glam::Vec2::ZERO, HALF_FLOOR], DARKGRAY)].into_iter().chain(WALLS.map(|wall| (wall, GRAY)))
    {
        let (corner, size) = (to_screen(centre - half), half * 2.0 * PIXELS_PER_M);
        draw_rectangle(corner.x, corner.y, size.x, size.y, colour);
    }
    for (id, player) in client.drawn().iter::<Player>() {
        let (at, Standing { name, wounds, score }) = (to_screen(player.position), client.get(id).unwrap_or_default());
        draw_circle(at.x, at.y, RADIUS * PIXELS_PER_M, if client.owns(id) { SKYBLUE } else { ORANGE });
        draw_text(format!("{name} {score} {}", "*".repeat(wounds.into())), at.x - 24.0, at.y - 22.0, 20.0, WHITE);
    }
    for [from, to] in tracers.iter().map(|(Tracer(ends), _)| ends.map(to_screen)) {
        draw_line(from.x, from.y, to.x, to.y, 2.0, YELLOW);
    }
    draw_text(client.to_string(), 16.0, 28.0, 24.0, WHITE);
}

async fn play() -> Result<()> {
    let (mut host, mut client) = match std::env::args().nth(1) {
        Some(address) => {
            let (profile, name) = (Profile("profile".into()), std::env::args().nth(2).unwrap_or("guest".into()));
            (None, Connection::join(protocol(), profile.login(&name)?, profile.dialer(&address.parse()?)?)?)
        }
        None => Host::start().map(|(host, own)| (Some(host), own.into()))?,
    };
    let (start, mut pilot, mut tracers) = (Instant::now(), Pilot::default(), Vec::new());
    loop {
        let now = start.elapsed();
        host.iter_mut().try_for_each(|host| host.frame(now))?;
        client.receive(now);
        tracers.extend(pilot.frame(&mut client, read_intent())?.into_iter().map(|tracer| (tracer, now)));
        client.send();
        if client.resume(now) {
            pilot = Pilot::default();
        }
        tracers.retain(|&(_, fired)| now - fired < Duration::from_millis(150));
        draw(&client, &tracers);
        next_frame().await;
    }
}

#[macroquad::main("My arena")]
async fn main() {
    if let Err(error) = play().await {
        eprintln!("error: {error:#}");
        std::process::exit(1);
    }
}
