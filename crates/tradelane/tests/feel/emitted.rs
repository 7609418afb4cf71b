//! Events that steps emit, and bodies that nobody steers.

use std::time::Duration;

use tradelane::{Client, ClientNotice, NetId, Predicted, Protocol, Replicate, Server, ServerConfig, Step, Tick};
use tradelane_sim::{Game, Guest, Link, Sim};

#[derive(Replicate, Default)]
struct Turret {
    #[replicate(step = 0.01)]
    x: f64,
    /// Changes only now and then, so the turret mostly rests.
    reloads: u32,
}

#[derive(Replicate)]
struct Bang;

/// A command, and the event that it causes.
#[derive(Replicate)]
struct Kick;

impl Predicted for Turret {
    type Input = ();
    type Context = ();

    fn step(&mut self, _: &(), step: &mut Step<()>) {
        step.commands::<Kick>().for_each(|_| step.emit(Kick));
        self.reloads += u32::from(step.tick.0.is_multiple_of(30));
        if (600..2400).contains(&step.tick.0) && step.tick.0.is_multiple_of(6) {
            step.emit(Bang);
        }
    }

    fn declare(protocol: Protocol) -> Protocol {
        protocol.server_event::<Bang>().server_event::<Kick>().command::<Kick>()
    }
}

struct Battery {
    entity: NetId,
    turret: Turret,
    /// The bangs and the kicks that the owner and a watcher heard.
    heard: [[u32; 2]; 2],
}

impl Game for Battery {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        server.step(self.entity, &mut self.turret, &()).unwrap();
    }

    fn client_frame(&mut self, guest: Guest, client: &mut Client) {
        while let Some(notice) = client.poll() {
            if let ClientNotice::Event(event) = notice {
                self.heard[guest.number()][usize::from(event.get::<Kick>().is_some())] += 1;
            }
        }
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        client.predict_all::<Turret>(&()).unwrap();
    }
}

/// Meddles twenty times during 300 bangs. Returns what was heard, and the corrections.
fn play(link: Link, meddle: fn(&mut Server, &mut Battery)) -> ([[u32; 2]; 2], u64) {
    let mut sim = Sim::new(Protocol::new().predicted::<Turret>(), ServerConfig::default(), 1).unwrap();
    let ([owner, _], entity) = ([link, Link::clean()].map(|link| sim.join(link).unwrap()), sim.server.spawn().unwrap());
    sim.server.set_owner(entity, sim.id(owner)).unwrap();
    let mut battery = Battery { entity, turret: Turret::default(), heard: [[0; 2]; 2] };
    sim.run(Duration::from_secs(11), &mut battery);
    for _ in 0..20 {
        meddle(&mut sim.server, &mut battery);
        sim.run(Duration::from_millis(1210), &mut battery);
    }
    sim.run(Duration::from_secs(8), &mut battery);
    (battery.heard, sim[owner].prediction().corrections)
}

#[test]
fn p3_corrections_neither_repeat_nor_swallow_any_of_a_quick_run_of_events() {
    for link in ["delay 5ms".parse().unwrap(), Link::clean(), Link::rough(), Link::lossy()] {
        assert_eq!(play(link, |_, battery| battery.turret.x += 0.2), ([[300, 0]; 2], 20), "{link:?}");
    }
}

#[test]
fn the_owner_hears_what_a_command_causes_though_it_had_predicted_past_it() {
    for link in [Link::clean(), Link::rough(), Link::lossy()] {
        let kick = |server: &mut Server, battery: &mut Battery| server.command(battery.entity, &Kick).unwrap();
        assert_eq!(play(link, kick), ([[300, 20]; 2], 0), "{link:?}");
    }
}
