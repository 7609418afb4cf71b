//! Inputs, predictions, commands and actions.

use tradelane::glam::DVec3;
use tradelane_sim::Game;

use super::*;

/// It counts the commands that it is given, and the bytes of its inputs.
#[derive(Replicate, Default, Debug, PartialEq)]
struct Meter(usize);

impl Predicted for Meter {
    type Input = Text;
    type Context = ();

    fn step(&mut self, input: &Text, step: &mut Step<()>) {
        self.0 += input.0.len() + step.commands::<Count>().count();
    }
}

/// Spawns so many.
#[derive(Replicate)]
struct Brood(usize);

impl Action for Brood {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        (0..self.0).try_for_each(|_| forecast.spawn().map(drop))
    }
}

fn with_bodies(count: usize) -> (Sim, Guest, Vec<NetId>) {
    let (mut sim, guest, id) = joined(Protocol::new().predicted::<Meter>().command::<Count>().action::<Brood>());
    let bodies: Vec<_> = (0..count).map(|_| sim.server.spawn().unwrap()).collect();
    bodies.iter().for_each(|&body| sim.server.set_owner(body, id).and(sim.server.set(body, &Meter(0))).unwrap());
    wait(&mut sim, 0.5);
    (sim, guest, bodies)
}

/// Has only the server, or only the client, do something on each tick.
struct OnServer<F>(F);
struct OnClient<F>(F);

impl<F: FnMut(&mut Server)> Game for OnServer<F> {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        self.0(server);
    }
}

impl<F: FnMut(&mut Client)> Game for OnClient<F> {
    fn client_tick(&mut self, _: Guest, client: &mut Client, _: Tick) {
        self.0(client);
    }
}

#[test]
fn inputs() {
    let (mut sim, guest, bodies) = with_bodies(MAX_DRIVEN_BODIES + 1);
    let outcome = capacity(|number| sim[guest].set_input(bodies[number], &text(0)));
    assert_eq!(outcome, (MAX_DRIVEN_BODIES, PredictError::TooManyBodies));
    let (len, error) = capacity(|len| {
        let mut outcome = Ok(());
        let predict = |client: &mut Client| outcome = client.predict::<Meter>(bodies[0], &());
        sim[guest].set_input(bodies[0], &text(len)).map(|()| sim.step(&mut OnClient(predict))).and(outcome)
    });
    assert!(error == PredictError::InputTooLarge && (MAX_INPUT_BYTES - 3..=MAX_INPUT_BYTES).contains(&len), "{len}");
}

#[test]
fn predicted_components() {
    let (mut sim, guest, bodies) = with_bodies(MAX_PREDICTED + 1);
    assert_eq!(
        capacity(|number| sim[guest].track::<Meter>(bodies[number])),
        (MAX_PREDICTED, PredictError::TooManyPredicted)
    );
}

#[test]
fn an_actions_spawns_and_the_reason_for_refusing_it() {
    let (mut sim, guest, bodies) = with_bodies(1);
    assert_eq!(
        capacity(|count| sim[guest].act(bodies[0], &Brood(count))),
        (MAX_ACTION_SPAWNS + 1, ActionError::TooManySpawns)
    );
    let answer = |server: &mut Server| {
        server.next_action().into_iter().for_each(|request| server.refuse(request, "x".repeat(999)).unwrap());
        let too_many = server.next_action().map(|request| server.accept(request, &[bodies[0]; MAX_ACTION_SPAWNS + 1]));
        assert!(too_many.is_none_or(|outcome| outcome == Err(ActionError::TooManySpawns)));
    };
    sim.run(Duration::from_secs(1), &mut OnServer(answer));
    let verdict = |notice| if let ClientNotice::Verdict(verdict) = notice { Some(verdict.outcome) } else { None };
    assert_eq!(notices(&mut sim[guest]).into_iter().find_map(verdict), Some(Err("x".repeat(MAX_REFUSAL_BYTES))));
}

#[test]
fn commands() {
    let (mut sim, guest, bodies) = with_bodies(1);
    let (now, rate) = (sim.server.tick(), sim.server.tick_rate());
    let too_far = sim.server.command_at(bodies[0], now + (rate.ticks_in(MAX_COMMAND_LEAD) + 1), &Count(0));
    assert_eq!(too_far, Err(SendError::CommandTick));
    (0..MAX_COMMANDS + 10)
        .for_each(|_| sim.server.command_at(bodies[0], now + rate.ticks_in(MAX_COMMAND_LEAD), &Count(0)).unwrap());

    let mut most = 0;
    let predict = |client: &mut Client| {
        client.predict::<Meter>(bodies[0], &()).unwrap();
        most = most.max(client.predicted::<Meter>(bodies[0]).unwrap().0);
    };
    sim.run(MAX_COMMAND_LEAD + Duration::from_secs(1), &mut OnClient(predict));
    assert_eq!((most, sim[guest].status()), (MAX_COMMANDS, &Status::Joined(sim.id(guest).unwrap())));
}

#[test]
fn inputs_that_are_far_ahead() {
    let ignored_after_stall = |stall: Duration| {
        let (mut sim, guest, bodies) = with_bodies(1);
        let mut game = OnClient(|client: &mut Client| client.predict::<Meter>(bodies[0], &()).unwrap());
        sim.run(Duration::from_secs(2), &mut game);
        // The server stands still and then skips that time, while the client goes on.
        sim.set_frame(guest, sim.frame);
        let frame = std::mem::replace(&mut sim.frame, stall);
        sim.step(&mut game);
        sim.frame = frame;
        sim.run(Duration::from_secs(1), &mut game);
        sim.server.players().next().unwrap().ignored()
    };
    assert_eq!(ignored_after_stall(MAX_INPUT_LEAD / 2), 0);
    assert!(ignored_after_stall(MAX_INPUT_LEAD + Duration::from_secs(1)) > 0);
}

#[test]
fn a_replay() {
    let predicted_with = |round_trip: Duration| {
        let (mut sim, guest, bodies) = with_bodies(1);
        sim.cable(guest).set_one_way(Direction::Down, format!("delay {}ms", round_trip.as_millis()).parse().unwrap());
        let mut game = OnClient(|client: &mut Client| client.predict::<Meter>(bodies[0], &()).unwrap());
        sim.run(Duration::from_secs(1), &mut game);
        sim.server.set(bodies[0], &Meter(9)).unwrap();
        sim.run(Duration::from_secs(15), &mut game);
        assert_eq!(sim[guest].get(bodies[0]), Some(Meter(9)));
        sim[guest].predicted::<Meter>(bodies[0]).unwrap()
    };
    assert_eq!([MAX_REPLAY / 2, MAX_REPLAY * 3 / 2].map(predicted_with), [Meter(9), Meter(0)]);
}

#[test]
fn extrapolation() {
    let (mut sim, guest, _) = joined(Protocol::new().posed::<Pose>());
    let (entity, mut pose) = (sim.server.spawn().unwrap(), Pose { velocity: DVec3::X * 10.0, ..Pose::default() });
    let mut game = OnServer(|server: &mut Server| {
        pose = pose.advanced(1.0 / 60.0);
        server.set(entity, &pose).unwrap();
    });
    sim.run(Duration::from_secs(2), &mut game);
    sim.cable(guest).set(Link::cut());
    sim.run(Duration::from_secs(3), &mut game);
    let beyond = sim[guest].drawn().pose(entity).unwrap().position - sim[guest].get::<Pose>(entity).unwrap().position;
    assert!((beyond.x - 10.0 * MAX_EXTRAPOLATION.as_secs_f64()).abs() < 0.05, "{beyond}");
}
