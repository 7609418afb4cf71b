//! A game that runs its own ticks over several entities: a player who pushes a crate.

use std::time::Duration;

use tradelane::{
    Client, Hertz, NetId, PredictError, Protocol, Replicate, Server, ServerConfig, Simulation, Tick, Time,
};
use tradelane_sim::{Game, Guest, Link, Sim};

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Place(#[replicate(step = 0.001)] f64);

/// A second component of the player's, which is not interpolated.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Effort(u32);

#[derive(Default)]
struct State {
    player: Place,
    effort: Effort,
    cargo: Place,
}

struct Yard {
    player: NetId,
    cargo: NetId,
    state: State,
    /// What the server alone knows to stop the crate.
    wall: f64,
    stick: i8,
    replayed_this_frame: Vec<Tick>,
    drawn_cargo: Vec<f64>,
}

impl Yard {
    fn tick(&self, side: &mut impl Simulation, State { player, effort, cargo }: &mut State, wall: f64) {
        player.0 = (player.0 + 0.05 * f64::from(side.input::<i8>(self.player).unwrap().signum())).min(wall - 1.0);
        // A crate that nobody touches is not committed, as a sleeping body would not be.
        if player.0 + 1.0 > cargo.0 {
            (cargo.0, effort.0) = (player.0 + 1.0, effort.0 + 1);
            side.commit(self.cargo, cargo).unwrap();
        }
        side.commit(self.player, player).and(side.commit(self.player, effort)).unwrap();
    }
}

impl Game for Yard {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        let mut state = std::mem::take(&mut self.state);
        self.tick(server, &mut state, self.wall);
        self.state = state;
    }

    fn client_frame(&mut self, _: Guest, client: &mut Client) {
        if client.owns(self.player) && client.contains(self.cargo) {
            client.track::<Place>(self.player).and(client.track::<Effort>(self.player)).unwrap();
            client.track::<Place>(self.cargo).and(client.set_input(self.player, &self.stick)).unwrap();
        }
    }

    fn client_tick(&mut self, _: Guest, client: &mut Client, tick: Tick) {
        self.replayed_this_frame.extend(client.is_replay().then_some(tick));
        if let Some((player, cargo)) = client.predicted(self.player).zip(client.predicted(self.cargo)) {
            let effort = client.predicted(self.player).unwrap();
            self.tick(client, &mut State { player, effort, cargo }, f64::MAX);
        }
    }

    fn client_draw(&mut self, _: Guest, client: &mut Client, _: Time) {
        assert!(self.replayed_this_frame.windows(2).all(|pair| pair[1] == pair[0] + 1), "two replays in a frame");
        self.replayed_this_frame.clear();
        self.drawn_cargo.extend(client.drawn().get(self.cargo).map(|Place(x)| x));
    }
}

fn start(link: Link) -> (Sim, Guest, Yard) {
    let protocol = Protocol::new().interpolated::<Place>().component::<Effort>().input::<i8>();
    let mut sim = Sim::new(protocol, ServerConfig::default(), 1).unwrap();
    let (guest, [player, cargo]) = (sim.join(link).unwrap(), [(); 2].map(|()| sim.server.spawn().unwrap()));
    sim.set_frame(guest, Hertz::new(144).interval());
    sim.server.set_owner(player, sim.id(guest)).and(sim.server.set(cargo, &Place(3.0))).unwrap();
    let (state, (stick, replayed_this_frame, drawn_cargo)) =
        (State { cargo: Place(3.0), ..State::default() }, Default::default());
    let mut yard = Yard { player, cargo, state, wall: f64::MAX, stick, replayed_this_frame, drawn_cargo };
    sim.run(Duration::from_secs(6), &mut yard);
    (sim, guest, yard)
}

fn assert_converged(sim: &mut Sim, guest: Guest, yard: &mut Yard) {
    yard.stick = 0;
    sim.run(Duration::from_secs(3), yard);
    let client = &sim[guest];
    let predicted = (client.predicted(yard.player), client.predicted(yard.player), client.drawn().get(yard.cargo));
    assert_eq!(predicted, (Some(yard.state.player), Some(yard.state.effort), Some(yard.state.cargo)));
}

#[test]
fn a_crate_that_is_not_the_players_moves_at_once_and_is_never_corrected() {
    for link in [Link::clean(), Link::rough()] {
        let (mut sim, guest, mut yard) = start(link);
        for stick in [1, -1, 1, 0, 1] {
            yard.stick = stick;
            sim.run(Duration::from_secs(1), &mut yard);
        }
        assert!(*yard.drawn_cargo.last().unwrap() > yard.state.cargo.0 + 0.1);
        assert_converged(&mut sim, guest, &mut yard);
        assert_eq!(sim[guest].prediction().corrections, 0);
    }
}

#[test]
fn when_one_entity_is_wrong_all_are_replayed_together_and_smoothed() {
    let (mut sim, guest, mut yard) = start(Link::rough());
    yard.stick = 1;
    sim.run(Duration::from_secs(2), &mut yard);
    let replays = sim[guest].prediction().replays;
    yard.state.player.0 += 0.5;
    sim.run(Duration::from_secs(2), &mut yard);
    assert_eq!(sim[guest].prediction().replays, replays + 1);
    assert!(yard.drawn_cargo.windows(2).all(|pair| (0.0..0.045).contains(&(pair[1] - pair[0]))));
    assert_converged(&mut sim, guest, &mut yard);
}

#[test]
fn a_crate_that_the_server_never_moves_is_put_back_though_nothing_is_sent_of_it() {
    let (mut sim, guest, mut yard) = start(Link::clean());
    let sent_at = sim[guest].tick_of(yard.cargo);
    (yard.wall, yard.stick) = (3.0, 1);
    sim.run(Duration::from_secs(3), &mut yard);
    assert!((3.1..4.1).contains(yard.drawn_cargo.last().unwrap()) && sim[guest].tick_of(yard.cargo) == sent_at);
    assert_converged(&mut sim, guest, &mut yard);
}

#[test]
fn tracking_starts_again_after_a_stall_and_only_what_is_tracked_can_be_committed() {
    let (mut sim, guest, mut yard) = start(Link::clean());
    yard.stick = 1;
    for stall_ms in [100, 400, 5000] {
        sim.set_paused(guest, true);
        sim.run(Duration::from_millis(stall_ms), &mut yard);
        sim.set_paused(guest, false);
        sim.run(Duration::from_secs(1), &mut yard);
    }
    assert!(yard.state.cargo.0 > 8.0);
    assert_converged(&mut sim, guest, &mut yard);
    assert!(sim[guest].untrack::<Place>(yard.cargo));
    assert_eq!(sim[guest].commit(yard.cargo, &mut Place(0.0)), Err(PredictError::NotTracked(yard.cargo)));
    assert_eq!(sim[guest].track::<Effort>(yard.cargo), Err(PredictError::NotHere(yard.cargo)));
}
