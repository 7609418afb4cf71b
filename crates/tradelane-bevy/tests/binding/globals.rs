//! Resources and states.

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use tradelane::Replicate;
use tradelane_bevy::*;
use tradelane_sim::Link;

use crate::party::*;

#[derive(Resource, Replicate, Debug, Default, PartialEq)]
struct Score(u32);

#[derive(Resource, Replicate, Debug, PartialEq)]
struct Leader(#[replicate(with = Mapped)] Option<Entity>);

#[derive(States, Replicate, Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Round {
    #[default]
    Menu,
    Number(u8),
}

fn game(app: &mut App) {
    app.init_resource::<Score>().replicate_resource::<Score>().replicate::<Leader>();
    app.init_state::<Round>().replicate_state::<Round>();
    app.add_systems(OnEnter(Round::Number(2)), |mut log: ResMut<Log>| log.0.push("round 2".into()));
}

#[test]
fn a_resource_follows_the_servers_and_is_the_apps_own_again_after_leaving() {
    let mut party = Party::offline([60, 60], game);
    let listen = party.network.listener();
    party.server().insert_resource(Score(7)).serve(listen);
    party.guest().insert_resource(Score(99));
    for _ in 0..2 {
        party.join(party.guest, "Ada");
        assert_eq!(party.guest().world().get_resource(), Some(&Score(7)));
        let leader = party.spawn(());
        party.server().insert_resource(Leader(Some(leader)));
        party.wait(0.5);
        let copy = party.copy(leader).id();
        assert_eq!(party.guest().world().get_resource(), Some(&Leader(Some(copy))));
    }
    party.server().world_mut().remove_resource::<Score>();
    party.wait(0.5);
    assert!(!party.guest().world().contains_resource::<Score>());
    party.guest().leave();
    party.wait(0.1);
    assert_eq!(party.guest().world().get_resource(), Some(&Score(99)));
    assert!(!party.guest().world().contains_resource::<Leader>());
}

#[test]
fn the_servers_resources_are_there_as_a_client_goes_online_on_any_link() {
    let mut party = Party::offline([60, 60], |app| {
        game(app.add_systems(OnEnter(NetState::Online), |score: Res<Score>, mut log: ResMut<Log>| {
            log.0.push(score.0.to_string())
        }));
    });
    let listen = party.network.listener();
    party.server().insert_resource(Score(7)).serve(listen);
    for _ in 0..5 {
        let connect = party.network.connector(Link::lossy());
        party.guest().join("Ada", connect);
        party.wait(10.0);
    }
    assert_eq!(log(party.guest()), ["7"; 5]);
}

#[test]
fn a_state_follows_the_servers_and_goes_back_on_leaving() {
    for rate in FRAME_RATES {
        let mut party = Party::hosted(rate, game);
        party.server().world_mut().resource_mut::<NextState<Round>>().set(Round::Number(2));
        party.wait(1.0);
        let late = party.add(rate);
        party.join(late, "Bo");
        for app in [party.server, party.guest, late] {
            assert_eq!((state(&party[app]), log(&party[app])), (Round::Number(2), &["round 2".to_string()][..]));
        }
        for app in [late, party.server] {
            party[app].leave();
            party.wait(0.1);
            assert_eq!(state::<Round>(&party[app]), Round::Menu);
        }
    }
}

fn set_round(app: &mut App, round: Round) {
    app.world_mut().resource_mut::<NextState<Round>>().set(round);
}

#[test]
fn a_resource_that_is_removed_while_a_guest_is_away_is_gone_when_it_is_back() {
    let mut party = Party::new(60, game);
    let transport = party.network.connect(Link::clean()).0;
    let client = tradelane::Client::new(party.guest().protocol(), "Ada".into(), transport).unwrap();
    party.guest().insert_resource(NetClient::new(client));
    party.server().world_mut().remove_resource::<Score>();
    party.wait(2.0);
    assert_eq!((state(party.guest()), party.guest().world().get_resource::<Score>()), (NetState::Online, None));
}

#[test]
fn a_state_that_the_server_enters_again_is_entered_again() {
    let mut party = Party::new(60, game);
    for _ in 0..3 {
        set_round(party.server(), Round::Number(2));
        party.wait(0.5);
    }
    assert_eq!([log(party.server()).len(), log(party.guest()).len()], [3, 3]);
}

#[test]
fn a_state_that_the_game_sets_as_it_leaves_or_starts_again_stands() {
    let mut party = Party::hosted(60, game);
    set_round(party.server(), Round::Number(1));
    party.wait(1.0);
    set_round(party.guest().leave(), Round::Number(9));
    set_round(party.server().play_alone("Host"), Round::Number(2));
    party.wait(2.0);
    assert_eq!([state::<Round>(party.guest()), state(party.server())], [Round::Number(9), Round::Number(2)]);
    party.server().leave();
    party.wait(0.1);
    assert_eq!(state::<Round>(party.server()), Round::Menu);
}

#[test]
fn on_exit_sees_the_game_that_is_left_and_on_enter_sees_none_of_it() {
    fn note(score: Res<Score>, players: Query<&PlayerInfo>, mut log: ResMut<Log>) {
        log.0.push(format!("{} with {}", score.0, players.iter().len()));
    }
    let mut party = Party::hosted(60, |app| {
        game(app.add_systems(OnExit(NetState::Online), note).add_systems(OnEnter(NetState::Offline), note));
        app.add_systems(
            OnExit(Round::Number(1)),
            (|mut log: ResMut<Log>| log.0.push("saved".into())).run_if(has_authority),
        );
    });
    set_round(party.server().insert_resource(Score(7)), Round::Number(1));
    party.wait(1.0);
    party.guest().leave();
    party.wait(1.0);
    assert_eq!(log(party.guest()), ["0 with 0", "7 with 2", "0 with 0"]);
    party.server().leave();
    party.wait(0.1);
    assert!(["saved", "7 with 1", "7 with 0"].iter().all(|line| log(party.server()).contains(&line.to_string())));
}
