//! Bodies that turn further between two states than the shorter arc would say.

use std::f64::consts::TAU;
use std::time::Duration;

use tradelane::glam::{DQuat, DVec3};
use tradelane::{Client, NetId, Pose, Protocol, Replicate, Server, ServerConfig, Tick, Time};
use tradelane_sim::{Game, Guest, Link, Sim};

const AXIS: DVec3 = DVec3::new(0.6, 0.0, 0.8);
const FRAME: Duration = Duration::from_millis(2);

#[derive(Replicate, Default)]
struct Rotor {
    #[replicate(step = 0.1, wrap = 360, rate = deg_per_s)]
    deg: f64,
    #[replicate(step = 0.1)]
    deg_per_s: f64,
}

struct Mill {
    entity: NetId,
    turns_per_s: f64,
    /// The pose's rotation and the rotor's angle in each frame.
    drawn: Vec<(DQuat, f64)>,
}

impl Game for Mill {
    fn server_tick(&mut self, server: &mut Server, tick: Tick) {
        let turns = self.turns_per_s * tick.0 as f64 / 60.0;
        let (rotation, spin) = (DQuat::from_axis_angle(AXIS, turns * TAU), AXIS * self.turns_per_s * TAU);
        server.set(self.entity, &Pose { rotation, spin, ..Pose::default() }).unwrap();
        server.set(self.entity, &Rotor { deg: turns * 360.0, deg_per_s: self.turns_per_s * 360.0 }).unwrap();
    }

    fn client_draw(&mut self, _: Guest, client: &mut Client, _: Time) {
        let (pose, rotor) = (client.drawn().pose(self.entity), client.drawn().get::<Rotor>(self.entity));
        self.drawn.extend(pose.zip(rotor).map(|(pose, rotor)| (pose.rotation, rotor.deg)));
    }
}

#[test]
fn a_fast_spin_is_drawn_forwards_and_at_its_speed() {
    for link in [Link::clean(), Link::rough()] {
        for turns_per_s in [1.0, 9.0, 16.0, -16.0, 29.0, 47.0] {
            let mut sim =
                Sim::new(Protocol::new().posed::<Pose>().interpolated::<Rotor>(), ServerConfig::default(), 1).unwrap();
            let guest = sim.join(link).unwrap();
            sim.set_frame(guest, FRAME);
            let mut mill = Mill { entity: sim.server.spawn().unwrap(), turns_per_s, drawn: Vec::new() };
            sim.run(Duration::from_secs(3), &mut mill);
            mill.drawn.clear();
            sim.run(Duration::from_secs(10), &mut mill);
            assert!(mill.drawn.len() > 4000);
            for pair in mill.drawn.windows(2) {
                let turn = pair[1].0 * pair[0].0.conjugate();
                let of_pose = if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis().dot(AXIS) / TAU;
                let of_rotor = ((pair[1].1 - pair[0].1 + 180.0).rem_euclid(360.0) - 180.0) / 360.0;
                let shares = [of_pose, of_rotor].map(|turns| turns / (turns_per_s * FRAME.as_secs_f64()));
                assert!(
                    shares.iter().all(|share| (0.7..1.3).contains(share)),
                    "{shares:?} of {turns_per_s} on {link:?}"
                );
            }
        }
    }
}
