//! Actions on ordered state: moving coins between containers.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use tradelane::limits::MAX_PENDING_ACTIONS;
use tradelane::{
    Action, ActionError, Client, ClientNotice, EntityRef, Forecast, NetId, Protocol, Replicate, Server, ServerConfig,
    Tick, Time,
};
use tradelane_sim::{Direction, Game, Guest, Link, Sim};

/// Each coin has a number of its own.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Coins(Vec<u64>);

#[derive(Replicate, Default)]
struct Unordered(u8);

#[derive(Replicate)]
struct Transfer {
    coin: u64,
    from: EntityRef,
    to: EntityRef,
}

impl Transfer {
    fn apply(&self, get: impl Fn(NetId) -> Option<Coins>) -> Result<[(NetId, Coins); 2], &'static str> {
        let ends = [self.from, self.to].map(|end| end.get().and_then(|end| Some((end, get(end)?))));
        let [Some(mut from), Some(mut to)] = ends else { return Err("no such container") };
        let place = from.1.0.iter().position(|&coin| coin == self.coin).ok_or("the coin is gone")?;
        to.1.0.push(from.1.0.remove(place));
        Ok([from, to])
    }
}

impl Action for Transfer {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        self.apply(|entity| forecast.get(entity))?.iter().try_for_each(|(entity, coins)| forecast.set(*entity, coins))
    }
}

#[derive(Replicate)]
struct Scribble;

impl Action for Scribble {
    fn predict(&self, forecast: &mut Forecast) -> Result<(), ActionError> {
        forecast.set(forecast.body(), &Coins(vec![99]))?;
        forecast.set(forecast.body(), &Unordered(1))
    }
}

/// What a client has drawn, built from its notices alone, and the verdicts that it has had.
type Screen = (BTreeMap<NetId, Coins>, Vec<Result<(), String>>);

#[derive(Default)]
struct Bank {
    containers: BTreeMap<NetId, Coins>,
    is_asleep: bool,
    screens: BTreeMap<Guest, Screen>,
}

impl Game for Bank {
    fn server_tick(&mut self, server: &mut Server, _: Tick) {
        while let Some(request) = (!self.is_asleep).then(|| server.next_action()).flatten() {
            match request.get::<Transfer>().unwrap().apply(|entity| self.containers.get(&entity).cloned()) {
                Ok(changed) => {
                    changed.iter().for_each(|(entity, coins)| server.set(*entity, coins).unwrap());
                    self.containers.extend(changed);
                    server.accept(request, &[]).unwrap();
                }
                Err(reason) => server.refuse(request, reason).unwrap(),
            }
        }
    }

    fn client_draw(&mut self, guest: Guest, client: &mut Client, _: Time) {
        let (drawn, verdicts) = self.screens.entry(guest).or_default();
        while let Some(notice) = client.poll() {
            match notice {
                ClientNotice::Added { entity, .. } | ClientNotice::Changed { entity, .. } => {
                    drawn.extend(client.get(entity).map(|coins| (entity, coins)));
                }
                ClientNotice::Verdict(verdict) => verdicts.push(verdict.outcome),
                _ => {}
            }
        }
        assert_eq!(*drawn, client.iter::<Coins>().collect());
    }
}

struct Hall {
    sim: Sim,
    bank: Bank,
    chest: NetId,
    /// Each with its bag.
    players: [(Guest, NetId); 2],
}

impl Hall {
    fn new(links: [Link; 2], coins: Vec<u64>, seed: u64) -> Self {
        let protocol = Protocol::new().ordered_component::<Coins>().component::<Unordered>();
        let protocol = protocol.action::<Transfer>().action::<Scribble>();
        let (mut sim, mut bank) = (Sim::new(protocol, ServerConfig::default(), seed).unwrap(), Bank::default());
        let guests = links.map(|link| sim.join(link).unwrap());
        let [chest, bags @ ..] = [coins, Vec::new(), Vec::new()].map(|coins| {
            let entity = sim.server.spawn().unwrap();
            sim.server.set(entity, &*bank.containers.entry(entity).or_insert(Coins(coins))).unwrap();
            entity
        });
        guests.iter().zip(bags).for_each(|(&guest, bag)| sim.server.set_owner(bag, sim.id(guest)).unwrap());
        sim.run(Duration::from_secs(6), &mut bank);
        Self { sim, bank, chest, players: [0, 1].map(|place| (guests[place], bags[place])) }
    }

    fn transfer(&mut self, player: usize, coin: u64, [from, to]: [NetId; 2]) -> Result<(), ActionError> {
        let (guest, bag) = self.players[player];
        self.sim[guest].act(bag, &Transfer { coin, from: from.into(), to: to.into() }).map(drop)
    }

    /// The chest, and then each bag.
    fn view(&self, player: usize) -> [Vec<u64>; 3] {
        let client = &self.sim[self.players[player].0];
        [self.chest, self.players[0].1, self.players[1].1].map(|entity| client.get::<Coins>(entity).unwrap().0)
    }

    fn verdicts(&self, player: usize) -> &[Result<(), String>] {
        &self.bank.screens[&self.players[player].0].1
    }

    /// Returns each view that differs from the one before.
    fn watch(&mut self, player: usize, seconds: u32) -> Vec<[Vec<u64>; 3]> {
        let mut views = vec![self.view(player)];
        for _ in 0..seconds * 60 {
            self.sim.step(&mut self.bank);
            views.push(self.view(player));
        }
        views.dedup();
        views
    }
}

#[test]
fn two_players_take_one_coin_and_both_see_it_at_once_but_one_keeps_it_and_the_others_later_moves_are_recomputed() {
    let mut hall = Hall::new(["delay 80ms", "delay 120ms"].map(|words| words.parse().unwrap()), vec![1, 2], 1);
    let (chest, [(_, first_bag), (_, second_bag)]) = (hall.chest, hall.players);
    hall.transfer(0, 1, [chest, first_bag]).unwrap();
    hall.transfer(1, 1, [chest, second_bag]).unwrap();
    assert_eq!([hall.view(0), hall.view(1)], [[vec![2], vec![1], vec![]], [vec![2], vec![], vec![1]]]);
    hall.transfer(1, 2, [chest, second_bag]).unwrap();
    hall.transfer(1, 1, [second_bag, chest]).unwrap();
    assert_eq!(hall.view(1), [vec![1], vec![], vec![2]]);

    let settled = [vec![], vec![1], vec![2]];
    assert_eq!(hall.watch(1, 2).last(), Some(&settled));
    assert_eq!(hall.view(0), settled);
    let gone = || Err("the coin is gone".to_string());
    assert_eq!((hall.verdicts(0), hall.verdicts(1)), (&[Ok(())][..], &[gone(), Ok(()), gone()][..]));
}

#[test]
fn an_accepted_transfer_never_flickers_even_if_its_group_takes_several_packets_on_a_lossy_link() {
    for seed in 0..30 {
        // A long list in the owner's view takes several fragments at each change of hands, and many moves do too.
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let coins: Vec<u64> = (0..100).map(|_| rng.random()).collect();
        let mut hall = Hall::new([Link::lossy(); 2], coins.clone(), seed);
        coins.iter().for_each(|&coin| hall.transfer(0, coin, [hall.chest, hall.players[0].1]).unwrap());
        assert_eq!(hall.watch(0, 10), [[vec![], coins, vec![]]], "seed {seed}");
        assert_eq!(hall.verdicts(0), vec![Ok(()); 100]);
    }
}

#[test]
fn a_players_own_verdict_and_its_changes_show_in_one_frame_under_contest_and_all_converge() {
    for seed in 0..60 {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let links = [(); 2].map(|()| *[Link::clean(), Link::rough(), Link::lossy()].choose(&mut rng).unwrap());
        let mut hall = Hall::new(links, (0..4).collect(), seed);
        let containers: Vec<_> = hall.bank.containers.keys().copied().collect();
        let mut taken = [0; 2];
        for _ in 0..600 {
            for (player, taken) in taken.iter_mut().enumerate() {
                let ends: [NetId; 2] = containers.sample_array(&mut rng).unwrap();
                if rng.random_bool(0.3) {
                    *taken += usize::from(hall.transfer(player, rng.random_range(0..4), ends).is_ok());
                }
            }
            hall.sim.step(&mut hall.bank);
            for player in 0..2 {
                let mut coins = hall.view(player).concat();
                coins.sort_unstable();
                assert_eq!(coins, [0, 1, 2, 3], "seed {seed}");
            }
        }
        hall.watch(0, 5);
        for (player, (guest, _)) in hall.players.into_iter().enumerate() {
            assert_eq!(hall.bank.screens[&guest].0, hall.bank.containers, "seed {seed}");
            assert!(hall.verdicts(player).len() == taken[player] && hall.verdicts(player).iter().any(Result::is_err));
        }
    }
}

#[test]
fn an_action_that_cannot_be_predicted_is_an_error_and_leaves_no_trace() {
    let mut hall = Hall::new([Link::clean(); 2], vec![1], 1);
    let (chest, [(guest, bag), (_, others_bag)]) = (hall.chest, hall.players);
    assert_eq!(hall.transfer(0, 7, [chest, bag]), Err("the coin is gone".into()));
    assert_eq!(hall.sim[guest].act(bag, &Scribble), Err(ActionError::NotOrdered("Unordered".into())));
    assert_eq!(hall.sim[guest].act(others_bag, &Scribble), Err(ActionError::NotOwned(others_bag)));
    assert_eq!(hall.watch(0, 1), [[vec![1], vec![], vec![]]]);
    assert!(hall.verdicts(0).is_empty());
}

#[test]
fn an_action_is_undone_if_the_game_does_not_answer_or_its_body_has_changed_hands() {
    for (is_asleep, cause) in [(true, "did not answer"), (false, "another's")] {
        let mut hall = Hall::new([Link::clean(); 2], vec![1], 1);
        let (chest, (_, bag)) = (hall.chest, hall.players[0]);
        hall.bank.is_asleep = is_asleep;
        hall.transfer(0, 1, [chest, bag]).unwrap();
        if !is_asleep {
            hall.sim.server.set_owner(bag, None).unwrap();
        }
        assert_eq!(hall.watch(0, 1).last(), Some(&[vec![1], vec![], vec![]]));
        assert!(matches!(hall.verdicts(0), [Err(reason)] if reason.contains(cause)));
    }
}

#[test]
fn pending_actions_have_a_limit_and_all_arrive_once_the_link_is_back() {
    let mut hall = Hall::new([Link::clean(); 2], (0..200).collect(), 1);
    let (chest, (guest, bag)) = (hall.chest, hall.players[0]);
    hall.sim.cable(guest).set_one_way(Direction::Up, Link::cut());
    (0..MAX_PENDING_ACTIONS as u64).for_each(|coin| hall.transfer(0, coin, [chest, bag]).unwrap());
    assert_eq!(hall.transfer(0, 199, [chest, bag]), Err(ActionError::TooManyPending));
    hall.watch(0, 2);
    hall.sim.cable(guest).set(Link::clean());
    assert_eq!((hall.watch(0, 5).len(), hall.sim[guest].pending_actions()), (1, 0));
    assert_eq!(hall.bank.containers[&bag].0.len(), MAX_PENDING_ACTIONS);
}
