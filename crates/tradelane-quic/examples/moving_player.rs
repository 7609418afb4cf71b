//! A server and a client over QUIC: the client moves its player at once, and the server decides.
use std::time::{Duration, Instant};
use tradelane::{Client, ClientConfig, Predicted, Protocol, Replicate, Server, ServerConfig, ServerNotice, Step};
use tradelane_quic::{QuicTransport, ServerKey, Trust};

#[derive(Replicate, Default)]
struct Player {
    #[replicate(step = 0.01, owner_step = 0.001)]
    x: f32,
}

impl Predicted for Player {
    type Input = i8; // -1 is left and 1 is right
    type Context = ();
    fn step(&mut self, stick: &i8, step: &mut Step<()>) {
        self.x += 5.0 * f32::from(stick.signum()) * step.delta.as_secs_f32(); // the same on both sides
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (protocol, key) = (Protocol::new().predicted::<Player>(), ServerKey::generate()?);
    let listener = QuicTransport::listen("127.0.0.1:0".parse()?, &key)?;
    let transport = QuicTransport::connect(listener.local_address(), Trust::Key(key.fingerprint()))?;
    let mut client = Client::new(protocol.clone(), ClientConfig::named("Ada"), transport)?;
    let mut server = Server::new(protocol, ServerConfig::default())?;
    server.add_transport(listener);

    let (start, mut players) = (Instant::now(), Vec::new());
    while start.elapsed() < Duration::from_secs(3) {
        server.receive(start.elapsed());
        while let Some(notice) = server.poll() {
            if let ServerNotice::Joined(owner) = notice
                && server.player(owner).is_some()
            {
                let entity = server.spawn()?;
                server.set_owner(entity, owner)?;
                players.push((entity, Player::default()));
            }
        }
        while server.next_tick().is_some() {
            players.iter_mut().try_for_each(|(entity, player)| server.step(*entity, player, &()))?;
        }
        server.send();

        client.receive(start.elapsed());
        while let Some(tick) = client.next_tick() {
            let Some(me) = client.owned::<Player>() else { continue };
            client.set_input(me, &1i8)?;
            client.predict::<Player>(me, &())?;
            if let (0, Some(Player { x })) = (tick.0 % 30, client.drawn().get(me)) {
                println!("drawn x = {x:.2}, confirmed x = {:.2}", client.get::<Player>(me).unwrap_or_default().x);
            }
        }
        client.send();
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}
